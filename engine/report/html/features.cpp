// What the page says about each feature: its importance, its effect, its drift and its column.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/model/describe.h"
#include "engine/model/importance.h"
#include "engine/report/effect.h"
#include "engine/report/html/chart.h"
#include "engine/report/html/sections.h"

namespace trainer::html {
namespace {

constexpr std::size_t kMostBars = 15;
constexpr std::size_t kMostEffects = 6;
constexpr std::size_t kMostDriftCards = 3;

// The places of the largest positive values, largest first.
std::vector<u32> largest(const std::vector<double>& values, std::size_t count) {
  std::vector<u32> places;
  for (u32 place = 0; place < values.size(); ++place) {
    if (values[place] > 0) places.push_back(place);
  }
  std::ranges::stable_sort(places, std::greater(), [&](u32 place) { return values[place]; });
  places.resize(std::min(places.size(), count));
  return places;
}

Html importance_card(const Model& model, const char* title, const std::vector<double>& values) {
  const double total = std::reduce(values.begin(), values.end());
  std::vector<BarRow> rows;
  for (const u32 feature : largest(values, kMostBars)) {
    rows.push_back({model.schema.features[feature].name, {values[feature] / total}});
  }
  return rows.empty() ? Html{} : card(title, draw_bars(rows, percent));
}

// One name for each score that is drawn; a lone score needs none.
std::vector<std::string> score_names(const Model& model) {
  if (model.output_count == 1) return {""};
  std::vector<std::string> names = model.schema.classes;
  if (!model.schema.more_labels.empty()) {
    names = model.schema.more_labels;
    names.insert(names.begin(), model.schema.label);
  }
  for (const double quantile : model.quantiles) names.push_back(fmt::format("q_{}", quantile));
  names.resize(std::min(names.size(), kMostSeries));
  return names;
}

// Steps between some of the bin edges, which are quantiles. With many edges, the outer bins are left out: one
// outlier there would squash the rest.
Html numeric_effect(const Model& model, u32 number) {
  constexpr std::size_t kMostSteps = 64;
  const Feature& feature = model.schema.features[number];
  const std::size_t stride = feature.edges.size() / kMostSteps + 1;
  std::vector<double> ends;
  for (std::size_t edge = stride / 2; edge < feature.edges.size(); edge += stride) ends.push_back(feature.edges[edge]);
  if (stride == 1) {
    ends.insert(ends.begin(), std::min(feature.summary.min, ends.empty() ? feature.summary.min : ends.front()));
    ends.push_back(std::max(feature.summary.max, ends.back()));
  }
  const bool is_instant = feature.date_part == DatePart::kInstant;
  LineChart chart{
      .x_label = is_instant ? "date" : "value", .y_label = "change in raw score", .x_is_instant = is_instant};
  for (const std::string& name : score_names(model)) chart.series.push_back({name, {}});
  const auto effects = feature_effects(model, number, ends);
  for (std::size_t step = 1; step < ends.size(); ++step) {
    for (std::size_t score = 0; score < chart.series.size(); ++score) {
      std::vector<Point>& points = chart.series[score].points;
      points.insert(points.end(), {{ends[step - 1], effects[step][score]}, {ends[step], effects[step][score]}});
    }
  }
  if (!feature.has_missing_bin || model.output_count > 1) return draw(chart);
  return draw(chart) + note("Where it is missing: " + html::number(feature_effects(model, number, {NAN})[0][0]));
}

// The categories that move the score most, from the highest to the lowest.
Html category_effect(const Model& model, u32 number) {
  const Feature& feature = model.schema.features[number];
  const std::vector<std::string> names = score_names(model);
  std::vector<double> categories(feature.categories.size() + 1);
  std::iota(categories.begin(), categories.end(), 0);
  auto effects = feature_effects(model, number, categories);
  std::vector<double> sizes;
  for (std::vector<double>& effect : effects) {
    effect.resize(names.size());
    sizes.push_back(std::inner_product(effect.begin(), effect.end(), effect.begin(), 0.0));
  }
  if (feature.summary.missing_share + feature.summary.rare_share == 0) sizes[0] = 0;
  std::vector<BarRow> rows;
  for (const u32 category : largest(sizes, std::max<std::size_t>(4, 12 / names.size()))) {
    rows.push_back({category == 0 ? "(missing or rare)" : feature.categories[category - 1], effects[category]});
  }
  std::ranges::stable_sort(rows, std::greater(), [](const BarRow& row) { return row.values[0]; });
  return draw_bars(rows, html::number, names);
}

Cell drift_reading(double index) {
  if (index >= kLargeDrift) return {"large", "data-state='bad'"};
  return index >= kModerateDrift ? Cell{"moderate", "data-state='doubtful'"} : Cell{"small"};
}

}  // namespace

Html feature_sections(const Model& model) {
  std::vector<double> gains;
  std::vector<double> splits;
  for (const Importance& importance : feature_importances(model)) {
    gains.push_back(importance.gain);
    splits.push_back(static_cast<double>(importance.split_count));
  }
  Html effects;
  for (const u32 number : largest(gains, kMostEffects)) {
    const Feature& feature = model.schema.features[number];
    effects +=
        card(feature.name, feature.categorical() ? category_effect(model, number) : numeric_effect(model, number));
  }
  if (effects.markup.empty()) return section("Importance", note("No tree has a split."));
  const Html importances = section("Importance", grid(importance_card(model, "Share of gain", gains) +
                                                      importance_card(model, "Share of splits", splits)));
  if (!model.imported_from.empty()) return importances;  // it knows neither bins nor ranges
  std::string method =
      "How the raw score changes, on average over the training rows, when one feature is given a value.";
  if (model.output_count > kMostSeries) method += fmt::format(" The first {} outputs are drawn.", kMostSeries);
  return importances + section("Effects", note(method) + grid(effects));
}

Html drift_card(const Drift& drift, const std::string& other) {
  constexpr std::size_t kMostBands = 30;
  std::vector<BarRow> bars;
  for (const DriftBand& band : drift.bands) {
    if (bars.size() < kMostBands) bars.push_back({band.label, {band.train_share, band.other_share}});
  }
  return card(drift.name, draw_bars(bars, percent, {"train", other}));
}

Html drift_section(const std::vector<Drift>& drifts) {
  if (drifts.empty()) return {};
  Html cards;
  std::vector<std::vector<Cell>> rows;
  for (const Drift& drift : drifts) {
    if (rows.size() >= kMostBars && drift.index < kModerateDrift) break;
    rows.push_back({{drift.name}, {drift.set}, {fmt::format("{:.3f}", drift.index)}, drift_reading(drift.index)});
    if (rows.size() <= kMostDriftCards) cards += drift_card(drift, drift.set);
  }
  const std::string method = fmt::format(
      "The features whose values differ most from training's, by the population stability index: moderate from {}, "
      "large from {}.",
      kModerateDrift, kLargeDrift);
  return section("Drift", note(method) + table({"feature", "set", ">index", "drift"}, rows) + grid(cards));
}

Html column_section(const Model& model) {
  if (!model.imported_from.empty()) return {};
  constexpr std::size_t kMostColumns = 2000;
  const std::span<const Feature> features = model.schema.features;
  std::vector<std::vector<Cell>> rows;
  for (const Feature& feature : features.first(std::min(features.size(), kMostColumns))) {
    const FeatureSummary& summary = feature.summary;
    const auto figure = [&](double value) {
      if (feature.categorical()) return Cell{};
      return Cell{feature.date_part == DatePart::kInstant ? date_text(value) : number(value)};
    };
    const std::string kind = feature.categorical() ? fmt::format("{} categories", feature.categories.size())
                             : feature.date_part == DatePart::kNotDate ? "number"
                                                                       : "from a date";
    rows.push_back({{feature.name},
                    {kind},
                    {whole(feature.bin_count())},
                    {percent(summary.missing_share)},
                    figure(summary.min),
                    figure(summary.mean),
                    figure(summary.max)});
  }
  const Html rest = rows.size() == features.size() ? Html{} : note("These are the first; trainer inspect lists all.");
  return section("Columns",
                 rest + table({"feature", "type", ">bins", ">missing", ">least", ">mean", ">greatest"}, rows));
}

}  // namespace trainer::html
