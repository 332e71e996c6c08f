// The section "derived": for each derived feature its number, kind and values, and then what its kind needs. A shared
// part is a number, which the part itself follows when that number first occurs.
#include <algorithm>
#include <cmath>
#include <functional>

#include "engine/base/bytes.h"
#include "engine/columns/derivation.h"

namespace trainer {
namespace {

template <typename Part>
class SharedParts {
 public:
  // Whether the part itself must follow.
  bool put(ByteWriter& writer, const std::shared_ptr<const Part>& part) {
    const auto number = static_cast<u32>(std::ranges::find(parts_, part) - parts_.begin());
    writer.put(number);
    if (number < parts_.size()) return false;
    parts_.push_back(part);
    return true;
  }

  std::shared_ptr<const Part> get(ByteReader& reader, const std::function<Part()>& read) {
    const auto number = reader.get<u32>();
    reader.require(number <= parts_.size(), "a derived feature's shared part");
    if (number == parts_.size()) parts_.push_back(std::make_shared<const Part>(read()));
    return parts_[number];
  }

 private:
  std::vector<std::shared_ptr<const Part>> parts_;
};

template <typename T>
bool strictly_ascends(const std::vector<T>& values) {
  return std::ranges::adjacent_find(values, [](const T& a, const T& b) { return !(a < b); }) == values.end();
}

std::vector<double> get_finite(ByteReader& reader) {
  std::vector<double> values = reader.get_array<double>();
  reader.require(std::ranges::all_of(values, [](double value) { return std::isfinite(value); }),
                 "a derived feature's values");
  return values;
}

class DerivationReader {
 public:
  DerivationReader(ByteReader& reader, std::span<Feature> features) : reader_(reader), features_(features) {}

  void read_next() {
    const auto number = reader_.get<u32>();
    reader_.require(number < features_.size() && (number_ == kNone || number > number_), "a derived feature's number");
    number_ = number;
    Feature& feature = features_[number];
    Derivation derived{.kind = reader_.get<Derivation::Kind>(), .values = get_finite(reader_)};
    std::size_t value_count = 0;
    if (derived.kind == Derivation::Kind::kLookup) {
      derived.table = tables_.get(reader_, [this] { return read_table(); });
      value_count = derived.table->count();
    } else if (derived.kind == Derivation::Kind::kWords) {
      derived.vocabulary = vocabularies_.get(reader_, [this] { return read_vocabulary(); });
      value_count = derived.vocabulary->hashes.size();
    } else if (derived.kind == Derivation::Kind::kSum) {
      derived.inputs = reader_.get_array<u32>();
      derived.centres = get_finite(reader_);
      value_count = derived.inputs.size();
      reader_.require(value_count > 0 && derived.centres.size() == value_count, "the terms of a sum");
      for (const u32 input : derived.inputs) reader_.require(!plain(input).categorical(), "the terms of a sum");
    }
    reader_.require(derived.kind <= Derivation::Kind::kSum && derived.values.size() == value_count &&
                        !feature.categorical() && feature.date_part == DatePart::kNotDate,
                    "a derived feature's kind");
    feature.derived = std::make_shared<const Derivation>(std::move(derived));
  }

 private:
  [[nodiscard]] const Feature& plain(u32 input) const {
    reader_.require(input < number_ && !features_[input].derived, "a derived feature's input");
    return features_[input];
  }

  Levels read_levels() {
    Levels levels{.feature = reader_.get<u32>(), .texts = reader_.get_texts(), .numbers = get_finite(reader_)};
    const bool fits =
        plain(levels.feature).categorical() ? !levels.texts.empty() && levels.numbers.empty() : levels.texts.empty();
    reader_.require(fits && strictly_ascends(levels.texts) && strictly_ascends(levels.numbers), "a column's levels");
    return levels;
  }

  LevelTable read_table() {
    const std::size_t width = reader_.get_count(sizeof(u32));
    reader_.require(width > 0 && width <= kMostKeys, "the keys of a table of levels");
    LevelTable table;
    while (table.keys.size() < width) table.keys.push_back(levels_.get(reader_, [this] { return read_levels(); }));
    table.entries = reader_.get_array<u32>();
    bool sound = table.entries.size() % width == 0;
    for (std::size_t place = 0; place < table.entries.size(); ++place) {
      sound = sound && table.entries[place] < table.keys[place % width]->count();
    }
    for (std::size_t entry = 1; entry < table.count(); ++entry) {
      sound = sound && std::ranges::lexicographical_compare(table.entry(entry - 1), table.entry(entry));
    }
    reader_.require(sound, "a table of levels");
    return table;
  }

  Vocabulary read_vocabulary() {
    Vocabulary words{.grams = reader_.get_flag(), .hashes = reader_.get_array<u32>(), .rarities = get_finite(reader_)};
    reader_.require(strictly_ascends(words.hashes) && words.rarities.size() == words.hashes.size() &&
                        std::ranges::all_of(words.rarities, [](double rarity) { return rarity > 0; }),
                    "a vocabulary");
    return words;
  }

  ByteReader& reader_;
  std::span<Feature> features_;
  u32 number_ = kNone;
  SharedParts<Levels> levels_;
  SharedParts<LevelTable> tables_;
  SharedParts<Vocabulary> vocabularies_;
};

void write_level_table(ByteWriter& writer, const LevelTable& table, SharedParts<Levels>& levels) {
  writer.put_count(table.keys.size());
  for (const auto& key : table.keys) {
    if (!levels.put(writer, key)) continue;
    writer.put(key->feature);
    writer.put_texts(key->texts);
    writer.put_array(key->numbers);
  }
  writer.put_array(table.entries);
}

}  // namespace

void write_derivations(ByteWriter& writer, std::span<const Feature> features) {
  SharedParts<Levels> levels;
  SharedParts<LevelTable> tables;
  SharedParts<Vocabulary> vocabularies;
  for (u32 number = 0; number < features.size(); ++number) {
    if (!features[number].derived) continue;
    const Derivation& derived = *features[number].derived;
    writer.put(number);
    writer.put(derived.kind);
    writer.put_array(derived.values);
    if (derived.table && tables.put(writer, derived.table)) write_level_table(writer, *derived.table, levels);
    if (derived.vocabulary && vocabularies.put(writer, derived.vocabulary)) {
      writer.put_flag(derived.vocabulary->grams);
      writer.put_array(derived.vocabulary->hashes);
      writer.put_array(derived.vocabulary->rarities);
    }
    if (derived.kind != Derivation::Kind::kSum) continue;
    writer.put_array(derived.inputs);
    writer.put_array(derived.centres);
  }
}

void read_derivations(ByteReader& reader, std::span<Feature> features) {
  for (DerivationReader derivations(reader, features); reader.bytes_left() > 0;) derivations.read_next();
}

}  // namespace trainer
