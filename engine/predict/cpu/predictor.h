// Scores rows quickly on the CPU. The digits are those of Model::raw_scores on every machine.
#pragma once

#include <memory>
#include <span>

#include "engine/model/model.h"

namespace trainer {

// Keeps a reference to the model. Its calls use every thread.
class Predictor {
 public:
  explicit Predictor(const Model& model);
  ~Predictor();

  // Fills scores[row][class], before any init_score and transform.
  void raw_scores(const FeatureRows& rows, std::span<double> scores) const;
  // Fills leaves[row][tree].
  void find_leaves(const FeatureRows& rows, std::span<u32> leaves) const;

 private:
  struct Tables;
  const Model& model_;
  std::unique_ptr<const Tables> tables_;
};

}  // namespace trainer
