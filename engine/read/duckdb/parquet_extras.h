// The two things in a Parquet file that DuckDB passes over: the checksums of pages, and the units of durations.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "engine/base/file.h"

namespace trainer {

// Whether the pages of one column in one row group match their checksums. Without any, only the first is looked at.
bool pages_are_intact(const File& file, std::size_t offset, std::size_t size_bytes);

// For each column of a serialised Arrow schema, the ticks in a second if it is a duration, and else 0. Empty if the
// schema cannot be read.
std::vector<double> duration_ticks(std::string_view arrow_schema);

}  // namespace trainer
