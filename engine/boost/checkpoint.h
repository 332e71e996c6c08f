// The checkpoint file: versioned and checksummed. docs/training.md gives its layout.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/boost/booster.h"

namespace trainer {

struct Checkpoint {
  std::vector<Parameter> identity;  // the settings and data that made it
  BoostState state;
};

std::string encode_checkpoint(std::span<const Parameter> identity, const BoostState& state);

// Any other file is refused by its first bytes.
std::string read_checkpoint_bytes(const std::string& path);

// Faults are kData and begin with `name`.
Checkpoint decode_checkpoint(std::string_view bytes, const std::string& name);

// A kData fault unless `state` has the curves of `fresh`, a run that has not started, and trees that its features and
// rules allow. Backends trust the trees that they are given. With more outputs than trees a round, those share one.
void check_state_fits(const BoostState& state, const BoostState& fresh, const GrowthPlan& growth, const Layout& layout,
                      const std::string& name, u32 output_count);

}  // namespace trainer
