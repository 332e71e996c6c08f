// Vector twins of the hottest gradients in shaders/common/objectives, which compilers do not vectorise. Each gives
// the same bits as the function that it names, under every instruction set.
#pragma once

#include <cstddef>
#include <span>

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

// One class's share of some rows.
struct SoftmaxRows {
  const u64* odds;
  const u64* odds_sums;
  const u32* scales;
  const u32* classes;
  u32 own_class;
  u32 hessian_factor;
};

struct ScoreKernels {
  // binary_gradient, where the label is whether labels[row] is `positive`.
  void (*binary)(const ObjectiveRules& rules, const i64* scores, const u8* labels, u32 positive,
                 std::span<GradientPair> pairs);
  // softmax_gradient.
  void (*softmax)(const SoftmaxRows& rows, std::span<GradientPair> pairs);
  // Adds the pair_pull of each of the first places on every place below it, and returns the sum of the gradients'
  // sizes.
  i64 (*pull_pairs)(const RankedRows& rows, std::size_t upper_count, u32 softening);
};

// Those for vector_bytes().
const ScoreKernels& score_kernels();

}  // namespace trainer::cpu
