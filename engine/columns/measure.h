// Numbers that are followed by a measure, as in "12.5 kg" or "20°C".
#pragma once

#include <optional>
#include <string_view>

#include "engine/base/text.h"
#include "engine/columns/numbers.h"

namespace trainer {

// Nothing for a single letter straight after the digits, which may make a code, as in 12A.
inline std::optional<Amount> split_measure(std::string_view text) {
  constexpr std::size_t kLongestMeasure = 10;
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789.,+-"));
  const std::string_view rest = text.substr(digits.size());
  if (rest.size() < 2 || rest.size() > kLongestMeasure || trim(rest).empty() || is_digit(trim(rest).front()))
    return std::nullopt;
  if (!parse_number(digits, Decimal::kPoint) && !parse_number(digits, Decimal::kComma)) return std::nullopt;
  return Amount{digits, trim(rest)};
}

}  // namespace trainer
