// How one file is written, as detected from its first rows.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine/read/io/byte_stream.h"
#include "engine/read/text/dates.h"
#include "engine/read/text/numbers.h"
#include "engine/read/text/rows.h"

namespace trainer {

// How a column's cells are parsed.
enum class CellType : u8 { kNumber, kDate, kText };

// Under kDetected, a cell that is not valid UTF-8 is taken as Windows-1252.
enum class Encoding : u8 { kDetected, kUtf8, kWindows1252 };

struct DialectColumn {
  std::string name;  // empty for a row index or an empty trailing column
  Decimal decimal = Decimal::kPoint;
  CellType likely_type = CellType::kNumber;
  bool has_booleans = false;
};

struct Dialect {
  RowSyntax syntax;
  Encoding encoding = Encoding::kDetected;
  bool has_header = false;
  std::size_t data_offset = 0;  // of the first row, in the decoded text
  u64 first_line = 1;
  std::size_t row_bytes = 1;           // roughly
  std::vector<DialectColumn> columns;  // one for each cell of a row; for LibSVM, the label and the query
  bool has_queries = false;            // LibSVM
  DateOrder date_order = DateOrder::kUnknown;
  bool has_ambiguous_dates = false;  // in the first rows, and nothing there settles them
  std::string description;
};

// Peeks at `input.text` and consumes nothing. `names` are columns that the file is expected to have; a row
// that holds some of them is the header. A file with no text gives no columns.
Dialect detect_dialect(Input& input, const ReadOptions& options, const std::vector<std::string>& names);

}  // namespace trainer
