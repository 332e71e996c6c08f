// Whether quantiles and intervals hold the shares of labels that they promise, over all rows and by prediction.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "engine/objective/metrics/host_metrics.h"
#include "engine/report/html/fit.h"

namespace trainer::html {
namespace {

constexpr std::size_t kCoverageParts = 10;

// A model of one quantile keeps it among its parameters.
std::vector<double> quantiles_of(const Model& model) {
  if (model.objective != "quantile" || !model.quantiles.empty()) return model.quantiles;
  const auto alpha = std::ranges::find(model.parameters, "alpha", &Parameter::name);
  if (alpha == model.parameters.end()) return {};
  return {std::strtod(alpha->value.c_str(), nullptr)};
}

}  // namespace

Html coverage_cards(const Model& model, std::span<const ShownSet> sets) {
  const std::vector<double> quantiles = quantiles_of(model);
  LineChart within{"prediction", "share within the interval"};
  LineChart widths{"prediction", "mean width"};
  Html cards;
  std::vector<std::vector<Cell>> lines;
  double promised = 0;
  for (const ShownSet& set : sets) {
    const ScoredRows& rows = set.rows;
    const Counted counted(rows);
    const std::vector<double> outputs = predictions_of(rows);
    const std::vector<double> predictions = one_output(outputs, rows.scores_per_row, central_quantile(rows.quantiles));
    const auto add = [&](const std::string& what, double share, const auto& holds) {
      const std::vector<double> hits =
          map_rows(counted.size(), [&](std::size_t row) { return holds(row) ? 1.0 : 0.0; });
      lines.push_back(
          {{set.name}, {what}, {percent(share)}, {percent(counted.mean([&](std::size_t row) { return hits[row]; }))}});
      return means_by_prediction(rows, predictions, hits, kCoverageParts);
    };

    LineChart below{"prediction", "share at or below"};
    for (std::size_t output = 0; output < quantiles.size(); ++output) {
      const auto holds = [&](std::size_t row) {
        return rows.labels[row] <= outputs[row * rows.scores_per_row + output];
      };
      const std::string name = fmt::format("q_{}", quantiles[output]);
      below.series.push_back({name, add("at or below " + name, quantiles[output], holds), Series::Look::kDots});
    }
    for (const double quantile : quantiles) add_level(below, quantile);
    if (!quantiles.empty()) cards += card("Quantiles on " + set.name, draw(below));

    const std::vector<Bounds> bounds = bounds_of(rows);
    if (bounds.empty()) continue;
    promised = rows.decision.interval ? rows.decision.interval->coverage : quantiles.back() - quantiles.front();
    const auto holds = [&](std::size_t row) {
      return bounds[row].lower <= rows.labels[row] && rows.labels[row] <= bounds[row].upper;
    };
    const char* what = rows.decision.interval ? "from lower to upper" : "between the outer quantiles";
    within.series.push_back({set.name, add(what, promised, holds), Series::Look::kDots});
    const auto sizes = map_rows(bounds.size(), [&](std::size_t row) { return bounds[row].upper - bounds[row].lower; });
    widths.series.push_back(
        {set.name, means_by_prediction(rows, predictions, sizes, kCoverageParts), Series::Look::kDots});
  }
  if (!within.series.empty()) {
    add_level(within, promised, "promised");
    cards += card("Coverage by prediction", draw(within)) + card("Width by prediction", draw(widths));
  }
  if (lines.empty()) return {};
  return card("Coverage", table({"set", "labels", ">promised", ">found"}, lines)) + grid(cards);
}

}  // namespace trainer::html
