#include "engine/columns/numbers.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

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

// The other mark, an apostrophe, or a space: plain, no-break or narrow. Empty if `text` begins with none.
std::string_view thousands_mark(std::string_view text, char mark) {
  const std::array<std::string_view, 6> marks = {mark == '.' ? "," : ".", " ", "'", "’", "\u00A0", "\u202F"};
  const auto* const found = std::ranges::find_if(marks, [&](std::string_view each) { return text.starts_with(each); });
  return found == marks.end() ? std::string_view() : *found;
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
    for (const std::string_view gap = thousands_mark(text, mark); !gap.empty() && take(text, gap);) {
      group = take_digits(text);
      if (group.size() != 3 && !(group.size() == 2 && gap == "," && text.starts_with(','))) return std::nullopt;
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

bool take_last(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

using UnitAlias = std::pair<std::string_view, std::string_view>;
constexpr std::array<UnitAlias, 12> kUnitAliases = {{{"US$", "$"},
                                                     {"USD", "$"},
                                                     {"EUR", "€"},
                                                     {"GBP", "£"},
                                                     {"JPY", "¥"},
                                                     {"CNY", "¥"},
                                                     {"￥", "¥"},
                                                     {"INR", "₹"},
                                                     {"BRL", "R$"},
                                                     {"KRW", "₩"},
                                                     {"RUB", "₽"},
                                                     {"PLN", "zł"}}};

// From either end.
std::string_view take_unit(std::string_view& text) {
  static constexpr std::array<std::string_view, 32> kCurrencies = {
      "R$", "A$", "C$", "CA$", "HK$", "NZ$", "$",  "€",   "£",   "¥",   "₹",   "₩",   "₽", "₺",   "₪",   "₫",
      "₴",  "₦",  "₱",  "฿",   "zł",  "Kč",  "kr", "CHF", "CAD", "AUD", "SEK", "NOK", "DKK", "MXN", "ZAR", "SGD"};
  if (take_last(text, "%") || take(text, "%")) return "%";
  for (const auto& [alias, unit] : kUnitAliases) {
    if (take(text, alias) || take_last(text, alias)) return unit;
  }
  for (const std::string_view unit : kCurrencies) {
    if (take(text, unit) || take_last(text, unit)) return unit;
  }
  return {};
}

bool take_minus(std::string_view& text) {
  if (text.starts_with('(') && take_last(text, ")")) return take(text, "(");
  return take(text, "-") || take(text, "\u2212") || take_last(text, "-");
}

void trim_amount(std::string_view& text) {
  take(text, "\u202F");
  take_last(text, "\u202F");
  text = trim(text);
}

// `text` in its usual spelling, if it is a boolean or a decimal number.
std::string respelt(std::string text, Decimal decimal, bool keeps_zeros) {
  if (const auto flag = parse_boolean(text)) return *flag ? "true" : "false";
  const char mark = decimal == Decimal::kComma ? ',' : '.';
  std::string_view rest = text;
  const bool negative = take(rest, "-");
  const std::string_view whole = take_digits(rest);
  if (whole.empty() || rest.empty() || (whole.size() > 1 && whole.front() == '0')) return text;
  const bool has_mark = take(rest, {&mark, 1});
  std::string_view fraction = take_digits(rest);
  if (!rest.empty()) {
    // 1e+05 and 1.0E5 are numbers, but 2E5 may well be a code.
    const auto value = has_mark || rest.find_first_of("+-") == 1 ? parse_plain_number(text, mark) : std::nullopt;
    return value && std::isfinite(*value) ? number_text(*value) : text;
  }
  if (!keeps_zeros || fraction == "0") fraction = fraction.substr(0, fraction.find_last_not_of('0') + 1);
  std::string result = negative && (whole != "0" || !fraction.empty()) ? "-" : "";
  return result.append(whole).append(fraction.empty() ? "" : ".").append(fraction);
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

std::span<const std::string_view> missing_spellings() {
  static constexpr std::array<std::string_view, 21> kSpellings = {
      "",     "na", "n/a", "#n/a", "nan",  "-nan",       "null",
      "none", "?",  "\\n", "<na>", "n.a.", "(null)",     "-",
      "--",   "–",  "—",   ".",    "nat",  "0000-00-00", "0000-00-00 00:00:00"};
  return kSpellings;
}

bool is_missing_number(std::string_view text) {
  return std::ranges::any_of(missing_spellings(),
                             [&](std::string_view each) { return equals_ignoring_case(text, each); });
}

std::optional<double> Amount::value(Decimal decimal) const {
  std::optional<double> number = parse_number(digits, decimal);
  if (!number) return std::nullopt;
  if (unit == "%") {
    // Moving the point gives the double of the plain spelling, which dividing may miss.
    const std::string plain = number_text(*number);
    number = parse_plain_number(plain + "e-2", '.').value_or(*number / 100);
  }
  return negative ? 0 - *number : *number;
}

std::optional<Amount> split_amount(std::string_view text) {
  if (text.empty() || text.size() > kLongestNumber) return std::nullopt;
  Amount amount;
  if (!take(text, "+")) amount.negative = take_minus(text);
  trim_amount(text);
  amount.unit = take_unit(text);
  trim_amount(text);
  // The accounting format shows zero as "$ -".
  if (!amount.unit.empty() && amount.unit != "%" && text == (amount.negative ? "" : "-")) {
    return Amount{"0", amount.unit};
  }
  amount.negative = amount.negative || take_minus(text);
  trim_amount(text);
  amount.digits = text;
  const bool has_digits =
      !text.empty() && is_digit(text.back()) && (is_digit(text[0]) || text[0] == '.' || text[0] == ',');
  return has_digits && (amount.negative || !amount.unit.empty()) ? std::optional(amount) : std::nullopt;
}

std::vector<std::string> unit_spellings(const std::string& unit) {
  std::vector<std::string> spellings;
  for (const auto& [alias, name] : kUnitAliases) {
    if (name == unit) spellings.emplace_back(alias);
  }
  if (!unit.empty()) spellings.push_back(unit);
  return spellings;
}

bool is_number_or_amount(std::string_view text) { return MarkEvidence().add(text); }

bool MarkEvidence::add(std::string_view text) {
  auto with_point = parse_number(text, Decimal::kPoint);
  auto with_comma = parse_number(text, Decimal::kComma);
  if (!with_point && !with_comma) {
    const auto amount = split_amount(text);
    if (!amount) return false;
    with_point = amount->value(Decimal::kPoint);
    with_comma = amount->value(Decimal::kComma);
    // Where these are written first, a comma separates thousands.
    const bool english = amount->unit == "$" || amount->unit == "£" || amount->unit == "¥" || amount->unit == "₹";
    const bool leads = text.find(amount->unit) < text.find(amount->digits);
    if (with_point && english && leads && text.find(',') != std::string_view::npos) with_comma.reset();
    if (!with_point && !with_comma) return false;
  }
  only_point += with_comma ? 0 : 1;
  only_comma += with_point ? 0 : 1;
  const bool has_comma = text.find(',') != std::string_view::npos;
  if (with_point && with_comma && *with_point != *with_comma) {
    ++ambiguous;
    ambiguous_mark = has_comma ? ',' : '.';
  } else {
    has_thousands = has_thousands || std::abs(with_point ? *with_point : *with_comma) >= 1000;
  }
  groups_by_comma = groups_by_comma || (with_point && has_comma);
  return true;
}

Decimal MarkEvidence::decimal() const {
  if (only_point + only_comma == 0) return Decimal::kUnknown;
  return only_comma > only_point ? Decimal::kComma : Decimal::kPoint;
}

std::string number_text(double value) {
  if (value == 0) return "0";
  const bool modest = std::abs(value) >= 1e-9 && std::abs(value) < 1e21;
  std::array<char, 64> text{};
  const auto result = std::to_chars(text.data(), text.data() + text.size(), value,
                                    modest ? std::chars_format::fixed : std::chars_format::scientific);
  return {text.data(), result.ptr};
}

std::string category_text(std::string text, Decimal decimal) { return respelt(std::move(text), decimal, true); }

std::string canonical_category(std::string text, Decimal decimal) { return respelt(std::move(text), decimal, false); }

}  // namespace trainer
