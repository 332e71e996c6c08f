// Exact TreeSHAP on the CPU: how far each feature moves a row's raw score from the mean one.
#pragma once

#include <cstddef>
#include <span>

#include "engine/predict/cpu/conditions.h"
#include "engine/predict/shap_paths.h"

namespace trainer {

// Values in one row's explanation: for each class, one for each feature and then the bias.
inline std::size_t contribution_count(const Model& model) {
  return model.output_count * (model.schema.features.size() + 1);
}

// Keeps a reference to the model. Uses every thread, and gives the same digits on every machine.
class Explainer {
 public:
  explicit Explainer(const Model& model) : model_(model), conditions_(model), paths_(model) {}

  // Fills contributions[row][class][feature, then bias].
  void explain(const FeatureRows& rows, std::span<double> contributions) const;

 private:
  class Worker;
  const Model& model_;
  Conditions conditions_;
  ShapPaths paths_;
};

}  // namespace trainer
