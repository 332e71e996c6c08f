// Exact TreeSHAP on a device, in float64 where it has that and otherwise in float32.
#pragma once

#include <span>
#include <vector>

#include "engine/predict/vulkan/coder.h"

namespace trainer::vulkan {

// Keeps references to the model and the coder. A row's digits depend on the device, but not on the other rows.
class Explainer {
 public:
  Explainer(const compute::Device& device, const Model& model, const Coder& coder);

  // Fills contributions[row][class][feature, then bias].
  void explain(const FeatureRows& rows, std::span<double> contributions) const;

 private:
  // Leaves the credits of these slices in the first lane.
  void run_slices(const CodedChunk& chunk, u32 first_slice, u32 slice_count, const compute::Buffer& credits) const;
  template <typename Real>
  void explain_chunk(const CodedChunk& chunk, std::span<double> contributions) const;

  compute::Device device_;
  const Model& model_;
  const Coder& coder_;
  std::vector<double> biases_;     // by class
  std::vector<u32> slice_counts_;  // likewise
  compute::Buffer steps_;
  compute::Buffer factors_;
  compute::Tensor<u32> slice_starts_;
  compute::Kernel explain_kernel_ = nullptr;
  compute::Kernel merge_kernel_ = nullptr;
};

}  // namespace trainer::vulkan
