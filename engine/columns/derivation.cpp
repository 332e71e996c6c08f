#include "engine/columns/derivation.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

namespace trainer {

namespace {

constexpr u32 kEmptyHash = 2166136261U;

u32 extend_hash(u32 hash, std::string_view bytes) {
  for (const char byte : bytes) hash = (hash ^ static_cast<u8>(byte)) * 16777619U;
  return hash;
}

bool is_word_byte(char byte) {
  const auto code = static_cast<u8>(byte);
  return code > 127 || (code >= '0' && code <= '9') || ((code | 32) >= 'a' && (code | 32) <= 'z');
}

}  // namespace

double Derivation::word_score(std::span<const u32> terms) const {
  double sum = 0;
  double squares = 0;
  for (const u32 term : terms) {
    sum += values[term];
    squares += vocabulary->rarities[term] * vocabulary->rarities[term];
  }
  return terms.empty() ? 0 : finite_sum(sum / std::sqrt(squares));
}

void term_hashes(std::string_view text, bool grams, std::vector<u32>& hashes) {
  std::string padded;
  u32 last_word = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!is_word_byte(text[at])) continue;
    const bool follows_word = !padded.empty();
    padded.assign(1, ' ');
    for (; at < text.size() && is_word_byte(text[at]); ++at) {
      padded += text[at] >= 'A' && text[at] <= 'Z' ? static_cast<char>(text[at] | 32) : text[at];
    }
    if (!grams) {
      if (follows_word) hashes.push_back(extend_hash(last_word, padded));
      last_word = hashes.emplace_back(extend_hash(kEmptyHash, std::string_view(padded).substr(1)));
      continue;
    }
    padded += ' ';
    const std::string_view word = padded;
    for (std::size_t first = 0; first + 3 <= word.size(); ++first) {
      const u32 three = hashes.emplace_back(extend_hash(kEmptyHash, word.substr(first, 3)));
      if (first + 4 <= word.size()) hashes.push_back(extend_hash(three, word.substr(first + 3, 1)));
    }
  }
}

std::size_t count_words(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    count += is_word_byte(text[at]) && (at == 0 || !is_word_byte(text[at - 1])) ? 1 : 0;
  }
  return count;
}

bool names_derived_feature(std::string_view name) {
  return name.ends_with(".count") || name.ends_with(".effect") || name.ends_with(".words") ||
         name.find(".effect.") != std::string_view::npos || name.find(".words.") != std::string_view::npos;
}

bool has_derived_features(const Schema& schema) {
  return std::ranges::any_of(schema.features, [](const Feature& feature) { return feature.derived != nullptr; });
}

std::vector<u32> input_features(const Feature& feature) {
  if (!feature.derived) return {};
  std::vector<u32> inputs = feature.derived->inputs;
  if (!feature.derived->table) return inputs;
  for (const auto& key : feature.derived->table->keys) inputs.push_back(key->feature);
  return inputs;
}

std::vector<std::string> columns_of(const Schema& schema, const Feature& feature) {
  std::vector<std::string> columns = {feature.column};
  for (const u32 input : input_features(feature)) {
    const std::string& column = schema.features[input].column;
    if (std::ranges::find(columns, column) == columns.end()) columns.push_back(column);
  }
  return columns;
}

CellType cell_type(const Feature& feature) {
  if (feature.categorical() || (feature.derived && input_features(feature).empty())) return CellType::kText;
  return feature.date_part == DatePart::kNotDate ? CellType::kNumber : CellType::kDate;
}

double date_part_of(double instant, DatePart part) {
  if (part == DatePart::kInstant || std::isnan(instant)) return instant;
  const double day_number = std::floor(instant / kSecondsPerDay);
  if (part == DatePart::kHour) return std::floor((instant - day_number * kSecondsPerDay) / kSecondsPerHour);
  const std::chrono::sys_days day{std::chrono::days(static_cast<int>(day_number))};
  if (part == DatePart::kWeekday) return std::chrono::weekday(day).iso_encoding();
  const std::chrono::year_month_day date(day);
  return part == DatePart::kMonth ? static_cast<unsigned>(date.month()) : static_cast<unsigned>(date.day());
}

std::string_view date_part_name(DatePart part) {
  static constexpr std::array<std::string_view, 6> kNames = {"", "instant", "month", "day", "weekday", "hour"};
  return kNames[static_cast<std::size_t>(part)];
}

}  // namespace trainer
