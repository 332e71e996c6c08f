// A table that is already in memory.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/columns/part.h"
#include "engine/params/data_options.h"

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

// That of a part whose columns will be such. Dates in its text are read as the options say.
Heading typed_heading(const std::string& name, const std::string& description, const ReadOptions& options);

TableParts table_in_memory(std::shared_ptr<const MemoryTable> table, const ReadOptions& options = {});

}  // namespace trainer
