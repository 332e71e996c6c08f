// Random binned tables, stored in every way that a layout allows.
#pragma once

#include <initializer_list>
#include <vector>

#include "engine/dataset/dataset.h"
#include "shaders/common/random.h"

namespace trainer::test {

// Unlike <random>'s distributions, these draws are the same with every standard library.
class Dice {
 public:
  explicit Dice(u64 seed) : key_(subkey(seed, 0)) {}

  u64 bits() { return subkey(key_, count_++); }
  u32 below(u32 count) { return static_cast<u32>(bits() % count); }
  u32 between(u32 least, u32 most) { return least + below(most - least + 1); }
  bool one_in(u32 count) { return below(count) == 0; }
  // In [0, 1).
  double fraction() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  template <typename T>
  T pick(std::initializer_list<T> values) {
    return values.begin()[below(static_cast<u32>(values.size()))];
  }

 private:
  u64 key_;
  u64 count_ = 0;
};

// One set per row count. They have the same features and bins, but later sets may have columns of their own.
std::vector<Dataset> random_sets(Dice& dice, u32 feature_count, const std::vector<u32>& row_counts);

}  // namespace trainer::test
