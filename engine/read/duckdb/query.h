// The rows of a user's SQL query over local files.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/base/file.h"
#include "engine/params/data_options.h"

namespace trainer {

// The rows as a temporary Parquet file. A query that only picks and computes keeps the order of its files. Any other
// is sorted by its own ORDER BY, if it has one, and then by all its columns, so the order is never DuckDB's choice.
std::shared_ptr<const File> run_query(const TableSpec& table);

// The paths and globs that the query spells out as its sources.
std::vector<std::string> paths_in_query(const TableSpec& table);

}  // namespace trainer
