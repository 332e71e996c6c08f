// What each round's outputs are multiplied by: the learning rate, 1 in a random forest, or under DART a weight that
// shrinks whenever the round is dropped. Weights follow from the parameters alone, so nothing needs to store them.
#pragma once

#include <span>
#include <vector>

#include "engine/params/train_params.h"
#include "shaders/common/portable.h"

namespace trainer {

// The rounds that DART leaves out while it grows the round after `weights`; none for other kinds of boosting.
std::vector<u32> dropped_rounds(const TrainParams& params, std::span<const double> weights);

// Appends the next round's weight and shrinks those of `dropped`.
void add_round_weight(const TrainParams& params, std::span<const u32> dropped, std::vector<double>& weights);

// The weights as they stand after `round_count` rounds.
std::vector<double> round_weights(const TrainParams& params, u32 round_count);

}  // namespace trainer
