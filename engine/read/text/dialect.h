// How one file is written, as detected from its first rows.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine/columns/part.h"
#include "engine/read/io/byte_stream.h"
#include "engine/read/text/rows.h"

namespace trainer {

// Its columns are one for each cell of a row.
struct Dialect : Heading {
  RowSyntax syntax;
  std::size_t data_offset = 0;  // of the first row, in the decoded text
  u64 first_line = 1;
  // What those two are if the legend proves to be data.
  std::size_t legend_offset = 0;
  u64 legend_line = 1;
  std::vector<bool> holds_values;  // [column]: numbers or dates, by its first cells
  std::size_t row_bytes = 1;       // roughly

  // How much text one batch takes.
  [[nodiscard]] std::size_t chunk_bytes() const;
};

// Peeks at `input.text` and consumes nothing. `names` are columns that the file is expected to have; a row
// that holds some of them is the header. A file with no text gives no columns.
Dialect detect_dialect(Input& input, const ReadOptions& options, const std::vector<std::string>& names);

}  // namespace trainer
