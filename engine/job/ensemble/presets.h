// What a job tries. Without a preset that is the one model of its config. A preset tries derived features kind by kind,
// and keeps those that lower the held-out loss; `best` then adds members that are unlike each other.
#pragma once

#include <vector>

#include "engine/job/ensemble/fitter.h"

namespace trainer {

// Above this a tree overshoots by more than later ones repair.
inline constexpr double kHighestPresetRate = 0.3;

// The config's parameters and derived features, with those of its preset that it leaves open.
Candidate first_candidate(Fitter& fitter);

// All that were tried, in order.
std::vector<Tryout> try_candidates(Fitter& fitter, Preset preset);

// The first of those with the least loss.
const Tryout& best_fit(std::span<const Tryout> fits);

// One run that takes about as long as the preset's stages do one after another, for the choice of a device.
TrainParams typical_run(const Config& config);

// Whether the preset chooses at a high learning rate, which its refit then lowers.
bool chooses_in_haste(const Config& config);

}  // namespace trainer
