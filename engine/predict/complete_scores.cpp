#include "engine/predict/complete_scores.h"

#include <numeric>

namespace trainer {

void complete_scores(const Model& model, std::span<const double> init_scores, std::span<double> scores,
                     std::span<double> contributions) {
  const std::size_t feature_count = model.schema.features.size();
  // Contributions know nothing of a score's rounding to float32.
  for (std::size_t place = 0; !contributions.empty() && model.sums_in_floats() && place < scores.size(); ++place) {
    double* const first = &contributions[place * (feature_count + 1)];
    first[feature_count] = scores[place] - std::accumulate(first, first + feature_count, 0.0);
  }
  for (std::size_t place = 0; !init_scores.empty() && place < scores.size(); ++place) {
    const double init_score = init_scores[place / model.base_scores.size()];
    scores[place] += init_score;
    if (!contributions.empty()) contributions[place * (feature_count + 1) + feature_count] += init_score;
  }
}

}  // namespace trainer
