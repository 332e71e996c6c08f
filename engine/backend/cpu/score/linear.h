// The scorer's part in linear leaves. A *piece* of rows is ordered by leaf, so that every loop has one leaf's constants
// and vectorises.
// Twin: engine/backend/vulkan/score/linear.h
#pragma once

#include <span>
#include <vector>

#include "engine/backend/cpu/rows.h"
#include "engine/objective/linear_setup.h"
#include "engine/objective/scoring_setup.h"

namespace trainer::cpu {

// Keeps references to its arguments. The calls are those of a Scorer.
class LinearLeaves {
 public:
  LinearLeaves(const ScoringPlan& plan, const Rows& rows) : plan_(plan), setup_(*plan.linear), rows_(rows) {}

  LinearSums sum_terms(std::span<const u32> terms);
  void add_values(std::span<const i64> values, u32 set, std::span<i64> scores) const;

 private:
  // The rows of one leaf in one piece that count, as the words [gradient, hessian, each term's code][row].
  struct Batch {
    u32 leaf = 0;
    u32 term_count = 0;
    u32 row_count = 0;
    u32 first_word = 0;
  };
  struct Piece {
    std::vector<Batch> batches;
    std::vector<u32> words;
  };

  [[nodiscard]] std::size_t piece_rows(u32 set) const;
  void gather(u32 output, std::size_t begin, std::size_t end, std::span<const u32> terms, Piece& piece) const;

  const ScoringPlan& plan_;
  const LinearSetup& setup_;
  const Rows& rows_;
  std::vector<Piece> pieces_;  // of one output
};

}  // namespace trainer::cpu
