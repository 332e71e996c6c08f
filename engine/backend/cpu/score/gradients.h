// The steps from scores to gradients, each over a range of training rows small enough to stay in the cache.
// Twins: shaders/score/{gradients,softmax,pairs,lists,risks,cox_gradients,goss}.comp
#pragma once

#include <span>

#include "engine/objective/scoring_setup.h"

namespace trainer::cpu {

struct RowRange {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
};

struct GradientPass {
  const ScoringSetup& setup;
  u32 round;
  u32 output_count;
  std::span<const i64> scores;        // [output][row]
  std::span<GradientPair> gradients;  // [output][row]

  [[nodiscard]] const SetSetup& train() const { return setup.sets.front(); }
  [[nodiscard]] std::size_t label_at(u32 output, std::size_t row) const {
    return setup.by_label ? at(output, row) : row;
  }
  [[nodiscard]] std::size_t at(u32 output, std::size_t row) const { return output * train().data.row_count + row; }
};

void add_leaves(std::span<i64> scores, const u16* leaves, const i64* leaf_values);

// These write gradients without weights. pair_gradients and list_gradients take the rows of one query.
void pointwise_gradients(const GradientPass& pass, RowRange rows);
void softmax_gradients(const GradientPass& pass, RowRange rows);
void pair_gradients(const GradientPass& pass, RowRange rows);
void list_gradients(const GradientPass& pass, RowRange rows);
void cox_gradients(const GradientPass& pass, RowRange rows, const Real* risks, const Real* hazards);

// Writes the rows' relative `risks` [row], and adds them, weighted, to `sums` [period][limb].
void sum_risks(const GradientPass& pass, RowRange rows, Real* risks, u64* sums);

void weigh_and_bag(const GradientPass& pass, RowRange rows);

// `importances` is by row of the whole set.
void find_importances(const GradientPass& pass, RowRange rows, std::span<u32> importances);
void sample_minor_rows(const GradientPass& pass, RowRange rows, std::span<const u32> importances, u32 threshold);

// Moves the first output's pairs to `displaced` [row], puts the projection in their place, and widens `largest` to
// cover it.
void project_gradients(const GradientPass& pass, RowRange rows, std::span<const u32> factors,
                       std::span<GradientPair> displaced, GradientPair& largest);

// Widens largest[output] to cover the rows.
void find_largest(const GradientPass& pass, RowRange rows, std::span<GradientPair> largest);

}  // namespace trainer::cpu
