// A table that is already in memory.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/columns/part.h"
#include "engine/params/data_options.h"

namespace trainer {

struct MemoryColumn {
  std::string name;
  CellBuffer cells;
  std::string refusal = {};  // why it cannot be read, if so
  // A sparse column holds numbers for `rows` alone, which ascend. The others of its `sparse_length` rows hold 0.
  std::optional<std::size_t> sparse_length = {};
  std::vector<u32> rows = {};
  bool zoned = false;  // its times had a zone

  [[nodiscard]] std::size_t row_count() const { return sparse_length.value_or(cells.cells().count); }
};

struct MemoryTable {
  std::string name;                   // for messages
  std::vector<MemoryColumn> columns;  // equally long
};

// ColumnStyle::refusal for lists, maps and structs.
inline constexpr std::string_view kNestedRefusal =
    "is nested; list it in data.ignore, or take plain columns from it with a query";

// The style of a column whose type is stated.
ColumnStyle typed_style(const std::string& name, Storage storage);

// That of a part whose columns will be such. Dates in its text are read as the options say.
Heading typed_heading(const std::string& name, const std::string& description, const ReadOptions& options);

TableParts table_in_memory(std::shared_ptr<const MemoryTable> table, const ReadOptions& options = {});

// One row of text cells, as a file would spell them, that is replaced again and again. Its reader finds a row each time
// that `is_fresh` has been set, and clears that.
struct PassingRow {
  MemoryTable table;
  bool is_fresh = false;
};

TableParts passing_row(const std::shared_ptr<PassingRow>& row, const ReadOptions& options);

}  // namespace trainer
