#include "engine/model/transform.h"

#include <algorithm>
#include <cmath>

namespace trainer {
namespace {

void softmax(std::span<double> scores) {
  const double highest = *std::ranges::max_element(scores);
  double total = 0;
  for (double& score : scores) {
    score = score == highest ? 1 : portable_exp(score - highest);
    total += score;
  }
  for (double& score : scores) score /= total;
}

double transform_one(Transform transform, double sigmoid_slope, double raw) {
  switch (transform) {
    case Transform::kSigmoid:
      return 1 / (1 + portable_exp(-sigmoid_slope * raw));
    case Transform::kExp:
      return portable_exp(raw);
    case Transform::kSoftplus:
      return std::max(raw, 0.0) + log_one_plus(portable_exp(-std::abs(raw)));
    case Transform::kSignedSquare:
      return raw * std::abs(raw);
    default:
      return raw;
  }
}

}  // namespace

void apply_transform(Transform transform, double sigmoid_slope, std::span<double> scores) {
  if (transform == Transform::kSoftmax) {
    softmax(scores);
    return;
  }
  if (transform == Transform::kAscending) {
    std::ranges::sort(scores, [](double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); });
    return;
  }
  for (double& score : scores) score = transform_one(transform, sigmoid_slope, score);
}

}  // namespace trainer
