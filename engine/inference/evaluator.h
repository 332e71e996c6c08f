// Runs a model on rows, on the CPU or on a Vulkan device.
#pragma once

#include <memory>
#include <span>

#include "engine/model/model.h"

namespace trainer {

// Keeps a reference to the model. The arrays are those of Predictor and Explainer.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  virtual void raw_scores(const FeatureRows& rows, std::span<double> scores) = 0;
  virtual void find_leaves(const FeatureRows& rows, std::span<u32> leaves) = 0;
  virtual void explain(const FeatureRows& rows, std::span<double> contributions) = 0;
};

std::unique_ptr<Evaluator> make_cpu_evaluator(const Model& model);

}  // namespace trainer
