// What make_table_writer chooses between.
#pragma once

#include "engine/write/table_writer.h"

namespace trainer {

// CSV or JSON lines.
std::unique_ptr<TableWriter> make_text_writer(const std::vector<OutputColumn>& columns, OutputStyle style,
                                              AtomicFile& file);
std::unique_ptr<TableWriter> make_parquet_writer(const std::vector<OutputColumn>& columns, AtomicFile& file);

}  // namespace trainer
