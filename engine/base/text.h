// Cells and names as text: trimming, quoting, and the forms under which two spellings count as one.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace trainer {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Drops spaces, tabs, no-break spaces and NUL padding from both ends.
std::string_view trim(std::string_view text);
// `lower` must be lower-case ASCII.
bool equals_ignoring_case(std::string_view text, std::string_view lower);
// Only ASCII letters change, in any locale.
std::string lower_case(std::string_view text);

bool is_ascii(std::string_view text);
// How many bytes at the start are valid UTF-8.
std::size_t utf8_length(std::string_view text);
inline bool is_utf8(std::string_view text) { return utf8_length(text) == text.size(); }

// Of UTF-8 text: trimmed and composed (NFC), with no-break spaces as spaces and line ends as LF.
std::string normal_form(std::string_view text);
// Equal for names that differ only in case, spacing or Unicode form.
std::string folded_name(std::string_view name);

// As CSV and SQL quote: a mark at each end, and two for each that the text holds.
std::string between_marks(std::string_view text, char mark);

// For messages: in quotes, on one line, and cut if long.
std::string in_quotes(std::string_view text);
// The first few, quoted, and how many more there are.
std::string quoted_list(std::span<const std::string> texts);

}  // namespace trainer
