// The columns of a Parquet file, and how each is asked of DuckDB.
#pragma once

#include <string>
#include <vector>

#include "engine/columns/part.h"
#include "engine/read/duckdb/database.h"

namespace trainer {

struct ParquetColumn {
  ColumnStyle style;
  // Of the column cN, where N is its place. It gives VARCHAR or BLOB for text, style.sql_type for numbers, and else
  // BIGINT.
  std::string expression = {};
  i64 ticks_per_second = 1;
  bool is_bytes = false;
};

// `name` is the file's, for messages.
std::vector<ParquetColumn> describe_parquet(Connection& connection, const File& file, const std::string& name);

}  // namespace trainer
