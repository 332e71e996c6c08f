// All the rows of a job under one numbering, their *places*, with the cells that binning forgets. Columns are read
// again from their tables when they are first needed.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "engine/columns/derivation.h"
#include "engine/dataset/load.h"

namespace trainer {

struct PoolSet {
  NamedSet set;
  SharedArray<u32> places;  // [row]
};

// `rows` must ascend.
PoolSet take_rows(const PoolSet& from, std::span<const u32> rows);

// Numbers for the distinct values of some rows, in the values' order.
struct Codes {
  std::vector<u32> of_row{};
  u32 count = 0;  // no code reaches it
};

// Of the rows' pairs of codes.
Codes pair_codes(const Codes& first, const Codes& second);

struct PooledLevels {
  Codes codes{};  // by place
  Levels levels{};
};

// The distinct terms of each level of a column of text.
struct TermMatrix {
  bool grams = false;
  std::vector<u32> hashes{};          // by term, ascending
  std::vector<std::size_t> starts{};  // [level + 1]
  std::vector<u32> terms{};           // ascending within a level

  [[nodiscard]] std::span<const u32> terms_of(u32 level) const {
    return std::span(terms).subspan(starts[level], starts[level + 1] - starts[level]);
  }
};

class Pool {
 public:
  // `sets` must outlive the pool.
  explicit Pool(const JobSets& sets);

  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] std::size_t row_count() const { return row_count_; }
  // The training table, then the others.
  [[nodiscard]] const std::vector<PoolSet>& sets() const { return sets_; }
  // A binned dataset has none.
  [[nodiscard]] bool has_cells() const { return !sources_.empty(); }
  // As the training table spells it; a fault if it has no such column.
  [[nodiscard]] std::string spelling_of(const std::string& column) const;

  // In one pass, reads those that are new: numeric features as numbers, and the others as codes.
  void read(std::span<const u32> features);
  // The same, and gives the numeric ones codes too. They must not be infinite.
  void read_codes(std::span<const u32> features);
  // By place.
  [[nodiscard]] const std::vector<double>& numbers(u32 feature) const { return numbers_.at(feature); }
  [[nodiscard]] const PooledLevels& coded(u32 feature) const { return coded_.at(feature); }
  // Of the combinations of these features' levels, at `places`.
  [[nodiscard]] Codes codes_at(std::span<const u32> features, std::span<const u32> places) const;
  const TermMatrix& terms(u32 feature);
  // One copy of equal levels, which a model then stores and looks up once. Any thread may call it.
  std::shared_ptr<const Levels> share(Levels levels) const;

 private:
  struct TextPiece;
  void scan(std::size_t set, std::span<const u32> numeric, std::span<const u32> textual,
            std::vector<TextPiece>& pieces);

  const Schema& schema_;
  std::span<const std::shared_ptr<ColumnSource>> sources_;
  std::vector<PoolSet> sets_;
  std::size_t row_count_ = 0;
  std::map<u32, std::vector<double>> numbers_;
  std::map<u32, PooledLevels> coded_;
  std::map<u32, TermMatrix> terms_;
  mutable std::mutex sharing_;
  mutable std::vector<std::shared_ptr<const Levels>> shared_levels_;
};

}  // namespace trainer
