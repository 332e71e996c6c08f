// JSON lines as a part of a table: each line is an object, and each key a column. An absent key is a missing cell.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/read/text/text_part.h"

namespace trainer {

// Whether the first line of this text is one whole object, and what is at hand of the next begins another.
bool looks_like_json_lines(ByteStream& text);

// The arguments are those of open_text. All rows are looked through for their keys and types, except in a stream that
// is read once, whose columns are the keys of its first row and those that are `expected`.
std::unique_ptr<TablePart> open_json_lines(Input input, const std::function<Input()>& reopen,
                                           const ReadOptions& options, const std::vector<std::string>& expected,
                                           Reading reading, TextStore& store);

}  // namespace trainer
