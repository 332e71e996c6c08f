#include "engine/dataset/ingest/totals.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "engine/base/text.h"

namespace trainer {
namespace {

constexpr std::size_t kLeastRowsWithTotal = 20;
constexpr std::size_t kLeastRowsInBlock = 3;
constexpr std::size_t kLeastSubtotals = 3;
constexpr std::size_t kMostFooterRows = 4;
constexpr std::size_t kMostNamedRows = 10;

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

struct LabelSums {
  double sum = 0;
  double largest = 0;  // in size
  std::size_t count = 0;
  std::size_t addends = 0;  // other than 0

  void add(double label) {
    if (std::isnan(label)) return;
    sum += label;
    largest = std::max(largest, std::abs(label));
    ++count;
    addends += label != 0 ? 1 : 0;
  }
};

// A row may lie near the mean by chance. So its last digit must be a millionth of the labels' spread, or a thousandth
// where the mean needs no rounding; or it must be the only one with a fraction.
bool is_mean_of(double label, std::span<const double> above, const LabelSums& sums) {
  if (!std::isfinite(label) || sums.count == 0) return false;
  const double mean = sums.sum / static_cast<double>(sums.count);
  const std::string digits = number_text(label);
  double step = 1;
  for (std::size_t place = min(digits.find('.'), digits.size()) + 1; place < digits.size(); ++place) step /= 10;
  const bool is_exact = std::abs(label - mean) <= 1e-12 * sums.largest;
  if (!is_exact && std::abs(label - mean) > step / 2) return false;
  double spread = 0;
  bool all_whole = true;
  for (const double other : above) {
    if (std::isnan(other)) continue;
    spread += std::abs(other - mean) / static_cast<double>(sums.count);
    all_whole = all_whole && other == std::floor(other);
  }
  return step < (is_exact ? 1e-3 : 1e-6) * spread || (all_whole && label != std::floor(label));
}

// `sums` are of all but the last kMostFooterRows. A footer may begin at any of those.
std::vector<u32> find_footer(std::span<const double> labels, LabelSums sums) {
  std::set<u32> rows;
  for (std::size_t start = labels.size() - kMostFooterRows; start < labels.size(); sums.add(labels[start++])) {
    for (auto row = static_cast<u32>(start); row < labels.size(); ++row) {
      const bool is_sum = sums.addends >= kLeastRowsWithTotal && std::abs(labels[row]) > 3 * sums.largest &&
                          is_total_of(labels[row], sums.sum);
      if (is_sum || is_mean_of(labels[row], labels.first(start), sums)) rows.insert(row);
    }
  }
  return {rows.begin(), rows.end()};
}

// The last three can begin a footer by themselves. The others are too often data: Max is also a person.
enum TotalName : u8 { kNoTotalName, kStatisticName, kSubtotalName, kSumName, kMeanName, kGrandName };

// `eval` asks this of several cells in every row.
TotalName total_name_of(std::string_view cell) {
  using Words = std::initializer_list<std::string_view>;
  if (cell.size() < 3 || is_digit(cell.back())) return kNoTotalName;
  cell = trim(cell);
  if (cell.ends_with(':')) cell.remove_suffix(1);
  const std::string_view last = cell.substr(cell.rfind(' ') + 1);
  const auto ends_in = [last](Words words) {
    return std::ranges::any_of(words, [last](std::string_view word) {
      return word.size() == last.size() && equals_ignoring_case(last, word);
    });
  };
  if (last.size() < cell.size()) {
    if (!ends_in({"total", "average", "subtotal"})) return kNoTotalName;
    return equals_ignoring_case(cell.substr(0, cell.find(' ')), "grand") ? kGrandName : kSubtotalName;
  }
  if (ends_in({"total", "totals", "sum", "all", "overall", "summe", "gesamt", "gesamtergebnis", "totale", "totaal",
               "somme", "suma"}))
    return kSumName;
  if (ends_in({"average", "avg", "mean", "mittelwert", "durchschnitt", "moyenne", "promedio"})) return kMeanName;
  if (ends_in({"subtotal"})) return kSubtotalName;
  return ends_in({"min", "max", "minimum", "maximum", "median", "count", "std", "stdev", "25%", "50%", "75%"})
             ? kStatisticName
             : kNoTotalName;
}

}  // namespace

void Totals::add(Totals more) {
  if (more.rows.empty() || (certain && !more.certain)) return;
  if (!certain) {
    *this = std::move(more);
    return;
  }
  std::set<u32> all(rows.begin(), rows.end());
  all.insert(more.rows.begin(), more.rows.end());
  if (*all.begin() != rows.front()) sign = std::move(more.sign);
  rows.assign(all.begin(), all.end());
}

Totals totals_by_label(std::span<const double> labels) {
  if (labels.size() < kLeastRowsWithTotal) return {};
  LabelSums body;
  for (const double label : labels.first(labels.size() - kMostFooterRows)) body.add(label);
  LabelSums all = body;
  for (const double label : labels.last(kMostFooterRows)) all.add(label);
  const bool certain = all.addends >= kLeastRowsWithTotal;
  Totals totals{find_footer(labels, body), false, "its label is the sum or the mean of those above"};
  totals.certain = !totals.rows.empty();
  const double total = std::copysign(all.largest, all.sum);
  if (std::vector<u32> rows = find_subtotals(labels, all.largest); !rows.empty()) {
    totals.add({std::move(rows), certain, "its label is the sum of those above"});
  } else if (is_total_of(total, all.sum - total) && std::ranges::count(labels, total) == 1) {
    const auto row = static_cast<u32>(std::ranges::find(labels, total) - labels.begin());
    totals.add({{row}, certain, "its label is the sum of all others"});
  }
  return totals;
}

void TotalNames::score(const ColumnBatch& batch, std::span<double> codes) const {
  constexpr std::size_t kNamingColumns = 4;
  std::ranges::fill(codes, kNoTotalName);
  const Heading& heading = batch.part().heading();
  for (u32 column = 0; heading.is_delimited && column < min(heading.columns.size(), kNamingColumns); ++column) {
    const ColumnCells cells = batch.column(column);
    for (std::size_t row = 0; row < codes.size(); ++row) {
      if (codes[row] == double{kNoTotalName}) codes[row] = total_name_of(cells[row]);
    }
  }
}

Totals totals_by_name(std::span<const double> codes) {
  if (codes.size() < kLeastRowsWithTotal) return {};
  const auto name_of = [&](std::size_t row) { return static_cast<TotalName>(codes[row]); };
  std::array<std::size_t, kGrandName + 1> counts{};
  for (std::size_t row = 0; row < codes.size(); ++row) ++counts[name_of(row)];
  const auto is_total = [&](std::size_t row) { return name_of(row) >= kSumName && counts[name_of(row)] == 1; };
  std::set<u32> rows;
  for (const bool from_top : {true, false}) {
    std::vector<u32> run;
    for (std::size_t step = 0; step < kMostNamedRows; ++step) {
      const auto row = static_cast<u32>(from_top ? step : codes.size() - 1 - step);
      if (!is_total(row) && name_of(row) != kStatisticName) break;
      run.push_back(row);
    }
    if (std::ranges::any_of(run, is_total)) rows.insert(run.begin(), run.end());
  }
  if (std::ranges::any_of(rows, [&](u32 row) { return name_of(row) == kGrandName; })) {
    for (u32 row = 0; row < codes.size(); ++row) {
      if (name_of(row) == kSubtotalName || name_of(row) == kSumName) rows.insert(row);
    }
  }
  if (rows.empty() || 2 * rows.size() > codes.size() + 1) return {};
  return {{rows.begin(), rows.end()}, true, "its name says"};
}

Totals totals_by_name(ColumnSource& source) {
  const auto count = static_cast<u32>(source.row_count());
  if (count < kLeastRowsWithTotal || !source.heading().is_delimited) return {};
  TotalNames names;
  const auto is_named = [](double code) { return code != double{kNoTotalName}; };
  if (std::ranges::none_of(source.score(RowList(std::vector<u32>{0, count - 1}), names), is_named)) return {};
  return totals_by_name(source.score(RowList(count), names));
}

RowList rows_besides(const Totals& totals, std::size_t count) {
  if (totals.rows.empty()) return RowList(count);
  std::vector<u32> rows;
  for (u32 row = 0; row < count; ++row) {
    if (!std::ranges::binary_search(totals.rows, row)) rows.push_back(row);
  }
  return RowList(std::move(rows));
}

}  // namespace trainer
