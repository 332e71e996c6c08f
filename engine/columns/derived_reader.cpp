#include "engine/columns/derived_reader.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace trainer {
namespace {

u32 level_of_number(const Levels& key, double value) {
  if (std::isnan(value)) return static_cast<u32>(key.numbers.size());
  const auto found = std::ranges::lower_bound(key.numbers, value);
  return found != key.numbers.end() && *found == value ? static_cast<u32>(found - key.numbers.begin()) : kNone;
}

u32 find_entry(const LevelTable& table, u32 first, u32 end, std::span<const u32> levels) {
  for (u32 above = end; first < above;) {
    const u32 middle = first + (above - first) / 2;
    if (std::ranges::lexicographical_compare(table.entry(middle), levels)) {
      first = middle + 1;
    } else {
      above = middle;
    }
  }
  return first < end && std::ranges::equal(table.entry(first), levels) ? first : kNone;
}

}  // namespace

DerivedReader::DerivedReader(std::span<const Feature> features) : features_(features), is_input_(features.size()) {
  for (const Feature& feature : features) {
    if (!feature.derived) continue;
    for (const u32 input : input_features(feature)) is_input_[input] = true;
    if (const Vocabulary* words = feature.derived->vocabulary.get(); words != nullptr && !terms_.contains(words)) {
      auto& terms = terms_[words];
      for (u32 term = 0; term < words->hashes.size(); ++term) terms.emplace(words->hashes[term], term);
    }
    const LevelTable* table = feature.derived->table.get();
    if (table == nullptr || starts_.contains(table)) continue;
    std::vector<u32>& starts = starts_[table];
    starts.resize(table->keys.front()->count() + 1);
    for (std::size_t entry = 0; entry < table->count(); ++entry) ++starts[table->entry(entry).front() + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (const auto& key : table->keys) levels_.try_emplace(key.get(), key->texts);
  }
}

void DerivedReader::Rows::note(u32 feature, std::span<const double> values, double absent) {
  if (!reader_.is_input_[feature]) return;
  const ColumnCells cells = batch_.column(columns_[feature]);
  std::vector<double>& kept = numbers_[feature];
  kept.assign(batch_.row_count(), absent);
  for (std::size_t i = 0; i < values.size(); ++i) kept[cells.row(i)] = values[i];
}

const CodedTexts& DerivedReader::Rows::texts_of(u32 feature) {
  const auto [known, is_new] = texts_.try_emplace(columns_[feature]);
  if (is_new) known->second = read_texts(batch_, columns_[feature]);
  return known->second;
}

const std::vector<u32>& DerivedReader::Rows::levels_in(const Levels& key) {
  std::vector<u32>& levels = levels_[&key];
  if (!levels.empty()) return levels;
  if (key.texts.empty()) {
    for (const double value : numbers_.at(key.feature)) levels.push_back(level_of_number(key, value));
    return levels;
  }
  const CodedTexts& texts = texts_of(key.feature);
  const auto& known = reader_.levels_.at(&key);
  std::vector<u32> level_of_code;
  for (const std::string& text : texts.values) {
    const u32 found = known.find(text);
    level_of_code.push_back(found == kNone ? kNone : found - 1);
  }
  for (const u32 code : texts.codes) levels.push_back(level_of_code[code]);
  return levels;
}

const std::vector<u32>& DerivedReader::Rows::entries_in(const LevelTable& table) {
  std::vector<u32>& entries = entries_[&table];
  if (!entries.empty()) return entries;
  std::vector<const u32*> keys;
  for (const auto& key : table.keys) keys.push_back(levels_in(*key).data());
  const std::vector<u32>& starts = reader_.starts_.at(&table);
  std::vector<u32> levels(keys.size());
  for (std::size_t row = 0; row < batch_.row_count(); ++row) {
    for (std::size_t key = 0; key < keys.size(); ++key) levels[key] = keys[key][row];
    const u32 first = levels.front();
    entries.push_back(first == kNone ? kNone : find_entry(table, starts[first], starts[first + 1], levels));
  }
  return entries;
}

const std::vector<std::vector<u32>>& DerivedReader::Rows::terms_of(u32 feature) {
  const Vocabulary* vocabulary = reader_.features_[feature].derived->vocabulary.get();
  std::vector<std::vector<u32>>& all = terms_[{columns_[feature], vocabulary}];
  if (!all.empty()) return all;
  const auto& known = reader_.terms_.at(vocabulary);
  std::vector<u32> hashes;
  for (const std::string& text : texts_of(feature).values) {
    hashes.clear();
    term_hashes(text, vocabulary->grams, hashes);
    std::vector<u32>& terms = all.emplace_back();
    for (const u32 hash : hashes) {
      if (const auto found = known.find(hash); found != known.end()) terms.push_back(found->second);
    }
    std::ranges::sort(terms);
    terms.erase(std::unique(terms.begin(), terms.end()), terms.end());
  }
  return all;
}

void DerivedReader::Rows::read(u32 feature, std::vector<double>& values) {
  const Derivation& derived = *reader_.features_[feature].derived;
  values.assign(batch_.row_count(), 0);
  if (derived.kind == Derivation::Kind::kLookup) {
    std::ranges::transform(entries_in(*derived.table), values.begin(),
                           [&](u32 entry) { return entry == kNone ? 0 : derived.values[entry]; });
  } else if (derived.kind == Derivation::Kind::kSum) {
    for (std::size_t input = 0; input < derived.inputs.size(); ++input) {
      const std::vector<double>& numbers = numbers_.at(derived.inputs[input]);
      for (std::size_t row = 0; row < values.size(); ++row) values[row] += derived.sum_term(input, numbers[row]);
    }
    std::ranges::transform(values, values.begin(), finite_sum);
  } else {
    const CodedTexts& texts = texts_of(feature);
    std::vector<double> value_of_code;
    if (derived.kind == Derivation::Kind::kWords) {
      for (const std::vector<u32>& terms : terms_of(feature)) value_of_code.push_back(derived.word_score(terms));
    } else {
      for (const std::string& text : texts.values) value_of_code.push_back(static_cast<double>(text.size()));
    }
    std::ranges::transform(texts.codes, values.begin(), [&](u32 code) { return value_of_code[code]; });
  }
}

}  // namespace trainer
