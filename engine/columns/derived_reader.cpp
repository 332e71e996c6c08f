#include "engine/columns/derived_reader.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace trainer {
namespace {

// Adding 0 leaves one zero of the two.
u64 hash_of_number(double value) { return std::bit_cast<u64>(value + 0.0); }

u64 hash_with(u64 hash, u32 level) { return hash * 0xff51afd7ed558ccd + level; }

u64 hash_of_levels(std::span<const u32> levels) {
  u64 hash = 0;
  for (const u32 level : levels) hash = hash_with(hash, level);
  return hash;
}

}  // namespace

DerivedReader::DerivedReader(std::span<const Feature> features) : features_(features), is_input_(features.size()) {
  for (const Feature& feature : features) {
    if (!feature.derived) continue;
    for (const u32 input : input_features(feature)) is_input_[input] = true;
    if (const Vocabulary* words = feature.derived->vocabulary.get()) {
      terms_.try_emplace(words, words->hashes.size(), [&](u32 term) { return words->hashes[term]; });
    }
    const LevelTable* table = feature.derived->table.get();
    if (table == nullptr) continue;
    entries_.try_emplace(table, table->count(), [&](u32 entry) { return hash_of_levels(table->entry(entry)); });
    for (const auto& key : table->keys) {
      texts_.try_emplace(key.get(), key->texts);
      numbers_.try_emplace(key.get(), key->numbers.size(), [&](u32 at) { return hash_of_number(key->numbers[at]); });
    }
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
    const PlaceFinder& known = reader_.numbers_.at(&key);
    for (const double value : numbers_.at(key.feature)) {
      const auto is_value = [&](u32 level) { return key.numbers[level] == value; };
      levels.push_back(std::isnan(value) ? static_cast<u32>(key.numbers.size())
                                         : known.find(hash_of_number(value), is_value));
    }
    return levels;
  }
  const CodedTexts& texts = texts_of(key.feature);
  const auto& known = reader_.texts_.at(&key);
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
  const PlaceFinder& known = reader_.entries_.at(&table);
  const std::size_t row_count = batch_.row_count();
  std::vector<u64> hashes(row_count);
  for (const u32* levels : keys) {
    for (std::size_t row = 0; row < row_count; ++row) hashes[row] = hash_with(hashes[row], levels[row]);
  }
  entries.resize(row_count);
  std::ranges::transform(hashes, entries.begin(), [&](u64 hash) { return known.guess(hash); });
  if (table.entries.empty()) return entries;
  const auto is_entry_of = [&](std::size_t row, u32 entry) {
    u32 difference = 0;
    for (std::size_t key = 0; key < keys.size(); ++key) difference |= keys[key][row] ^ table.entry(entry)[key];
    return difference == 0;
  };
  // Listed without a branch, so that no row waits for another's cache misses.
  std::vector<u32> misled(row_count);
  std::size_t misled_count = 0;
  for (u32 row = 0; row < row_count; ++row) {
    const auto guessed = static_cast<u32>(entries[row] != kNone);
    misled[misled_count] = row;
    misled_count += guessed & static_cast<u32>(!is_entry_of(row, guessed * entries[row]));
  }
  for (const u32 row : std::span(misled).first(misled_count)) {
    entries[row] = known.find(hashes[row], [&](u32 entry) { return is_entry_of(row, entry); });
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
      const u32 found = known.find(hash, [&](u32 term) { return vocabulary->hashes[term] == hash; });
      if (found != kNone) terms.push_back(found);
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
