// A table that is already in memory.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/columns/part.h"

namespace trainer {

struct MemoryColumn {
  std::string name;
  CellBuffer cells;
};

struct MemoryTable {
  std::string name;                   // for messages
  std::vector<MemoryColumn> columns;  // equally long
};

// The style of a column whose type is stated.
ColumnStyle typed_style(const std::string& name, Storage storage);

// `missing` is data.missing.
TableParts table_in_memory(std::shared_ptr<const MemoryTable> table, const std::vector<std::string>& missing = {});

}  // namespace trainer
