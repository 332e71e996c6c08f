// What a job with a preset, bags, a refit or derived features tried and chose.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine/params/train_params.h"

namespace trainer {

struct ChoiceTrial {
  std::string name;
  double value = 0;   // of the metric on the held-out rows
  double weight = 0;  // 0 if it was turned down
};

struct ChosenMember {
  std::string name;
  double weight = 0;
  int round_count = 0;
  double learning_rate = 0;
  int leaf_count = 0;
};

struct Choices {
  Preset preset = Preset::kOff;
  std::size_t fold_count = 0;  // 0 if a validation set judged
  std::string metric;
  std::vector<ChoiceTrial> trials;
  std::vector<ChosenMember> members;
  double sharpness = 1;               // the factor on their weighted raw scores
  std::vector<std::string> features;  // the derived ones that the model has
  bool refitted = false;
  std::size_t refit_row_count = 0;
  std::vector<std::string> before_refit;  // the sets whose figures are those of the model before it
};

// A few lines for people.
std::vector<std::string> describe_choices(const Choices& choices);
// Says which figures are not the saved model's; empty if all are.
std::string refit_note(const Choices& choices);

}  // namespace trainer
