// Fits the derived features that plans ask for to one choice of training rows, and adds their bins to datasets.
#pragma once

#include <compare>
#include <map>
#include <memory>
#include <vector>

#include "engine/derive/pool.h"

namespace trainer {

// What gives one feature, or one for each target.
struct Derivable {
  enum class Kind : u8 { kStatistics, kWords, kSum, kDifference, kLinear };

  Kind kind = Kind::kStatistics;
  std::vector<u32> inputs{};  // features of the pool's schema

  auto operator<=>(const Derivable&) const = default;
};

struct FeaturePlan {
  std::vector<Derivable> derived{};
  std::vector<u32> unused{};  // plain features that get no split
  u32 draw = 0;               // varies the folds that the training rows' values come from, and nothing in the model
};

struct DerivedColumn {
  Feature feature;
  std::vector<u8> bins;  // by place
  u32 default_bin = 0;
};

using DerivedColumns = std::vector<const DerivedColumn*>;

class Deriver {
 public:
  // Trains on `rows` of `from`. `pool` and `from` must outlive it. Features named in `ignored` are not made.
  Deriver(Pool& pool, const PoolSet& from, std::vector<u32> rows, const BinOptions& options,
          std::vector<std::string> ignored);

  [[nodiscard]] const std::vector<u32>& rows() const { return rows_; }
  // Fits what is new. The columns live as long as the deriver. Once one deriver has had a plan, which reads its cells
  // into the pool, the others may take it side by side.
  DerivedColumns columns(const FeaturePlan& plan);

 private:
  void fit(const std::vector<Derivable>& wanted, u32 draw);

  Pool& pool_;
  const PoolSet& from_;
  std::vector<u32> rows_;
  BinOptions options_;
  std::vector<std::string> ignored_;
  std::map<std::pair<u32, Derivable>, std::vector<DerivedColumn>> fitted_;  // by draw
};

// Gives the sets further features. `unused` ones lose their bins where that saves work.
void add_columns(std::span<PoolSet> sets, const DerivedColumns& columns, std::span<const u32> unused);

// One set after another. Where the first has times, each other one is later than those before it.
PoolSet join_sets(std::span<const PoolSet> sets);

}  // namespace trainer
