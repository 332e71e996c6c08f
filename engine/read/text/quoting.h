// Tells quotes that hold a cell together from those that are only characters.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/read/text/head_rows.h"

namespace trainer {

// The quoting under which the head has the fewest faults.
Quoting detect_quoting(const HeadText& head, RowSyntax syntax);

// Whether a row of several lines looks like several rows between two stray quotes: each line is as wide as the table,
// and has values where the table has.
bool swallows_rows(std::span<const std::string_view> cells, char delimiter, const std::vector<bool>& holds_values);

}  // namespace trainer
