// The steps and factors that shaders/predict/explain.comp runs.
#pragma once

#include <vector>

#include "engine/predict/shap_paths.h"
#include "engine/predict/vulkan/coder.h"

namespace trainer::vulkan {

struct ShapProgram {
  ShapProgram(const Model& model, const ShapPaths& paths, const Coder& coder);

  std::vector<ShapStep> steps;
  std::vector<double> factors;
  std::vector<u32> slice_starts = {0};  // and then the end of the last
  // By class. Each class has a multiple of kShapLanes slices, some of which may be empty.
  std::vector<u32> slice_counts;
};

}  // namespace trainer::vulkan
