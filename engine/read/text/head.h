// The search among the first rows of a delimited file for its syntax, its header and the first row of data.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/params/data_options.h"
#include "engine/read/text/head_rows.h"

namespace trainer {

// The delimiters that are found without being named.
inline constexpr std::string_view kDelimiters = ",;\t|";

struct Head {
  RowSyntax syntax;
  std::optional<HeadRow> header;
  std::vector<HeadRow> legend;  // units and the like, straight below the header
  std::vector<HeadRow> rows;    // of data; none is blank
};

Head read_head(const HeadText& head, std::optional<char> delimiter, const ReadOptions& options,
               const std::vector<std::string>& names);

}  // namespace trainer
