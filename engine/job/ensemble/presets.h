// What a job tries. Without a preset that is the one model of its config. A preset tries derived features kind by kind,
// and keeps those that lower the held-out loss; `best` then adds members that are unlike each other.
#pragma once

#include <vector>

#include "engine/job/ensemble/fitter.h"

namespace trainer {

// How much time a preset spends.
struct Effort {
  double learning_rate;  // of hasty candidates
  int patience;          // likewise
  double most_pace;      // a refit takes up to this many smaller steps for each of theirs,
  double refit_rounds;   // as long as it stays within about this many
  std::size_t sum_count;
  double least_gain;  // the share of the loss that pairs must save for triples to be tried
};

// A blend averages out the noise of large steps, so its members can take larger ones.
constexpr Effort effort_of(Preset preset) {
  return preset == Preset::kBest ? Effort{0.2, 15, 4, 900, 32, 0} : Effort{0.15, 20, 3, 600, 16, 0.003};
}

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
