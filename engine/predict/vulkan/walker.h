// Scores rows on a device, with the digits of Model::raw_scores.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/predict/vulkan/coder.h"

namespace trainer::vulkan {

// Keeps references to the model and the coder. Its calls are Predictor's.
class Walker {
 public:
  Walker(const compute::Device& device, const Model& model, const Coder& coder);

  void raw_scores(const FeatureRows& rows, std::span<double> scores) const;
  void find_leaves(const FeatureRows& rows, std::span<u32> leaves) const;

 private:
  void walk(compute::Kernel kernel, const CodedChunk& chunk, const compute::Buffer& results) const;

  compute::Device device_;
  const Model& model_;
  const Coder& coder_;
  // Set if every leaf value is a multiple of it and no sum is rounded, as after ordinary training. Slots then hold
  // integers, which add several times faster.
  std::optional<double> unit_;
  u32 child_bits_ = 0;
  std::vector<u32> stage_ends_;  // rounds; each stage is one submission
  compute::Buffer slots_;
  compute::Buffer roots_;
  compute::Buffer leaf_numbers_;
  compute::Kernel adding_kernel_ = nullptr;
};

}  // namespace trainer::vulkan
