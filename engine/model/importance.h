// How much a model's trees use each feature.
#pragma once

#include <vector>

#include "engine/model/model.h"

namespace trainer {

struct Importance {
  double gain = 0;  // summed over the feature's splits
  u64 split_count = 0;
};

// By feature.
inline std::vector<Importance> feature_importances(const Model& model) {
  std::vector<Importance> importances(model.schema.features.size());
  for (const Tree& tree : model.trees) {
    for (const Node& node : tree.nodes) {
      importances[node.feature].gain += node.gain;
      ++importances[node.feature].split_count;
    }
  }
  return importances;
}

}  // namespace trainer
