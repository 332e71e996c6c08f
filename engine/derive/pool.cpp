#include "engine/derive/pool.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/columns/feature_reader.h"
#include "engine/columns/limits.h"
#include "engine/columns/source.h"

namespace trainer {
namespace {

// Shorter texts have too few words to match on, and scripts without spaces have no words to find.
constexpr std::size_t kLeastBytesForWords = 100;
constexpr std::size_t kLongestMeanWord = 16;

// Stable.
std::vector<u32> sorted_by_code(const Codes& codes, std::span<const u32> rows) {
  std::vector<u32> starts(std::size_t{codes.count} + 1);
  for (const u32 code : codes.of_row) ++starts[code + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<u32> sorted(rows.size());
  for (const u32 row : rows) sorted[starts[codes.of_row[row]]++] = row;
  return sorted;
}

// Numbers values as they come, and in their own order at the end.
template <typename Value>
class Ranker {
 public:
  u32 add(Value value) { return numbers_.try_emplace(value, static_cast<u32>(numbers_.size())).first->second; }

  // Turns the numbers that add() gave into places in the result, and kNone into the place after the last.
  template <typename Stored = Value>
  std::vector<Stored> finish(std::vector<u32>& numbers) const {
    std::vector<std::pair<Value, u32>> sorted(numbers_.begin(), numbers_.end());
    std::ranges::sort(sorted);
    std::vector<u32> ranks(sorted.size());
    std::vector<Stored> values;
    for (const auto& [value, number] : sorted) {
      ranks[number] = static_cast<u32>(values.size());
      values.emplace_back(value);
    }
    for (u32& number : numbers) number = number == kNone ? static_cast<u32>(values.size()) : ranks[number];
    return values;
  }

 private:
  std::unordered_map<Value, u32> numbers_;
};

}  // namespace

PoolSet take_rows(const PoolSet& from, std::span<const u32> rows) {
  std::vector<u32> places(rows.size());
  std::ranges::transform(rows, places.begin(), [&](u32 row) { return from.places[row]; });
  return {take_rows(from.set, rows), SharedArray<u32>(std::move(places))};
}

Codes pair_codes(const Codes& first, const Codes& second) {
  Codes pairs{std::vector<u32>(first.of_row.size())};
  std::iota(pairs.of_row.begin(), pairs.of_row.end(), 0U);
  u32 last = kNone;
  for (const u32 row : sorted_by_code(first, sorted_by_code(second, pairs.of_row))) {
    if (last == kNone || first.of_row[row] != first.of_row[last] || second.of_row[row] != second.of_row[last]) {
      ++pairs.count;
    }
    pairs.of_row[row] = pairs.count - 1;
    last = row;
  }
  return pairs;
}

struct Pool::TextPiece {
  std::vector<u32> places;
  std::vector<CodedTexts> columns;
};

Pool::Pool(const JobSets& sets) : schema_(sets.schema), sources_(sets.sources) {
  const auto add = [this](const NamedSet& set) {
    std::vector<u32> places(set.data.row_count);
    std::iota(places.begin(), places.end(), static_cast<u32>(row_count_));
    row_count_ += places.size();
    if (row_count_ > kMaxRows) fail(Fault::kData, "the sets have more than {} rows together, the limit", kMaxRows);
    sets_.push_back({set, SharedArray<u32>(std::move(places))});
  };
  add(sets.train);
  std::ranges::for_each(sets.others, add);
}

std::string Pool::spelling_of(const std::string& column) const { return sources_.front()->spelling_of(column); }

void Pool::scan(std::size_t set, std::span<const u32> numeric, std::span<const u32> textual,
                std::vector<TextPiece>& pieces) {
  ColumnSource& source = *sources_[set];
  const PoolSet& own = sets_[set];
  std::vector<u32> place_of_file_row(source.row_count(), kNone);
  for (std::size_t row = 0; row < own.places.size(); ++row) place_of_file_row[own.set.file_row(row)] = own.places[row];
  std::vector<u32> listed;
  for (u32 row = 0; row < place_of_file_row.size(); ++row) {
    if (place_of_file_row[row] != kNone) listed.push_back(row);
  }
  const RowList rows = listed.size() == source.row_count() ? RowList(listed.size()) : RowList(std::move(listed));

  std::vector<Feature> features;
  std::vector<SourceColumn> columns;
  for (const u32 feature : numeric) features.push_back(schema_.features[feature]);
  for (const std::span<const u32> some : {numeric, textual}) {
    for (const u32 feature : some) columns.push_back(source.bind(schema_.features[feature].column, Role::kFeature));
  }
  const FeatureReader reader(features);
  const std::size_t first_piece = pieces.size();
  pieces.resize(first_piece + source.piece_count());
  source.scan(rows, [&](const Piece& piece) {
    TextPiece& texts = pieces[first_piece + piece.number];
    for (std::size_t row = 0; row < piece.batch.row_count(); ++row) {
      texts.places.push_back(place_of_file_row[rows[piece.first + row]]);
    }
    std::vector<u32> own_columns;
    for (const SourceColumn& column : columns) own_columns.push_back(piece.column(column));
    reader.read(piece.batch, own_columns, [&](const FeatureValues& read) {
      std::vector<double>& all = numbers_.at(numeric[read.feature]);
      for (const u32 place : read.sparse ? texts.places : std::span<const u32>()) all[place] = read.absent;
      for (std::size_t i = 0; i < read.values.size(); ++i) {
        all[texts.places[read.sparse ? read.rows[i] : i]] = read.values[i];
      }
    });
    for (const u32 column : std::span(own_columns).subspan(numeric.size())) {
      texts.columns.push_back(read_texts(piece.batch, column));
    }
  });
}

void Pool::read(std::span<const u32> features) {
  std::vector<u32> numeric;
  std::vector<u32> textual;
  for (const u32 feature : features) {
    if (cell_type(schema_.features[feature]) == CellType::kText) {
      if (coded_.try_emplace(feature).second) textual.push_back(feature);
    } else if (numbers_.try_emplace(feature, row_count_).second) {
      numeric.push_back(feature);
    }
  }
  if (numeric.empty() && textual.empty()) return;
  std::ranges::sort(numeric);
  std::vector<TextPiece> pieces;
  for (std::size_t set = 0; set < sets_.size(); ++set) scan(set, numeric, textual, pieces);
  parallel_for(textual.size(), [&](std::size_t number) {
    PooledLevels& column = coded_.at(textual[number]);
    column.codes.of_row.resize(row_count_);
    Ranker<std::string_view> ranker;
    std::vector<u32> numbers;
    for (const TextPiece& piece : pieces) {
      if (piece.places.empty()) continue;
      const CodedTexts& texts = piece.columns[number];
      numbers.clear();
      for (const std::string& text : texts.values) numbers.push_back(ranker.add(text));
      for (std::size_t row = 0; row < piece.places.size(); ++row) {
        column.codes.of_row[piece.places[row]] = numbers[texts.codes[row]];
      }
    }
    column.levels = {.feature = textual[number], .texts = ranker.finish<std::string>(column.codes.of_row)};
    column.codes.count = static_cast<u32>(column.levels.count());
  });
}

void Pool::read_codes(std::span<const u32> features) {
  read(features);
  std::vector<u32> fresh;
  for (const u32 feature : features) {
    if (coded_.try_emplace(feature).second) fresh.push_back(feature);
  }
  parallel_for(fresh.size(), [&](std::size_t number) {
    PooledLevels& column = coded_.at(fresh[number]);
    Ranker<double> ranker;
    // Adding 0 leaves one zero of the two.
    for (const double value : numbers(fresh[number])) {
      column.codes.of_row.push_back(std::isnan(value) ? kNone : ranker.add(value + 0.0));
    }
    column.levels = {.feature = fresh[number], .numbers = ranker.finish(column.codes.of_row)};
    column.codes.count = static_cast<u32>(column.levels.count());
  });
}

Codes Pool::codes_at(std::span<const u32> features, std::span<const u32> places) const {
  Codes all;
  for (const u32& feature : features) {
    const Codes& column = coded(feature).codes;
    Codes own{std::vector<u32>(places.size()), column.count};
    std::ranges::transform(places, own.of_row.begin(), [&](u32 place) { return column.of_row[place]; });
    all = &feature == features.data() ? std::move(own) : pair_codes(all, own);
  }
  return all;
}

std::shared_ptr<const Levels> Pool::share(Levels levels) const {
  const std::lock_guard lock(sharing_);
  const auto known = std::ranges::find_if(shared_levels_, [&](const auto& other) { return *other == levels; });
  if (known != shared_levels_.end()) return *known;
  return shared_levels_.emplace_back(std::make_shared<const Levels>(std::move(levels)));
}

const TermMatrix& Pool::terms(u32 feature) {
  const auto [known, is_new] = terms_.try_emplace(feature);
  TermMatrix& matrix = known->second;
  if (!is_new) return matrix;
  read({&feature, 1});
  const PooledLevels& column = coded(feature);
  std::vector<bool> seen(column.codes.count);
  std::size_t text_count = 0;
  std::size_t bytes = 0;
  std::size_t words = 0;
  for (const u32 place : sets_.front().places) {
    const u32 level = column.codes.of_row[place];
    if (seen[level]) continue;
    seen[level] = true;
    ++text_count;
    bytes += column.levels.texts[level].size();
    words += count_words(column.levels.texts[level]);
  }
  matrix.grams = bytes < kLeastBytesForWords * text_count || bytes > kLongestMeanWord * words;

  Ranker<u32> ranker;
  std::vector<u32> hashes;
  matrix.starts = {0};
  for (const std::string& text : column.levels.texts) {
    hashes.clear();
    term_hashes(text, matrix.grams, hashes);
    std::ranges::sort(hashes);
    hashes.erase(std::unique(hashes.begin(), hashes.end()), hashes.end());
    for (const u32 hash : hashes) matrix.terms.push_back(ranker.add(hash));
    matrix.starts.push_back(matrix.terms.size());
  }
  matrix.hashes = ranker.finish(matrix.terms);
  return matrix;
}

}  // namespace trainer
