// From raw scores to predictions, with the same digits on every machine: nothing here calls libm.
#pragma once

#include <span>

#include "engine/base/elementary.h"
#include "shaders/common/portable.h"

namespace trainer {

// The numbers are stored in model files.
enum class Transform : u8 {
  kIdentity = 0,
  kSigmoid = 1,  // 1 / (1 + exp(-slope * raw)), for each score
  kSoftmax = 2,
  kExp = 3,
  kSoftplus = 4,      // log(1 + exp(raw)); imported models only
  kSignedSquare = 5,  // raw * |raw|; imported models only
  kAscending = 6,     // sorts the scores, so that quantiles never cross
};
inline constexpr Transform kLastTransform = Transform::kAscending;

// Turns one row's raw scores into predictions, in place.
void apply_transform(Transform transform, double sigmoid_slope, std::span<double> scores);

}  // namespace trainer
