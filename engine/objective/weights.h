// The weights of the training rows: the data's, times those that the parameters give to classes.
#pragma once

#include <span>
#include <vector>

#include "engine/objective/scoring_setup.h"

namespace trainer {

// Row weights, or 1 for every row.
class Weights {
 public:
  Weights() = default;
  explicit Weights(SharedArray<double> values) : values_(std::move(values)) {}

  [[nodiscard]] bool uniform() const { return values_.empty(); }
  [[nodiscard]] double operator[](std::size_t row) const { return uniform() ? 1 : values_[row]; }
  [[nodiscard]] std::size_t size() const { return values_.size(); }

 private:
  SharedArray<double> values_;
};

struct ScaledWeights {
  Weights weights;   // the greatest is in [1, 2)
  i32 exponent = 0;  // the given ones are these * 2^exponent
};

ScaledWeights scale_weights(std::span<const double> weights, Team& team = Team::alone());

// The data's weights times class_weight.
ScaledWeights training_weights(const TrainParams& params, const Objective& objective, const ScoringRequest& request);

// Sets setup.weights, with scale_pos_weight or is_unbalance applied, and returns the exponent that they lack.
i32 store_gradient_weights(const TrainParams& params, const ScoringPlan& plan, const Dataset& train,
                           const ScaledWeights& scaled, ScoringSetup& setup);

// Whether setup.weights span so much that narrow sums may lose the light rows.
bool has_uneven_weights(const ScoringSetup& setup, Team& team);

// The sum of the weights of each class's rows.
std::vector<double> class_totals(const Dataset& data, const Weights& weights, std::size_t class_count, Team& team);

}  // namespace trainer
