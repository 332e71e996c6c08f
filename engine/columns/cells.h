// Reads one column of a batch as numbers, dates or text. Missing numbers and dates are NaN.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/columns/cell_parser.h"

namespace trainer {

// `type` is kNumber or kDate. These give one value for each cell, so fewer than rows in a sparse column.
// The first fails at a cell of another type; the second makes it NaN and returns how many there were. It also
// tells how they were written.
void parse_cells(const ColumnBatch& batch, u32 column, CellType type, Role role, std::vector<double>& values);
std::size_t try_cells(const ColumnBatch& batch, u32 column, CellType type, std::vector<double>& values,
                      CellForms* forms = nullptr);

// One value for each row, checked for its role: finite, not negative for a weight, and filled unless a label.
void read_role(const ColumnBatch& batch, u32 column, Role role, CellType type, std::span<double> values);

// A value may come more than once. It is as category_text gives it, and empty if missing. Of a sparse column, the first
// is that of the absent entries.
struct CodedTexts {
  std::vector<std::string> values;
  std::vector<u32> codes;  // [row]

  [[nodiscard]] std::size_t first_row_with(std::size_t code) const {
    return static_cast<std::size_t>(std::ranges::find(codes, code) - codes.begin());
  }
};
CodedTexts read_texts(const ColumnBatch& batch, u32 column);
// None may be missing.
CodedTexts read_groups(const ColumnBatch& batch, u32 column);

// `cells` if they are text; else their values spelt out in `spelt`, so that they read back exactly.
ColumnCells as_text(const ColumnCells& cells, CellBuffer& spelt);

[[noreturn]] void fail_missing(const std::string& place, const std::string& column, Role role);

}  // namespace trainer
