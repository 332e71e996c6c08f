#include "engine/columns/numbers.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "engine/base/text.h"

namespace trainer {
namespace {

constexpr std::size_t kLongestNumber = 400;

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Takes the other mark, an apostrophe, or a space: plain, no-break or narrow.
bool take_thousands_mark(std::string_view& text, char mark) {
  const std::array<std::string_view, 7> marks = {mark == '.' ? "," : ".", " ", "'", "’", "\u00A0", "\u202F", "\xA0"};
  return std::ranges::any_of(marks, [&](std::string_view each) { return take(text, each); });
}

// `text` with a plain minus or no sign, and without thousands marks; nothing if those are misplaced.
std::optional<std::string> ungrouped(std::string_view text, char mark) {
  std::string plain = take(text, "-") || take(text, "\u2212") ? "-" : "";
  if (plain.empty()) take(text, "+");
  if (text.starts_with('-')) return std::nullopt;
  std::string_view group = take_digits(text);
  plain += group;
  if (!group.empty() && group.size() <= 3 && group.front() != '0') {
    // Only the last group must have three digits: 12,34,567 is usual in India.
    for (bool comma = text.starts_with(','); take_thousands_mark(text, mark);) {
      group = take_digits(text);
      if (group.size() != 3 && !(group.size() == 2 && comma && text.starts_with(','))) return std::nullopt;
      plain += group;
    }
  }
  return plain.append(text);
}

std::optional<double> parse_with_mark(std::string_view text, char mark) {
  if (const auto value = parse_plain_number(text, mark)) return value;
  if (text.empty() || text.size() > kLongestNumber || static_cast<signed char>(text.front()) > '9') return std::nullopt;
  const auto plain = ungrouped(text, mark);
  return plain ? parse_plain_number(*plain, mark) : std::nullopt;
}

}  // namespace

std::optional<double> parse_plain_number(std::string_view text, char mark) {
  double value = 0;
  const char* const end = text.data() + text.size();
  const fast_float::parse_options options(fast_float::chars_format::general, mark);
  const auto result = fast_float::from_chars_advanced(text.data(), end, value, options);
  if (result.ec == std::errc::invalid_argument || result.ptr != end || std::isnan(value)) return std::nullopt;
  return value;
}

std::optional<bool> parse_boolean(std::string_view text) {
  if (equals_ignoring_case(text, "true")) return true;
  if (equals_ignoring_case(text, "false")) return false;
  return std::nullopt;
}

std::optional<double> parse_number(std::string_view text, Decimal decimal) {
  if (decimal == Decimal::kUnknown && is_ambiguous_number(text)) return std::nullopt;
  std::optional<double> value = parse_with_mark(text, decimal == Decimal::kComma ? ',' : '.');
  if (!value && decimal == Decimal::kUnknown) value = parse_with_mark(text, ',');
  if (value) return value;
  if (const auto flag = parse_boolean(text)) return *flag ? 1.0 : 0.0;
  return std::nullopt;
}

bool is_ambiguous_number(std::string_view text) {
  const auto with_point = parse_with_mark(text, '.');
  const auto with_comma = with_point ? parse_with_mark(text, ',') : std::nullopt;
  return with_comma && *with_point != *with_comma;
}

bool is_missing_number(std::string_view text) {
  static constexpr std::array<std::string_view, 10> kSpellings = {"",     "na",   "n/a",  "#n/a", "nan",
                                                                  "-nan", "null", "none", "?",    "\\n"};
  return std::ranges::any_of(kSpellings, [&](std::string_view each) { return equals_ignoring_case(text, each); });
}

std::string number_text(double value) {
  if (value == 0) return "0";
  const bool modest = std::abs(value) >= 1e-9 && std::abs(value) < 1e21;
  std::array<char, 64> text{};
  const auto result = std::to_chars(text.data(), text.data() + text.size(), value,
                                    modest ? std::chars_format::fixed : std::chars_format::scientific);
  return {text.data(), result.ptr};
}

std::string canonical_category(std::string text, Decimal decimal) {
  if (const auto flag = parse_boolean(text)) return *flag ? "true" : "false";
  const char mark = decimal == Decimal::kComma ? ',' : '.';
  std::string_view rest = text;
  const bool negative = take(rest, "-");
  const std::string_view whole = take_digits(rest);
  if (whole.empty() || rest.empty() || (whole.size() > 1 && whole.front() == '0')) return text;
  const bool has_mark = take(rest, {&mark, 1});
  const std::string_view fraction = take_digits(rest);
  if (!rest.empty()) {
    // 1e+05 and 1.0E5 are numbers, but 2E5 may well be a code.
    const auto value = has_mark || rest.find_first_of("+-") == 1 ? parse_plain_number(text, mark) : std::nullopt;
    return value && std::isfinite(*value) ? number_text(*value) : text;
  }
  const std::string_view kept = fraction.substr(0, fraction.find_last_not_of('0') + 1);
  std::string result = negative && (whole != "0" || !kept.empty()) ? "-" : "";
  return result.append(whole).append(kept.empty() ? "" : ".").append(kept);
}

}  // namespace trainer
