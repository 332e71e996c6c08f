// Seeded random inputs for a grower, and the check of its results against the oracle's.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/dataset/dataset.h"
#include "engine/grow/shard.h"

namespace trainer::test {

struct GrowCase {
  std::vector<Dataset> sets;            // the first trains
  std::vector<GradientPair> gradients;  // [tree][row]
  std::vector<GradientPair> largest;    // [tree]
  GrowthPlan plan;
  u32 round = 0;
};

// Sizes to draw from. Half of all cases have at least half of the range between the two row counts.
struct CaseLimits {
  u32 min_rows = 1;
  u32 max_rows = 3000;
  u32 max_features = 40;
  u32 max_leaves = 64;
};

GrowCase random_case(u64 seed, const CaseLimits& limits = {});

using LeafNumbers = std::vector<std::vector<u16>>;  // [set][tree][row]

struct Outcome {
  std::vector<GrownTree> trees;
  LeafNumbers grown_leaves;   // after grow(round)
  LeafNumbers placed_leaves;  // after overwriting those, and then place_rows(branches_of(trees))
};

std::vector<BinnedTree> branches_of(const std::vector<GrownTree>& trees);

// What a row of the bag adds to a histogram.
Cell row_cell(GradientPair pair, const TreeRules& rules, u32 row_number);

// Grows one split at a time, sums every histogram from its rows and scores every candidate exactly.
Outcome grow_with_oracle(const GrowCase& input);

// Names the first branch, leaf or row that differs, with both values; empty if none does.
std::string first_difference(const Outcome& expected, const Outcome& actual);

// Leads a shard that holds all of the case's rows through the oracle's splits, and names the first histogram, leaf
// or row that is wrong. `take_leaves` reads the backend's leaf numbers and overwrites them.
std::string first_shard_difference(const GrowCase& input, const Outcome& expected, Shard& shard,
                                   const std::function<LeafNumbers()>& take_leaves);

// `wanted`, or a twelfth of it where TRAINER_FEW_CASES is set, as it is for the much slower sanitizer build.
u32 case_count(u32 wanted);

using Runner = std::function<Outcome(const GrowCase&)>;

// The first difference from the oracle over seeds [first_seed, first_seed + count), with its seed; or empty.
std::string first_failure(const Runner& run, u64 first_seed, u32 count, const CaseLimits& limits = {});

}  // namespace trainer::test
