// Numbers as people write them, read to the nearest double.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace trainer {

// The decimal mark; the other mark may then separate thousands. Under kUnknown each cell must speak for itself.
enum class Decimal : std::uint8_t { kPoint, kComma, kUnknown };

// Only what strtod would take, with `mark` for the point, and not NaN.
std::optional<double> parse_plain_number(std::string_view text, char mark);

// These take trimmed text. Booleans are the numbers 0 and 1. An ambiguous cell gives nothing.
std::optional<double> parse_number(std::string_view text, Decimal decimal);
std::optional<bool> parse_boolean(std::string_view text);
// Whether the value depends on the decimal mark, as that of 1,234 does.
bool is_ambiguous_number(std::string_view text);
// Empty, NA, null and the like.
bool is_missing_number(std::string_view text);

// The shortest spelling that reads back exactly, without an exponent where it is of modest size.
std::string number_text(double value);
// One spelling for equal numbers and booleans, so that 5411.0 is 5411. Leading zeros and long runs of digits
// mark a code, and stay.
std::string canonical_category(std::string text, Decimal decimal);

}  // namespace trainer
