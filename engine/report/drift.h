// How far each feature's distribution in another set is from that in the training set.
#pragma once

#include <string>
#include <vector>

#include "shaders/common/portable.h"

namespace trainer {

class Team;
struct JobSets;

// About a tenth of the training rows, or one frequent category.
struct DriftBand {
  std::string label;
  double train_share = 0;
  double other_share = 0;
};

struct Drift {
  u32 feature = 0;
  std::string set;
  double index = 0;  // the population stability index: the sum of (q - p) ln(q / p) over the bands
  std::vector<DriftBand> bands;
};

// For every feature and every validation or test set, largest first. Large sets are sampled.
std::vector<Drift> measure_drift(const JobSets& data, Team& team);

}  // namespace trainer
