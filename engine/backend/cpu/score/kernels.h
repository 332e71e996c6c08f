// Vector twins of the hottest gradients and losses in shaders/common, which compilers do not vectorise. Each gives
// the same bits as the function that it names, under every instruction set.
#pragma once

#include <cstddef>
#include <span>

#include "shaders/common/losses.h"
#include "shaders/common/objectives/lambdarank.h"

namespace trainer::cpu {

// The arrays of a RankedRows have room for this many entries past the last place.
constexpr std::size_t kRankedPadding = 16;

// One query, by place in its order.
struct RankedRows {
  std::size_t count;
  const u32* gains;
  const u32* discounts;
  const u32* depths;
  i64* gradients;
  i64* hessians;
};

struct SoftmaxRows {
  std::size_t count;
  u32 class_count;
  std::size_t stride;
  const i64* scores;    // [class][stride]
  const i64* best;      // each row's greatest score
  const u32* classes;   // each row's label
  GradientPair* pairs;  // [class][stride]
};

struct ProjectedRows {
  std::size_t count;
  std::span<const u32> factors;  // [output]
  std::size_t stride;
  const GradientPair* pairs;  // [output][stride]
};

// Writes one row's pairs by the functions of multiclass.h.
void softmax_row(const ObjectiveRules& rules, const SoftmaxRows& rows, std::size_t row);

struct ScoreKernels {
  // regression_gradient.
  void (*regression)(const ObjectiveRules& rules, const i64* scores, const i64* labels, std::span<GradientPair> pairs);
  // binary_gradient, where the label is whether labels[row] is `positive`.
  void (*binary)(const ObjectiveRules& rules, const i64* scores, const u8* labels, u32 positive,
                 std::span<GradientPair> pairs);
  // softmax_row, for every row.
  void (*softmax)(const ObjectiveRules& rules, const SoftmaxRows& rows);
  // Adds the pair_pull of each of the first places on every place below it, and returns the sum of the gradients'
  // sizes.
  i64 (*pull_pairs)(const RankedRows& rows, std::size_t upper_count, u32 softening);
  // binary_logloss.
  void (*binary_losses)(const LossRules& rules, const i64* scores, const u8* labels, std::span<ClassLoss> losses);
  // real_of_loss.
  void (*reals_of_losses)(const ClassLoss* losses, std::span<Real> reals);
  // squared_error.
  void (*squared_errors)(const LossRules& rules, const i64* scores, const i64* labels, std::span<Real> losses);
  // Adds each row's class_odds to its sum.
  void (*add_class_odds)(const LossRules& rules, const i64* scores, const i64* best, std::span<i64> sums);
  // relative_risk.
  void (*relative_risks)(const i64* scores, std::span<Real> risks);
  // Adds every output's projected_term and hessian_term to `sums` [row][gradient, hessian].
  void (*project)(const ProjectedRows& rows, i64* sums);
  // widened, by every pair.
  GradientPair (*widened_by)(GradientPair largest, std::span<const GradientPair> pairs);
};

// Those for vector_bytes().
const ScoreKernels& score_kernels();

}  // namespace trainer::cpu
