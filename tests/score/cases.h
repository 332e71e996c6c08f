// Seeded random inputs for a Scorer, and a record of all that it makes of them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/objective/scorer.h"

namespace trainer::test {

struct ScoreCase {
  // Takes every metric that can judge the objective.
  explicit ScoreCase(const std::string& objective);

  TrainParams params;
  u64 seed = 1;
  std::vector<std::size_t> row_counts = {2500, 1100};  // by set
  u32 class_count = 3;                                 // if the objective is multiclass
  u32 longest_query = 60;                              // if it ranks
  u32 label_count = 1;                                 // with more, the training set is not judged
  bool weighted = false;
  bool init_scores = false;
  double leaf_size = 0.5;  // leaf values lie within this, in raw scores
  u32 round_count = 3;
};

// Rows take 256 bytes of bins, so that a small limit on allocations divides a set into blocks.
struct ScoreProblem {
  explicit ScoreProblem(const ScoreCase& from);

  ScoreCase input;
  std::vector<Dataset> sets;
  ScoringPlan plan;
};

struct ScoredRound {
  std::vector<GradientPair> gradients;   // as from Scorer::read_gradients, before the round's trees
  std::vector<std::vector<u16>> leaves;  // [set][tree][row]
  LeafValues percentiles;
  std::vector<i64> sums;  // of shared trees' outputs, or linear leaves' boxes and products
  LeafValues values;
  std::vector<std::vector<i64>> scores;      // [set], after the trees
  std::vector<std::vector<double>> metrics;  // likewise
};

// Stands in for the Grower: takes one set's leaf numbers [tree][row].
using NoteLeaves = std::function<void(std::size_t set, const std::vector<u16>& leaves)>;

// Runs rounds of random trees. Few leaves make many tied scores.
std::vector<ScoredRound> play(const ScoreProblem& problem, Scorer& scorer, const NoteLeaves& note_leaves);
std::vector<ScoredRound> play_on_cpu(const ScoreProblem& problem);

// Describes the first value that differs; empty if none does.
std::string first_difference(const std::vector<ScoredRound>& expected, const std::vector<ScoredRound>& found);

}  // namespace trainer::test
