// Seeded random search over the [search] ranges. The data is read, binned and uploaded once for all trials.
#pragma once

#include <string>
#include <vector>

#include "engine/config/config.h"
#include "engine/objective/history.h"
#include "engine/report/trials.h"

namespace trainer {

struct TuneOptions {
  u32 fold_count = 0;  // 0: the config's own held-out rows, or five folds if it has none
  bool resume = false;
  ProgressCallback on_round{};  // optional
};

// The values that trial number `trial`, from 0, tries. They depend on nothing else, so more trials extend a search.
std::vector<std::string> draw_values(const SearchOptions& options, u32 trial);

Config trial_config(Config config, const Trial& trial);

// A stop request ends it early, with the trials so far.
Search run_search(const Config& config, const TuneOptions& options = {});

}  // namespace trainer
