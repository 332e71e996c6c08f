// How a feature's value follows from the cells of its row. Training, prediction and the exports all go by this.
#pragma once

#include <cmath>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/columns/part.h"
#include "engine/columns/schema.h"

namespace trainer {

// The values of one plain feature that training saw. A value's *level* is its place here.
struct Levels {
  u32 feature = 0;
  // Of a categorical feature: the cells as read_texts gives them, ascending by bytes, and matched as categories
  // are (category_finder.h). "" is the missing cell.
  std::vector<std::string> texts{};
  // Of a numeric one: ascending. A missing value has the level after the last.
  std::vector<double> numbers{};

  [[nodiscard]] std::size_t count() const { return texts.empty() ? numbers.size() + 1 : texts.size(); }
  bool operator==(const Levels&) const = default;
};

// The combinations of levels that training saw, in one to three features.
struct LevelTable {
  std::vector<std::shared_ptr<const Levels>> keys{};
  std::vector<u32> entries{};  // [entry][key], ascending

  [[nodiscard]] std::size_t count() const { return entries.size() / keys.size(); }
  [[nodiscard]] std::span<const u32> entry(std::size_t number) const {
    return std::span(entries).subspan(number * keys.size(), keys.size());
  }
};

// The terms of a column of text that count.
struct Vocabulary {
  bool grams = false;              // as for term_hashes
  std::vector<u32> hashes{};       // ascending
  std::vector<double> rarities{};  // by term; positive
};

// A derived feature is never missing. The plain features that it names come before it in the schema.
struct Derivation {
  enum class Kind : u8 {
    kLookup,  // values[entry] of the row's entry in `table`; 0 if it has none
    kWords,   // word_score of the cell of the feature's own column
    kLength,  // that cell's bytes, as read_texts gives it
    kSum,     // adds to 0 the sum_term of each of `inputs`, in order; finite_sum of that
  };

  Kind kind = Kind::kLength;
  std::vector<double> values{};  // by entry, term or input
  // Features share these two.
  std::shared_ptr<const LevelTable> table{};
  std::shared_ptr<const Vocabulary> vocabulary{};
  std::vector<u32> inputs{};  // numeric features
  std::vector<double> centres{};

  // A missing or infinite value adds nothing.
  [[nodiscard]] double sum_term(std::size_t input, double value) const {
    return std::isfinite(value) ? (value - centres[input]) * values[input] : 0;
  }
  // Of the cell's distinct terms that the vocabulary has, by ascending number: the sum of their values over the root of
  // the sum of their squared rarities. 0 if there are none.
  [[nodiscard]] double word_score(std::span<const u32> terms) const;
};

inline double finite_sum(double sum) { return std::isfinite(sum) ? sum : 0; }

inline constexpr std::size_t kMostKeys = 3;

// Appends the 32-bit FNV-1a hash of each term. A *word* is a run of ASCII letters, ASCII digits and bytes above 127,
// with A to Z lowered. The terms are the words, and each two neighbours with a space between them; or with `grams`, all
// runs of three and of four bytes in each word with a space at either end: "Oak" has " oa", "oak", "ak ", " oak", "oak
// ".
void term_hashes(std::string_view text, bool grams, std::vector<u32>& hashes);
std::size_t count_words(std::string_view text);

// Whether the name has the form of a statistic's or a word score's, such as "city.effect".
bool names_derived_feature(std::string_view name);
bool has_derived_features(const Schema& schema);
// The plain features that a derived one is computed from. None for one that reads its own column.
std::vector<u32> input_features(const Feature& feature);
// The user's columns that the feature depends on, each once.
std::vector<std::string> columns_of(const Schema& schema, const Feature& feature);

// The schema's section "derived". Reading checks every invariant above.
void write_derivations(ByteWriter& writer, std::span<const Feature> features);
void read_derivations(ByteReader& reader, std::span<Feature> features);

// What the feature's column is read as. It means nothing for a feature that has input_features.
CellType cell_type(const Feature& feature);

// NaN stays NaN.
double date_part_of(double instant, DatePart part);
std::string_view date_part_name(DatePart part);

}  // namespace trainer
