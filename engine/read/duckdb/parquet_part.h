// A Parquet file as a part of a table.
#pragma once

#include <memory>
#include <string>

#include "engine/columns/part.h"
#include "engine/params/data_options.h"
#include "engine/read/duckdb/database.h"

namespace trainer {

struct ParquetFile {
  std::string name;  // for messages
  std::string description;
  // Is called whenever rows are read, so that a table of many parts holds few descriptors.
  std::function<std::shared_ptr<const File>()> open;
};

std::unique_ptr<TablePart> open_parquet(ParquetFile file, const ReadOptions& options,
                                        std::shared_ptr<Database> database);

}  // namespace trainer
