// How well the predictions fit the labels of the measured sets.
#include "engine/report/html/fit.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "engine/objective/metrics/counted.h"
#include "engine/report/html/sections.h"

namespace trainer::html {
namespace {

using Look = Series::Look;

struct Row {
  double prediction;
  double label;
  double weight;
  u32 group;
};

// Those that count. With several classes, the prediction is the number of the best.
std::vector<Row> rows_of(const Model& model, const ScoredRows& set) {
  std::vector<Row> rows;
  for (std::size_t row = 0; row < set.labels.size(); ++row) {
    double prediction = model.leading_score(set.scores.subspan(row * set.scores_per_row, set.scores_per_row));
    if (set.scores_per_row == 1) model.predict({&prediction, 1});
    const double weight = set.weights.empty() ? 1 : set.weights[row];
    if (weight > 0) rows.push_back({prediction, set.labels[row], weight, set.groups.empty() ? 0 : set.groups[row]});
  }
  return rows;
}

// With many classes, only those with the most rows get a line of their own.
Html confusion_matrix(const Model& model, const ShownSet& set) {
  constexpr std::size_t kMostClasses = 20;
  const std::vector<Row> rows = rows_of(model, set.rows);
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
  return card("Confusion matrix on " + set.name, table(headings, lines));
}

Html ranking_cards(const Model& model, std::span<const ShownSet> sets) {
  constexpr std::size_t kPlaces = 20;
  LineChart chart{"place in the query's ranking", "mean relevance"};
  for (const ShownSet& set : sets) {
    std::vector<Row> rows = rows_of(model, set.rows);
    std::ranges::stable_sort(rows, {}, [](const Row& row) { return std::pair{row.group, -row.prediction}; });
    std::vector<Row> sums(kPlaces);
    for (std::size_t row = 0, place = 0; row < rows.size(); ++row, ++place) {
      if (row > 0 && rows[row].group != rows[row - 1].group) place = 0;
      if (place >= kPlaces) continue;
      sums[place].label += rows[row].weight * rows[row].label;
      sums[place].weight += rows[row].weight;
    }
    Series& series = chart.series.emplace_back(Series{set.name, {}, Look::kDots});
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

Html regression_cards(const Model& model, std::span<const ShownSet> sets) {
  constexpr std::size_t kParts = 20;
  LineChart residuals{"label less prediction", "% of rows"};
  LineChart bias{"prediction", "mean residual"};
  LineChart calibrated{"prediction", "mean label"};
  for (const ShownSet& set : sets) {
    std::vector<Point> means = means_by_prediction(set.rows, predictions_of(set.rows), set.rows.labels, kParts);
    calibrated.series.push_back({set.name, means, Look::kDots});
    const double low = means.back().x;
    const double high = means.front().x;
    for (Point& mean : means) mean.y -= mean.x;
    bias.series.push_back({set.name, means, Look::kDots});
    residuals.series.push_back({set.name, residual_outline(rows_of(model, set.rows)), Look::kArea});
    if (&set == sets.data()) calibrated.series.push_back({"", {{low, low}, {high, high}}, Look::kGuide});
  }
  add_level(bias, 0);
  return grid(card("Residuals", draw(residuals)) + card("Residuals by prediction", draw(bias)) +
              card("Label by prediction", draw(calibrated)));
}

Html fit_cards(const Model& model, std::span<const ShownSet> sets) {
  // A censored time has no residual.
  if (!model.schema.event.empty()) return {};
  if (model.has_several_classes()) {
    Html matrices;
    for (const ShownSet& set : sets) matrices += confusion_matrix(model, set);
    return matrices;
  }
  const Html coverage = coverage_cards(model, sets);
  if (model.base_scores.size() > 1 || (model.objective == "quantile" && !coverage.markup.empty())) return coverage;
  if (model.objective == "binary" || model.schema.classes.size() == 2) return binary_cards(model, sets);
  const bool ranks = model.objective == "lambdarank" || model.objective == "rank_xendcg";
  return ranks ? ranking_cards(model, sets) : coverage + regression_cards(model, sets);
}

}  // namespace

std::vector<Point> means_by_prediction(const ScoredRows& rows, std::span<const double> predictions,
                                       std::span<const double> values, std::size_t part_count, bool by_mass) {
  const Counted counted(rows);
  const std::vector<KeyedRow> order = counted.in_order(predictions);
  double mass = 0;
  for (const KeyedRow& entry : order) mass += predictions[entry.row];
  const auto row_count = static_cast<double>(order.size());
  std::vector<Point> points;
  Point sum;
  double weight = 0;
  double size = 0;  // in rows
  for_each_run(order, [&](std::size_t begin, std::size_t end) {
    for (const KeyedRow& entry : std::span(order).subspan(begin, end - begin)) {
      const double own = counted.weight(entry.row);
      sum = {sum.x + own * predictions[entry.row], sum.y + own * values[entry.row]};
      weight += own;
      size += by_mass && mass > 0 ? (1 + predictions[entry.row] / mass * row_count) / 2 : 1;
    }
    if (end < order.size() && size * static_cast<double>(part_count) < row_count) return;
    points.push_back({sum.x / weight, sum.y / weight});
    sum = {};
    weight = size = 0;
  });
  return points;
}

void add_level(LineChart& chart, double height, std::string name) {
  std::vector<double> xs;
  for (const Series& series : chart.series) {
    for (const Point& point : series.points) {
      if (std::isfinite(point.x)) xs.push_back(point.x);
    }
  }
  if (xs.empty()) return;
  const auto [low, high] = std::ranges::minmax(xs);
  chart.series.push_back({std::move(name), {{low, height}, {high, height}}, Look::kGuide});
}

Html fit_section(const Model& model, std::span<const ShownSet> sets) {
  if (sets.empty()) return section("Fit", note("Set data.valid or data.valid_fraction to see the fit and drift."));
  return section("Fit", fit_cards(model, sets.first(std::min(sets.size(), kMostSeries))));
}

}  // namespace trainer::html
