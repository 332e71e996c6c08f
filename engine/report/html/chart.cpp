#include "engine/report/html/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>

#include "engine/model/describe.h"

namespace trainer::html {
namespace {

// In the units of the view box, which are about pixels.
constexpr double kWidth = 360;
constexpr double kHeight = 250;
constexpr double kLeft = 62;
constexpr double kRight = kWidth - 30;
constexpr double kTop = 8;
constexpr double kBottom = kHeight - 38;

bool finite(const Point& point) { return std::isfinite(point.x) && std::isfinite(point.y); }

class Axis {
 public:
  Axis(const LineChart& chart, double Point::*coordinate, double from, double to) : from_(from), to_(to) {
    for (const Series& series : chart.series) {
      for (const Point& point : series.points) {
        if (!finite(point)) continue;
        low_ = std::min(low_, point.*coordinate);
        high_ = std::max(high_, point.*coordinate);
      }
    }
    if (low_ > high_) low_ = high_ = 0;
    // A flat line, or one whose ticks would all be spelt alike, gets room round it.
    double least_span = low_ == high_ && low_ == 0 ? 2 : std::max(std::abs(low_) / 1e4, 1e-300);
    if (chart.x_is_instant && coordinate == &Point::x) least_span = std::min(least_span, 60.0);
    if (high_ - low_ < least_span) {
      low_ -= least_span;
      high_ += least_span;
    }
  }

  [[nodiscard]] double place(double value) const {
    return from_ + (to_ - from_) * ((value / 2 - low_ / 2) / (high_ / 2 - low_ / 2));
  }

  // Two to six multiples of 1, 2 or 5 times a power of ten.
  [[nodiscard]] std::vector<double> ticks() const {
    const double rough = high_ / 5 - low_ / 5;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    const double step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
    std::vector<double> ticks;
    for (double count = std::ceil(low_ / step); count <= high_ / step + 1e-9; ++count) ticks.push_back(count * step);
    return ticks;
  }

  // Up to four round times, days, months or years, each with its spelling.
  [[nodiscard]] std::vector<std::pair<double, std::string>> date_ticks() const {
    constexpr double kDay = 86400;
    constexpr double kMonth = 30.436875 * kDay;
    const double rough = (high_ - low_) / 4;
    std::vector<std::pair<double, std::string>> dates;
    if (!(std::max(-low_, high_) < 3000 * 12 * kMonth)) return dates;
    for (const double step : {60.0, 300.0, 900.0, 3600.0, kDay / 8, kDay / 4, kDay, 2 * kDay, 7 * kDay, 14 * kDay}) {
      if (step < rough) continue;
      for (double count = std::ceil(low_ / step); count * step <= high_; ++count) {
        const std::string date = date_text(count * step);
        const std::size_t space = date.find(' ');
        dates.emplace_back(count * step, space == std::string::npos ? date : date.substr(space + 1));
      }
      return dates;
    }
    int months = 1;
    while (months * kMonth < rough) months = months == 1 ? 3 : months * 2;
    for (int month = static_cast<int>(std::floor(low_ / kMonth / months) - 1) * months;; month += months) {
      const std::chrono::sys_days day((std::chrono::year(1970) / 1 + std::chrono::months(month)) / 1);
      const double instant = kDay * static_cast<double>(day.time_since_epoch().count());
      if (instant > high_) return dates;
      const std::string date = date_text(instant);
      if (instant >= low_) dates.emplace_back(instant, date.substr(0, date.size() - (months < 12 ? 3 : 6)));
    }
  }

 private:
  double from_;
  double to_;
  double low_ = std::numeric_limits<double>::infinity();
  double high_ = -std::numeric_limits<double>::infinity();
};

Html line(const char* kind, double x1, double y1, double x2, double y2) {
  return {fmt::format("<path class='{}' d='M{:.1f} {:.1f}L{:.1f} {:.1f}'/>", kind, x1, y1, x2, y2)};
}

Html label(std::string_view words, double x, double y, const char* more = "") {
  return tag("text", text(words), fmt::format("x='{:.1f}' y='{:.1f}' {}", x, y, more));
}

Html draw_axes(const LineChart& chart, const Axis& x, const Axis& y) {
  const auto spell = [](double tick) { return fmt::format("{:.7g}", tick + 0.0); };
  Html out;
  std::vector<std::pair<double, std::string>> x_ticks;
  for (const double tick : x.ticks()) x_ticks.emplace_back(tick, spell(tick));
  for (const auto& [tick, words] : chart.x_is_instant ? x.date_ticks() : x_ticks) {
    out += line("rule", x.place(tick), kTop, x.place(tick), kBottom) + label(words, x.place(tick), kBottom + 15);
  }
  for (const double tick : y.ticks()) {
    out += line("rule", kLeft, y.place(tick), kRight, y.place(tick));
    out += label(spell(tick), kLeft - 5, y.place(tick) + 4, "class='end'");
  }
  return out + label(chart.x_label, (kLeft + kRight) / 2, kHeight - 5) +
         label(chart.y_label, -(kTop + kBottom) / 2, 11, "transform='rotate(-90)'");
}

Html draw_series(const Series& series, const std::string& colour, const Axis& x, const Axis& y) {
  std::string path;
  Html dots;
  Point last{-1, -1};
  for (const Point& point : series.points) {
    const Point at{x.place(point.x), y.place(point.y)};
    // Leaving out steps too small to see bounds the page's size, whatever the number of rows.
    if (!finite(point) || std::abs(at.x - last.x) + std::abs(at.y - last.y) < 0.4) continue;
    path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', at.x, at.y);
    last = at;
    if (series.look != Series::Look::kDots && series.points.size() > 1) continue;
    dots += tag("circle", tag("title", text(number(point.x) + ", " + number(point.y))),
                fmt::format("cx='{:.1f}' cy='{:.1f}' r='3'", at.x, at.y));
  }
  const char* kind = series.look == Series::Look::kArea ? "area" : "line";
  return tag("g", Html{fmt::format("<path class='{}' d='{}'/>", kind, path)} + dots, "class='" + colour + "'");
}

std::string colour_class(std::size_t place) { return fmt::format("c{}", place % kMostSeries); }

Html legend_entry(std::string_view name, const std::string& colour) {
  return name.empty() ? Html{} : tag("li", tag("i", {}, "class='" + colour + "'") + text(name));
}

}  // namespace

Html draw(const LineChart& chart) {
  const Axis x(chart, &Point::x, kLeft, kRight);
  const Axis y(chart, &Point::y, kBottom, kTop);
  Html picture = tag("title", text(chart.y_label + " by " + chart.x_label)) + draw_axes(chart, x, y);
  Html legend;
  std::size_t coloured = 0;
  for (const Series& series : chart.series) {
    const std::string colour = series.look == Series::Look::kGuide ? "guide" : colour_class(coloured++);
    picture += draw_series(series, colour, x, y);
    legend += legend_entry(series.name, colour);
  }
  if (chart.marked_x) {
    picture +=
        tag("g", line("line", x.place(*chart.marked_x), kTop, x.place(*chart.marked_x), kBottom), "class='guide'");
  }
  return tag("svg", picture, fmt::format("viewBox='0 0 {} {}' role='img'", kWidth, kHeight)) +
         tag("ul", legend, "class='legend'");
}

Html draw_bars(const std::vector<BarRow>& rows, std::string (*spell)(double), const std::vector<std::string>& names) {
  double low = 0;
  double high = 0;
  for (const BarRow& row : rows) {
    low = std::min(low, std::ranges::min(row.values));
    high = std::max(high, std::ranges::max(row.values));
  }
  const double scale = high > low ? 100 / (high - low) : 0;
  Html body;
  for (const BarRow& row : rows) {
    Html bars;
    for (std::size_t place = 0; place < row.values.size(); ++place) {
      const double value = row.values[place];
      const std::string look = fmt::format("class='{}' style='margin-left:{:.1f}%;width:{:.1f}%'", colour_class(place),
                                           (std::min(value, 0.0) - low) * scale, std::abs(value) * scale);
      bars += tag("div", tag("i", {}, look)) + tag("span", text(spell(value)));
    }
    body += tag("dt", text(row.label)) + tag("dd", bars);
  }
  Html legend;
  for (std::size_t place = 0; place < names.size(); ++place) legend += legend_entry(names[place], colour_class(place));
  return tag("dl", body, "class='bars'") + tag("ul", legend, "class='legend'");
}

}  // namespace trainer::html
