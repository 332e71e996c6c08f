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
  double refit_rounds;   // a refit takes smaller steps as long as it stays within about this many
  std::size_t sum_count;
  double least_gain;  // the share of the loss that pairs must save for triples to be tried
};

constexpr Effort effort_of(Preset preset) {
  return preset == Preset::kBest ? Effort{0.1, 30, 1200, 32, 0} : Effort{0.15, 20, 600, 16, 0.003};
}

// The config's parameters and derived features, with those of its preset that it leaves open.
Candidate first_candidate(Fitter& fitter);

// All that were tried, in order.
std::vector<Tryout> try_candidates(Fitter& fitter, Preset preset);

// The first of those with the least loss.
const Tryout& best_fit(std::span<const Tryout> fits);

// Whether the preset chooses at a high learning rate, which its refit then lowers.
bool chooses_in_haste(const Config& config);

}  // namespace trainer
