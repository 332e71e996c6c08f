// How well the predictions fit the labels of the validation and test sets. Every figure counts rows by weight.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "engine/report/html/chart.h"
#include "engine/report/html/sections.h"
#include "engine/report/training.h"

namespace trainer::html {
namespace {

using Look = Series::Look;

struct Row {
  double prediction;
  double label;
  double weight;
};

// In the set's order. With several scores a row, the prediction is the number of the best class.
std::vector<Row> predict(const Model& model, const ScoredSet& set) {
  const Dataset& data = set.table.data;
  std::vector<Row> rows;
  for (std::size_t row = 0; row < data.row_count; ++row) {
    const auto scores = std::span(set.scores).subspan(row * model.trees_per_round, model.trees_per_round);
    double prediction = scores[0];
    if (scores.size() == 1) {
      apply_transform(model.transform, model.sigmoid_slope, {&prediction, 1});
    } else {
      prediction = static_cast<double>(std::ranges::max_element(scores) - scores.begin());
    }
    rows.push_back({prediction, data.labels[row], data.weights.empty() ? 1 : data.weights[row]});
  }
  return rows;
}

void sort_best_first(std::span<Row> rows) { std::ranges::stable_sort(rows, std::greater(), &Row::prediction); }

// Mean label against mean prediction, in about equal parts of the sorted rows. Tied rows stay together.
std::vector<Point> calibration(const std::vector<Row>& rows, std::size_t parts) {
  std::vector<Point> points;
  Row sum{};
  for (std::size_t i = 0, start = 0; i < rows.size(); ++i) {
    const auto [prediction, label, weight] = rows[i];
    sum = {sum.prediction + weight * prediction, sum.label + weight * label, sum.weight + weight};
    if (i + 1 < rows.size() && ((i + 1 - start) * parts < rows.size() || rows[i + 1].prediction == prediction))
      continue;
    points.push_back({sum.prediction / sum.weight, sum.label / sum.weight});
    sum = {};
    start = i + 1;
  }
  return points;
}

struct ThresholdCurves {
  std::vector<Point> roc{{0, 0}};
  std::vector<Point> precision;
  double auc = 0;
  double average_precision = 0;
};

ThresholdCurves sweep_thresholds(const std::vector<Row>& rows) {
  Point all;  // negatives and positives
  for (const Row& row : rows) (row.label > 0 ? all.y : all.x) += row.weight;
  ThresholdCurves curves;
  Point taken;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    (rows[i].label > 0 ? taken.y : taken.x) += rows[i].weight;
    if (i + 1 < rows.size() && rows[i + 1].prediction == rows[i].prediction) continue;
    const Point before = curves.roc.back();
    const Point rates{taken.x / all.x, taken.y / all.y};
    const double precision = taken.y / (taken.x + taken.y);
    curves.auc += (rates.x - before.x) * (rates.y + before.y) / 2;
    curves.average_precision += (rates.y - before.y) * precision;
    curves.roc.push_back(rates);
    curves.precision.push_back({before.y, precision});
    curves.precision.push_back({rates.y, precision});
  }
  return curves;
}

Html binary_cards(const Model& model, std::span<const ScoredSet> sets) {
  const std::vector<Point> diagonal = {{0, 0}, {1, 1}};
  LineChart roc{"false positive rate", "true positive rate", {{"", diagonal, Look::kGuide}}};
  LineChart precision{"recall", "precision", {{"", {{0, 0}, {1, 0}}, Look::kGuide}}};
  LineChart calibrated{"predicted probability", "share of positives", {{"", diagonal, Look::kGuide}}};
  for (const ScoredSet& set : sets) {
    std::vector<Row> rows = predict(model, set);
    sort_best_first(rows);
    ThresholdCurves curves = sweep_thresholds(rows);
    const std::string& name = set.table.name;
    roc.series.push_back({name + ": area " + number(curves.auc), std::move(curves.roc)});
    precision.series.push_back({name + ": average " + number(curves.average_precision), std::move(curves.precision)});
    calibrated.series.push_back({name, calibration(rows, 10), Look::kDots});
  }
  return note("The positive class is " + model.schema.classes[1] + ".") +
         grid(card("ROC", draw(roc)) + card("Precision and recall", draw(precision)) +
              card("Calibration", draw(calibrated)));
}

// With many classes, only those with the most rows get a line of their own.
Html confusion_matrix(const Model& model, const ScoredSet& set) {
  constexpr std::size_t kMostClasses = 20;
  const std::vector<Row> rows = predict(model, set);
  const std::vector<std::string>& classes = model.schema.classes;
  std::vector<double> sizes(classes.size());
  for (const Row& row : rows) sizes[static_cast<std::size_t>(row.label)] += row.weight;
  std::vector<std::size_t> shown(classes.size());
  std::iota(shown.begin(), shown.end(), 0);
  std::ranges::stable_sort(shown, std::greater(), [&](std::size_t number) { return sizes[number]; });
  shown.resize(std::min(shown.size(), kMostClasses));
  std::ranges::sort(shown);

  std::vector<std::string> headings = {"label \\ predicted"};
  for (const std::size_t number : shown) headings.push_back(">" + classes[number]);
  if (shown.size() < classes.size()) headings.emplace_back(">(others)");
  const std::size_t side = headings.size() - 1;
  const auto place = [&](double number) {
    return std::ranges::find(shown, static_cast<std::size_t>(number)) - shown.begin();
  };
  std::vector<std::vector<double>> counts(side, std::vector<double>(side));
  for (const Row& row : rows) counts[place(row.label)][place(row.prediction)] += row.weight;

  std::vector<std::vector<Cell>> lines;
  for (const std::vector<double>& line : counts) {
    const double total = std::reduce(line.begin(), line.end());
    lines.push_back({{headings[lines.size() + 1].substr(1)}});
    for (const double count : line) {
      lines.back().push_back({number(count), fmt::format("style='--heat:{:.2f}'", count > 0 ? count / total : 0)});
    }
  }
  return card("Confusion matrix on " + set.table.name, table(headings, lines));
}

Html ranking_cards(const Model& model, std::span<const ScoredSet> sets) {
  constexpr std::size_t kPlaces = 20;
  LineChart chart{"place in the query's ranking", "mean relevance"};
  for (const ScoredSet& set : sets) {
    std::vector<Row> rows = predict(model, set);
    std::vector<Row> sums(kPlaces);
    const auto& starts = set.table.data.group_starts;
    for (std::size_t group = 0; group + 1 < starts.size(); ++group) {
      const auto query = std::span(rows).subspan(starts[group], starts[group + 1] - starts[group]);
      sort_best_first(query);
      for (std::size_t place = 0; place < std::min(kPlaces, query.size()); ++place) {
        sums[place].label += query[place].weight * query[place].label;
        sums[place].weight += query[place].weight;
      }
    }
    Series& series = chart.series.emplace_back(Series{set.table.name, {}, Look::kDots});
    for (const Row& sum : sums)
      series.points.push_back({static_cast<double>(series.points.size() + 1), sum.label / sum.weight});
  }
  return grid(card("Relevance by rank", draw(chart)));
}

// The outline of a histogram of label less prediction, without the outer half per cent at each end.
std::vector<Point> residual_outline(std::vector<Row> rows) {
  constexpr std::size_t kBars = 40;
  const auto residual = [](const Row& row) { return row.label - row.prediction; };
  std::erase_if(rows, [&](const Row& row) { return !std::isfinite(residual(row)); });
  if (rows.empty()) return {};
  std::ranges::sort(rows, {}, residual);
  double total = 0;
  for (const Row& row : rows) total += row.weight;
  const auto middle = std::span(rows).subspan(rows.size() / 200, rows.size() - rows.size() / 200 * 2);
  const double low = residual(middle.front());
  const double width = (residual(middle.back()) - low) / kBars;
  std::vector<Point> outline = {{low, 0}};
  auto row = middle.begin();
  for (std::size_t bar = 1; bar <= kBars; ++bar) {
    const double end = low + width * static_cast<double>(bar);
    double share = 0;
    for (; row != middle.end() && (bar == kBars || residual(*row) <= end); ++row) share += 100 * row->weight / total;
    outline.insert(outline.end(), {{end - width, share}, {end, share}});
  }
  outline.push_back({outline.back().x, 0});
  return outline;
}

Html regression_cards(const Model& model, std::span<const ScoredSet> sets) {
  LineChart residuals{"label less prediction", "% of rows", {}, {}};
  LineChart bias{"prediction", "mean residual"};
  LineChart calibrated{"prediction", "mean label"};
  for (const ScoredSet& set : sets) {
    std::vector<Row> rows = predict(model, set);
    sort_best_first(rows);
    std::vector<Point> means = calibration(rows, 20);
    calibrated.series.push_back({set.table.name, means, Look::kDots});
    const double low = means.back().x;
    const double high = means.front().x;
    for (Point& mean : means) mean.y -= mean.x;
    bias.series.push_back({set.table.name, means, Look::kDots});
    residuals.series.push_back({set.table.name, residual_outline(std::move(rows)), Look::kArea});
    if (&set != sets.data()) continue;
    calibrated.series.push_back({"", {{low, low}, {high, high}}, Look::kGuide});
    bias.series.push_back({"", {{low, 0}, {high, 0}}, Look::kGuide});
  }
  return grid(card("Residuals", draw(residuals)) + card("Residuals by prediction", draw(bias)) +
              card("Label by prediction", draw(calibrated)));
}

}  // namespace

Html fit_section(const TrainResult& training) {
  const Model& model = training.model;
  const auto sets = std::span(training.scored).first(std::min(training.scored.size(), kMostSeries));
  if (sets.empty()) return section("Fit", note("Set data.valid or data.valid_fraction to see curves, fit and drift."));
  if (model.trees_per_round > 1) {
    Html matrices;
    for (const ScoredSet& set : sets) matrices += confusion_matrix(model, set);
    return section("Fit", matrices);
  }
  if (model.schema.classes.size() == 2) return section("Fit", binary_cards(model, sets));
  const bool ranks = model.objective == "lambdarank" || model.objective == "rank_xendcg";
  return section("Fit", ranks ? ranking_cards(model, sets) : regression_cards(model, sets));
}

}  // namespace trainer::html
