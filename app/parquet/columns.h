// Brings Arrow's column types to those that its CSV writer prints and trainer's reader understands.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>

namespace trainer::parquet_helper {

// A struct becomes a column per member, named "parent.member". Times with a zone are given in UTC, durations in
// seconds, lists and maps as text, and bytes that are not UTF-8 in hexadecimal. pandas's unnamed index is left out.
arrow::Result<std::shared_ptr<arrow::RecordBatch>> printable_columns(const arrow::RecordBatch& batch);

}  // namespace trainer::parquet_helper
