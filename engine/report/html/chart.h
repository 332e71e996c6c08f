// Line charts in SVG and bar charts in plain HTML. The style sheet gives them their colours.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "engine/report/html/markup.h"

namespace trainer::html {

// The style sheet has this many colours.
inline constexpr std::size_t kMostSeries = 6;

struct Point {
  double x = 0;
  double y = 0;
};

struct Series {
  enum class Look { kLine, kDots, kArea, kGuide };

  std::string name;           // for the legend; may be empty
  std::vector<Point> points;  // those that are not finite are left out
  Look look = Look::kLine;
};

struct LineChart {
  std::string x_label;
  std::string y_label;
  std::vector<Series> series{};
  std::optional<double> marked_x{};  // gets an upright line
  bool x_is_instant = false;         // in seconds since 1970, and shown as dates
};

Html draw(const LineChart& chart);

struct BarRow {
  std::string label;
  std::vector<double> values;  // one bar for each, from zero
};

// `names` label each row's bars, if it has several.
Html draw_bars(const std::vector<BarRow>& rows, std::string (*spell)(double),
               const std::vector<std::string>& names = {});

}  // namespace trainer::html
