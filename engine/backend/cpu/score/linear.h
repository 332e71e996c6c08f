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
  void add_values(std::span<const i64> values, u32 set, std::span<i64> scores);
  // Before the rows' leaves change.
  void settle() { pieces_are_current_ = false; }

  // The rows of one leaf in one piece, as words [column][row]. Those that count toward its equations come first.
  //   | the row's place in the piece | gradient | hessian | each term's code ..
  struct Batch {
    u32 leaf = 0;
    u32 term_count = 0;
    u32 row_count = 0;
    u32 counted = 0;
    u32 first_word = 0;
  };

 private:
  struct Piece {
    std::vector<Batch> batches;  // by leaf
    std::vector<u32> words;
  };
  // One output's features.
  struct Terms {
    std::vector<u32> by_leaf;  // [leaf][width]
    std::vector<u32> places;   // those in by_leaf that hold a feature, in the order of the features

    Terms() = default;
    explicit Terms(std::span<const u32> features);
  };

  [[nodiscard]] std::size_t piece_rows(u32 set) const;
  // `pairs` [row of the set] may be null, and its columns are then left unwritten.
  void gather(u32 set, u32 output, std::size_t number, const Terms& terms, const GradientPair* pairs,
              Piece& piece) const;

  const ScoringPlan& plan_;
  const LinearSetup& setup_;
  const Rows& rows_;
  // Of the last output that was summed. The addition that follows finds its codes here.
  std::vector<Piece> pieces_;
  Terms summed_terms_;
  bool pieces_are_current_ = false;
};

}  // namespace trainer::cpu
