// Opens whatever holds a table, in any format, as parts of typed columns.
#pragma once

#include <string>
#include <vector>

#include "engine/columns/part.h"
#include "engine/params/data_options.h"

namespace trainer {

// `more_missing` adds to options.missing, as a model's own spellings do.
TableParts open_table(const TableSpec& table, ReadOptions options, const std::vector<std::string>& more_missing = {});

// The files that the table is read from, as far as that can be told without reading it.
std::vector<std::string> files_behind(const TableSpec& table);

// For messages.
std::string table_name(const TableSpec& table);

}  // namespace trainer
