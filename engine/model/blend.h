// A weighted sum of models' raw scores, as one model: their trees one after another, with scaled leaves.
#pragma once

#include <span>

#include "engine/model/model.h"

namespace trainer {

struct BlendPart {
  const Model* model = nullptr;
  double weight = 1;
};

// The models must agree in all but their trees, their base scores, and the derived features after the first
// `common_count`. Of those the result has the ones that some tree uses, each once and under a name of its own.
Model blend_models(std::span<const BlendPart> parts, std::size_t common_count);

}  // namespace trainer
