// One line of a profile.
#pragma once

#include <string>

namespace trainer {

struct StageCost {
  std::string name;
  double seconds = 0;
  double bytes = 0;  // the least that the stage must move
};

}  // namespace trainer
