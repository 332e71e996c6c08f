// Seeded random search over the [search] ranges. The data is read, binned and uploaded once for all trials.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/config/config.h"
#include "shaders/common/portable.h"

namespace trainer {

enum class TrialEnd : u8 { kComplete, kPruned, kStopped, kRefused };

const char* trial_end_name(TrialEnd end);

struct Trial {
  std::vector<std::string> values;  // by range, as --set takes them
  TrialEnd end = TrialEnd::kComplete;
  double score = 0;  // the watched metric at best_iteration; NaN where undefined
  int iterations = 0;
  int best_iteration = 0;
  double seconds = 0;
};

struct Search {
  std::string metric;
  std::string set;
  std::vector<Trial> trials;
  std::optional<std::size_t> best;  // of the complete trials with a score; the first of equals
  std::string device;
  int signal = 0;  // the one that ended the search early
};

// The values that trial number `trial`, from 0, tries. They depend on nothing else, so more trials extend a search.
std::vector<std::string> draw_values(const SearchOptions& options, u32 trial);

Config trial_config(Config config, const Trial& trial);

Search run_search(const Config& config);

}  // namespace trainer
