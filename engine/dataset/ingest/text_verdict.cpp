#include "engine/dataset/ingest/text_verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "engine/base/text.h"
#include "engine/columns/measure.h"

namespace trainer {
namespace {

// Among so many distinct values, a few words stand for missing ones.
constexpr std::size_t kManyValues = 20;
constexpr std::size_t kFewWords = 3;
constexpr std::size_t kFewCodes = 255;

// How a column's filled cells divide into values of some type and others.
struct Share {
  std::size_t values = 0;
  std::size_t distinct_values = 0;
  std::size_t others = 0;
  std::set<std::string> other_texts;  // the first few in byte order
  std::size_t distinct_others = 0;

  template <typename Test>
  Share(const ColumnSample& sample, const Test& is_value) {
    for (const auto& [text, count] : sample.texts) {
      if (is_missing_number(text)) continue;
      const bool value = is_value(text);
      (value ? values : others) += count;
      ++(value ? distinct_values : distinct_others);
      if (value || (other_texts.size() == kFewWords && text > *other_texts.rbegin())) continue;
      other_texts.insert(text);
      if (other_texts.size() > kFewWords) other_texts.erase(std::prev(other_texts.end()));
    }
  }

  [[nodiscard]] bool nearly_all_values() const { return others == 0 || nearly_all(values, values + others); }
  [[nodiscard]] bool few_others() const { return distinct_values >= kManyValues && distinct_others <= kFewWords; }
  [[nodiscard]] bool mostly_values() const { return values > others || few_others(); }

  // Empty unless the others are a few words.
  [[nodiscard]] std::vector<std::string> missing_words() const {
    std::set<std::string> words;
    for (const std::string& text : other_texts) {
      if (!few_others() || (std::ranges::any_of(text, is_digit) && text != "#DIV/0!")) return {};
      words.insert(folded_name(text));
    }
    return {words.begin(), words.end()};
  }

  [[nodiscard]] Doubt doubt(std::string_view kind) const {
    return {fmt::format("is mostly {}, but has text such as {}", kind, in_quotes(*other_texts.begin())),
            "list that text in data.missing"};
  }
};

// 02134, or 3.10 beside 3.1.
bool has_codes(const ColumnSample& sample) {
  return std::ranges::any_of(sample.texts, [&](const auto& entry) {
    const std::string& text = entry.first;
    if (text.size() > 2 && text[0] == '0' && is_digit(text[1])) return true;
    return text.ends_with('0') && text.find('.') != std::string::npos &&
           sample.texts.contains(canonical_category(text, Decimal::kPoint));
  });
}

// Whether a float64 makes too many of its whole numbers equal. Among many, as of times in nanoseconds, a few may meet.
bool loses_digits(const ColumnSample& sample) {
  constexpr std::size_t kExactDigits = 15;
  std::unordered_set<double> values;
  std::size_t count = 0;
  for (const auto& [text, times] : sample.texts) {
    if (text.size() <= kExactDigits || !std::all_of(text.begin() + 1, text.end(), is_digit)) continue;
    if (const auto value = parse_plain_number(text, '.')) {
      values.insert(*value);
      ++count;
    }
  }
  const std::size_t lost = count - values.size();
  return lost > 0 && (count < kMaxCategoryBins || lost * 10 > count);
}

// Empty unless all of many texts have it.
std::string shared_measure(const ColumnSample& sample) {
  std::string_view measure;
  std::size_t count = 0;
  for (const auto& [text, times] : sample.texts) {
    if (is_missing_number(text)) continue;
    const std::optional<Amount> amount = split_measure(text);
    if (!amount || (count++ > 0 && amount->unit != measure)) return {};
    measure = amount->unit;
  }
  return count >= kManyValues && !has_codes(sample) ? std::string(measure) : std::string();
}

// Many texts, which all begin with a date.
bool resemble_dates(const ColumnSample& sample) {
  return sample.texts.size() >= kManyValues && std::ranges::all_of(sample.texts, [](const auto& entry) {
           const std::string& text = entry.first;
           return is_missing_number(text) || is_date(text.substr(0, text.find_first_of(" T"))) || text.find("年") == 4;
         });
}

// Formats that state types have little cause to store plain numbers as text, so a few whole ones are codes.
TextVerdict judge_stored_numbers(const ColumnSample& sample) {
  const auto any = [&](const auto& test) {
    return std::ranges::any_of(sample.texts, [&](const auto& entry) { return test(entry.first); });
  };
  const auto has_unit = [](const std::string& text) { return !split_amount(text).value_or(Amount()).unit.empty(); };
  if (any(has_unit)) return {CellType::kNumber};
  const bool has_fractions =
      any([](const std::string& text) { return text.size() > 1 && text.find('.') != std::string::npos; });
  if (!has_fractions && (sample.texts.size() <= kFewCodes || has_codes(sample))) return {};
  return {.doubt = {"holds numbers, but is stored as text", "list it in data.numeric"}};
}

}  // namespace

TextVerdict judge_texts(const ColumnSample& sample, bool typed, const DateStyle& dates) {
  const Share numbers(sample, is_number_or_amount);
  if (numbers.nearly_all_values()) {
    const auto fits_pattern = [&](const auto& entry) {
      return is_missing_number(entry.first) || is_date(entry.first, dates);
    };
    if (typed && numbers.values > 0 && !dates.pattern.empty() && std::ranges::all_of(sample.texts, fits_pattern)) {
      return {CellType::kDate};
    }
    if (typed) return judge_stored_numbers(sample);
    if (!loses_digits(sample)) return {CellType::kNumber};
    return {.doubt = {"has whole numbers that differ only in digits past the 16th, which are lost in a numeric feature",
                      "list it in data.ignore or data.numeric"}};
  }
  if (numbers.mostly_values()) {
    std::vector<std::string> words = numbers.missing_words();
    if (!words.empty() && !typed && !has_codes(sample)) return {CellType::kNumber, std::move(words)};
  }
  const Share days(sample, [&](const std::string& text) { return is_date(text, dates); });
  if (days.nearly_all_values()) return {CellType::kDate};
  if (numbers.mostly_values()) return {.doubt = numbers.doubt("numbers")};
  if (std::vector<std::string> words = days.missing_words(); !words.empty()) return {CellType::kDate, std::move(words)};
  if (days.mostly_values()) return {.doubt = days.doubt("dates")};
  if (std::string unit = shared_measure(sample); !unit.empty())
    return {.type = CellType::kNumber, .unit = std::move(unit)};
  if (!resemble_dates(sample)) return {};
  return {.doubt = {fmt::format("has dates in an unknown spelling, such as {}", in_quotes(*days.other_texts.begin())),
                    "give their pattern as data.date_format"}};
}

}  // namespace trainer
