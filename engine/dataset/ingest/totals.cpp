#include "engine/dataset/ingest/totals.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace trainer {
namespace {

constexpr std::size_t kLeastRowsWithTotal = 20;
constexpr std::size_t kLeastRowsInBlock = 3;
constexpr std::size_t kLeastSubtotals = 3;

// A total may have been rounded for display.
bool is_total_of(double label, double sum) { return std::abs(sum - label) < 1e-4 * std::abs(sum); }

// None unless the blocks fill the table, but for a grand total. Labels that repeat a pattern are no report.
std::vector<u32> find_subtotals(std::span<const double> labels, double largest) {
  std::vector<u32> rows;
  std::set<double> sums;
  double sum = 0;
  double grand = 0;
  std::size_t count = 0;
  for (u32 row = 0; row < labels.size(); ++row) {
    const double label = labels[row];
    if (std::isnan(label) || label == 0) continue;
    if (count >= kLeastRowsInBlock && is_total_of(label, sum)) {
      rows.push_back(row);
      sums.insert(label);
      grand += sum;
      sum = 0;
      count = 0;
    } else if (count == 0 && row + 1 == labels.size() && is_total_of(label, grand)) {
      rows.push_back(row);
    } else {
      sum += label;
      ++count;
      if (label < 0 || sum > 2 * largest) return {};
    }
  }
  return count == 0 && sums.size() >= kLeastSubtotals && sums.size() * 2 > rows.size() ? rows : std::vector<u32>();
}

}  // namespace

Totals find_totals(std::span<const double> labels) {
  if (labels.size() < kLeastRowsWithTotal) return {};
  double sum = 0;
  double largest = 0;
  std::size_t addends = 0;
  for (const double label : labels) {
    sum += std::isnan(label) ? 0 : label;
    largest = std::max(largest, std::abs(label));
    addends += std::islessgreater(label, 0.0) ? 1 : 0;
  }
  const bool certain = addends >= kLeastRowsWithTotal;
  if (std::vector<u32> rows = find_subtotals(labels, largest); !rows.empty()) return {std::move(rows), certain};
  const double total = std::copysign(largest, sum);
  if (!is_total_of(total, sum - total) || std::ranges::count(labels, total) != 1) return {};
  return {{static_cast<u32>(std::ranges::find(labels, total) - labels.begin())}, certain};
}

}  // namespace trainer
