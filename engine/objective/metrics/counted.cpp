#include "engine/objective/metrics/counted.h"

#include <bit>
#include <stdexcept>

#include "engine/objective/numbers.h"

namespace trainer {

Counted::Counted(const ScoredRows& rows) : rows_(rows), total_(static_cast<double>(rows.labels.size())) {
  if (rows.weights.empty()) return;
  scale_ = power_of_two(-exponent_of(max_over_rows(size(), [&](std::size_t row) { return rows.weights[row]; })));
  total_ = sum_over_rows(size(), [&](std::size_t row) { return weight(row); });
}

std::vector<double> Counted::labels() const {
  std::vector<double> kept;
  for (std::size_t row = 0; row < size(); ++row) {
    if (weight(row) > 0) kept.push_back(rows_.labels[row]);
  }
  return kept;
}

std::vector<KeyedRow> Counted::in_order(std::span<const double> values) const {
  std::vector<KeyedRow> order;
  for (u32 row = 0; row < size(); ++row) {
    const auto bits = std::bit_cast<u64>(values[row] + 0.0);
    if (weight(row) > 0) order.push_back({bits >> 63 != 0 ? bits : ~bits << 1 >> 1, row});
  }
  std::vector<KeyedRow> spare;
  radix_sort(order, spare);
  return order;
}

std::vector<Cut> Counted::cuts(std::span<const double> values) const {
  const std::vector<KeyedRow> order = in_order(values);
  std::vector<Cut> all;
  Cut cut;
  for_each_run(order, [&](std::size_t begin, std::size_t end) {
    for (std::size_t place = begin; place < end; ++place) {
      (rows_.labels[order[place].row] > 0 ? cut.hits : cut.misses) += weight(order[place].row);
    }
    cut.value = values[order[begin].row];
    cut.row_count = end;
    all.push_back(cut);
  });
  return all;
}

double Counted::quantile(std::span<const double> values, double share) const {
  // So that 80% of 10 rows is 8 of them, however the product rounds.
  const double wanted = share * total_ * (1 - 0x1p-48);
  const std::vector<KeyedRow> order = in_order(values);
  double sum = 0;
  for (std::size_t place = order.size(); place-- > 0;) {
    sum += weight(order[place].row);
    if (sum >= wanted || place == 0) return values[order[place].row];
  }
  return kUndefined;
}

std::vector<double> one_output(std::span<const double> values, std::size_t width, std::size_t output) {
  return map_rows(values.size() / width, [&](std::size_t row) { return values[row * width + output]; });
}

double mean_over_labels(const ScoredRows& rows, const std::function<double(const ScoredRows&)>& measure) {
  const std::size_t count = rows.scores_per_row;
  if (rows.more_labels.size() != rows.labels.size() * (count - 1))
    throw std::logic_error("the rows lack their other labels");
  double sum = 0;
  for (std::size_t label = 0; label < count; ++label) {
    const std::vector<double> scores = one_output(rows.scores, count, label);
    const std::vector<double> labels =
        label == 0 ? std::vector<double>() : one_output(rows.more_labels, count - 1, label - 1);
    ScoredRows one = rows;
    one.several_labels = false;
    one.scores_per_row = 1;
    one.scores = scores;
    if (label > 0) one.labels = labels;
    sum += measure(one);
  }
  return sum / static_cast<double>(count);
}

}  // namespace trainer
