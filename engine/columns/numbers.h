// Numbers as people write them, read to the nearest double.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/columns/notation.h"

namespace trainer {

// Only what strtod would take, with `mark` for the point, and not NaN.
std::optional<double> parse_plain_number(std::string_view text, char mark);

// These take trimmed text. Booleans are the numbers 0 and 1. An ambiguous cell gives nothing.
std::optional<double> parse_number(std::string_view text, Decimal decimal);
std::optional<bool> parse_boolean(std::string_view text);
// Whether the value depends on the decimal mark, as that of 1,234 does.
bool is_ambiguous_number(std::string_view text);
// Empty, NA, null and the like.
bool is_missing_number(std::string_view text);
std::span<const std::string_view> missing_spellings();  // in lower case

// A number as a spreadsheet displays it: $1,200.50, (3.5), 3.5-, 12 EUR, 5%.
struct Amount {
  std::string_view digits;
  std::string_view unit;  // "%", one name for each currency, or empty
  bool negative = false;

  // 5% is 0.05.
  [[nodiscard]] std::optional<double> value(Decimal decimal) const;
};
// Nothing for a plain number.
std::optional<Amount> split_amount(std::string_view text);
// All that stand for an Amount::unit.
std::vector<std::string> unit_spellings(const std::string& unit);
// Whether it is a number or an amount under either mark.
bool is_number_or_amount(std::string_view text);

// What some cells show of their decimal mark.
struct MarkEvidence {
  std::size_t only_point = 0;
  std::size_t only_comma = 0;
  std::size_t ambiguous = 0;
  char ambiguous_mark = 0;
  bool has_thousands = false;  // a value of 1,000 or more, however it is read
  bool groups_by_comma = false;

  // False if it is no number or amount.
  bool add(std::string_view text);
  [[nodiscard]] Decimal decimal() const;
};

// The shortest spelling that reads back exactly, without an exponent where it is of modest size.
std::string number_text(double value);
// A category's name: TRUE is true, 5411.0 is 5411 and 1e+05 is 100000. Leading and trailing zeros and long runs of
// digits may tell codes apart, and stay.
std::string category_text(std::string text, Decimal decimal);
// The same without trailing zeros, so that equal numbers have one spelling.
std::string canonical_category(std::string text, Decimal decimal);

}  // namespace trainer
