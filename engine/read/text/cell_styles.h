// What the first rows of a delimited file show of each column's type, decimal mark and order of day and month.
#pragma once

#include "engine/read/text/dialect.h"
#include "engine/read/text/head_rows.h"

namespace trainer {

// `dialect` has its syntax and its columns' names.
void detect_cell_styles(HeadRows rows, const ReadOptions& options, Dialect& dialect);

}  // namespace trainer
