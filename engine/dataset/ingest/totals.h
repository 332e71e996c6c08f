// Rows of totals and means, which spreadsheets and reports put among the data. Their labels or their names tell them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/columns/source.h"

namespace trainer {

struct Totals {
  std::vector<u32> rows = {};  // ascending
  bool certain = false;        // they cannot be chance
  std::string sign = {};       // for messages

  // Keeps what is certain, if anything is.
  void add(Totals more);
};

// One row whose label is the sum of all others; those that end each block of rows with its sum; or last rows that hold
// the sum or the mean of those above. NaN is passed over.
Totals totals_by_label(std::span<const double> labels);

// Gives each row a code for any name, such as "Total" or "Average", in its first cells.
class TotalNames final : public SideScorer {
 public:
  [[nodiscard]] u64 key() const override { return 0; }
  [[nodiscard]] std::size_t width() const override { return 1; }
  [[nodiscard]] bool wants(const std::string& /*set*/) const override { return true; }
  void bind(TablePart& /*part*/) override {}
  void score(const ColumnBatch& batch, std::span<double> codes) const override;
};

// The rows at either end that have such a name, unless it is also that of other rows, as a rating may be "Average".
Totals totals_by_name(std::span<const double> codes);
// The same. It reads only the ends of most tables.
Totals totals_by_name(ColumnSource& source);

// The rows below `count` that are not totals.
RowList rows_besides(const Totals& totals, std::size_t count);

}  // namespace trainer
