// Weighted sums and orders over the rows of a ScoredRows that count. None depends on the thread count.
#pragma once

#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "engine/objective/metrics/metric.h"
#include "engine/objective/metrics/radix_sort.h"
#include "engine/objective/over_rows.h"

namespace trainer {

inline constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();

// The rows whose value is at least `value`. Hits and misses are the weights of the positive rows and of the others.
struct Cut {
  double value = 0;
  double hits = 0;
  double misses = 0;
  std::size_t row_count = 0;

  [[nodiscard]] double weight() const { return hits + misses; }
};

// The rows of weight above 0, with weights whose sums and products cannot overflow. `rows` must outlive it.
class Counted {
 public:
  explicit Counted(const ScoredRows& rows);

  [[nodiscard]] std::size_t size() const { return rows_.labels.size(); }
  [[nodiscard]] double weight(std::size_t row) const { return rows_.weights.empty() ? 1 : rows_.weights[row] * scale_; }

  template <typename OfRow>
  [[nodiscard]] double mean(const OfRow& of_row) const {
    const auto term = [&](std::size_t row) { return weight(row) > 0 ? weight(row) * of_row(row) : 0; };
    return total_ > 0 ? sum_over_rows(size(), term) / total_ : kUndefined;
  }

  [[nodiscard]] std::vector<double> labels() const;
  // From the highest of `values`, which has one for each row.
  [[nodiscard]] std::vector<KeyedRow> in_order(std::span<const double> values) const;
  // One for each distinct value, from the highest. Labels above 0 are positive.
  [[nodiscard]] std::vector<Cut> cuts(std::span<const double> values) const;
  // The least of `values` at which the weights up to and including it make up `share` of them all.
  [[nodiscard]] double quantile(std::span<const double> values, double share) const;

 private:
  const ScoredRows& rows_;
  double scale_ = 1;
  double total_ = 0;
};

// Calls visit(begin, end) for each run of equal keys.
template <typename Visit>
void for_each_run(std::span<const KeyedRow> order, const Visit& visit) {
  for (std::size_t begin = 0, end = 0; begin < order.size(); begin = end) {
    while (end < order.size() && order[end].key == order[begin].key) ++end;
    visit(begin, end);
  }
}

// The mean of measure(one label's rows) over the labels of `rows`, which has several.
double mean_over_labels(const ScoredRows& rows, const std::function<double(const ScoredRows&)>& measure);

// One of the `width` values of each row.
std::vector<double> one_output(std::span<const double> values, std::size_t width, std::size_t output);

}  // namespace trainer
