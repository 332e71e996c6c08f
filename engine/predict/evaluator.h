// Runs a model on rows, on the CPU or on a Vulkan device.
#pragma once

#include <memory>
#include <span>

#include "engine/compute/device.h"
#include "engine/model/model.h"

namespace trainer {

// Keeps a reference to the model. The arrays are those of Predictor and Explainer. Scores and leaves are the same on
// every device.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  // Whether it takes FeatureRows::columns.
  [[nodiscard]] virtual bool takes_columns() const { return false; }

  virtual void raw_scores(const FeatureRows& rows, std::span<double> scores) = 0;
  virtual void find_leaves(const FeatureRows& rows, std::span<u32> leaves) = 0;
  // The first call prepares the model's paths, even without rows.
  virtual void explain(const FeatureRows& rows, std::span<double> contributions) = 0;
};

std::unique_ptr<Evaluator> make_cpu_evaluator(const Model& model);
std::unique_ptr<Evaluator> make_vulkan_evaluator(const compute::Device& device, const Model& model);

}  // namespace trainer
