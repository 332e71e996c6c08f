// What a search found, and its JSON.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/params/job_options.h"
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
  SearchOptions options;
  std::size_t fold_count = 0;  // if not 0, a trial's score and rounds are its means over the folds
  std::string model;           // the file that the best model went to; empty if there is none
  std::string metric;
  std::string set;
  std::vector<Trial> trials;
  std::optional<std::size_t> best;  // of the complete trials with a score; the first of equals
  std::string device;
  std::vector<std::string> warnings;
};

// A trial's value as a table shows it: text loses its quotes.
std::string unquoted_value(const std::string& value);

// The search must have a best trial.
std::string search_json(const Search& search);

}  // namespace trainer
