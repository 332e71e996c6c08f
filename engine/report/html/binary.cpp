// How a model of two classes ranks the rows, how true its probabilities are, and what each threshold would do.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/objective/metrics/host_metrics.h"
#include "engine/report/html/fit.h"

namespace trainer::html {
namespace {

struct BinaryCharts {
  LineChart roc{"false positive rate", "true positive rate", {{"", {{0, 0}, {1, 1}}, Series::Look::kGuide}}};
  LineChart precision{"recall", "precision"};
  LineChart calibration{"predicted probability", "share of positives"};
  LineChart gain{"% of rows, from the top", "% of positives found", {{"", {{0, 0}, {100, 100}}, Series::Look::kGuide}}};
  LineChart lift{"% of rows, from the top", "lift", {{"", {{0, 1}, {100, 1}}, Series::Look::kGuide}}};

  void add_ranking(const std::string& name, std::span<const Cut> cuts) {
    const Cut& all = cuts.back();
    std::vector<Point> rates = {{0, 0}};
    std::vector<Point> precisions;
    double area = 0;
    double average = 0;
    for (const Cut& cut : cuts) {
      const Point before = rates.back();
      const Point now = rates.emplace_back(Point{cut.misses / all.misses, cut.hits / all.hits});
      const double share = cut.hits / cut.weight();
      area += (now.x - before.x) * (now.y + before.y) / 2;
      average += (now.y - before.y) * share;
      precisions.insert(precisions.end(), {{before.y, share}, {now.y, share}});
    }
    roc.series.push_back({name + ": area " + number(area), std::move(rates)});
    precision.series.push_back({name + ": average " + number(average), std::move(precisions)});

    std::vector<Point> gains = {{0, 0}};
    std::vector<Point> lifts;
    for (int top = 1; top <= 100; ++top) {
      const double found = 100 * hits_in_top(cuts, top / 100.0) / all.hits;
      gains.push_back({static_cast<double>(top), found});
      lifts.push_back({static_cast<double>(top), found / top});
    }
    gain.series.push_back({name, std::move(gains)});
    lift.series.push_back({name, std::move(lifts)});
  }
};

// The model's own threshold, 0.5, and those that flag some round shares of the rows.
Html threshold_table(const ShownSet& set, std::span<const Cut> cuts) {
  constexpr std::array kTopShares = {0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5};
  const Cut& all = cuts.back();
  const std::optional<double>& own = set.rows.decision.threshold;
  std::vector<double> thresholds = {0.5, own.value_or(0.5)};
  for (const double share : kTopShares) {
    thresholds.push_back(std::ranges::lower_bound(cuts, share * all.weight(), {}, &Cut::weight)->value);
  }
  std::erase_if(thresholds, [](double threshold) { return std::isnan(threshold); });
  std::ranges::sort(thresholds, std::greater());
  thresholds.erase(std::unique(thresholds.begin(), thresholds.end()), thresholds.end());

  const auto rate = [](double part, double total) { return Cell{total > 0 ? percent(part / total) : ""}; };
  std::vector<std::vector<Cell>> lines;
  for (const double threshold : thresholds) {
    const auto below = std::ranges::upper_bound(cuts, threshold, std::greater(), &Cut::value);
    const Cut cut = below == cuts.begin() ? Cut{} : *(below - 1);
    const double lift = cut.hits / cut.weight() / (all.hits / all.weight());
    lines.push_back({{(threshold == own ? "the model's: " : "") + number(threshold)},
                     rate(cut.weight(), all.weight()),
                     rate(cut.hits, cut.weight()),
                     rate(cut.hits, all.hits),
                     rate(cut.misses, all.misses),
                     {fmt::format("{:.3f}", decision_metric(kMetricF1, cut, all))},
                     {std::isnan(lift) ? "" : fmt::format("{:.2f}", lift)}});
    if (threshold != own) continue;
    for (Cell& cell : lines.back()) cell.attributes = "style='--heat:.4'";
  }
  return card(
      "Thresholds on " + set.name,
      table({">threshold", ">flagged", ">precision", ">recall", ">false positive rate", ">F1", ">lift"}, lines));
}

}  // namespace

Html binary_cards(const Model& model, std::span<const ShownSet> sets) {
  constexpr std::size_t kCalibrationParts = 12;
  BinaryCharts charts;
  Html tables;
  double highest = 0;
  double base_rate = 0;
  for (const ShownSet& set : sets) {
    const std::vector<double> predictions = predictions_of(set.rows);
    const std::vector<Cut> cuts = Counted(set.rows).cuts(predictions);
    charts.add_ranking(set.name, cuts);
    const std::vector<Point> means =
        means_by_prediction(set.rows, predictions, set.rows.labels, kCalibrationParts, true);
    for (const Point& mean : means) highest = std::max({highest, mean.x, mean.y});
    charts.calibration.series.push_back({set.name, means, Series::Look::kDots});
    if (&set == sets.data()) base_rate = cuts.back().hits / cuts.back().weight();
    tables += threshold_table(set, cuts);
  }
  add_level(charts.precision, base_rate, fmt::format("base rate: {:.3g}%", 100 * base_rate));
  charts.calibration.series.push_back({"", {{0, 0}, {highest, highest}}, Series::Look::kGuide});
  const std::vector<std::string>& classes = model.schema.classes;
  return note("The positive class is " + (classes.size() == 2 ? classes[1] : "1") + ".") +
         grid(card("ROC", draw(charts.roc)) + card("Precision and recall", draw(charts.precision)) +
              card("Calibration", draw(charts.calibration)) + card("Gain", draw(charts.gain)) +
              card("Lift", draw(charts.lift))) +
         tables;
}

}  // namespace trainer::html
