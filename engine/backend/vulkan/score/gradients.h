// The steps from a block's scores to its gradients.
// Twin: engine/backend/cpu/score/gradients.h
#pragma once

#include <optional>

#include "engine/backend/vulkan/score/order.h"

namespace trainer::vulkan {

// What every block's steps share.
struct RoundTensors {
  compute::Tensor<ObjectiveRules> rules;
  compute::Buffer inputs;                 // RoundInputs
  compute::Tensor<i64> leaf_values;       // [output][ScoringSetup::max_leaves]
  compute::Tensor<i64> factors;           // a shared tree's, as in ProjectionArrays
  compute::Tensor<GradientPair> largest;  // [output], and then that of a shared tree's projection
};

// Adds the round's leaf values to a block's scores.
void add_leaves(Steps& steps, const ScoringPlan& plan, const RoundTensors& round, const ScoredBlock& block);

// Keeps references to its arguments.
class BlockGradients {
 public:
  BlockGradients(const ScoringPlan& plan, const RoundTensors& round, const ScoredBlock& block);

  // `adds`: the leaf values are added first, in the same pass where the objective allows it.
  // `finds_largest`: false if GOSS follows. With shared trees, their projection takes the first output's place.
  void add_gradients(Steps& steps, bool adds, bool finds_largest) const;

  // Cox's two passes, with their arrays by period.
  void add_risks(Steps& steps, const compute::Buffer& risks) const;
  void add_cox_gradients(Steps& steps, const compute::Buffer& hazards, bool finds_largest) const;

  // With shared trees, the first output's gradients.
  [[nodiscard]] const compute::Tensor<GradientPair>& displaced() const { return displaced_; }

  // GOSS, given each row's importance and the Selection that holds the threshold.
  void add_minor_sample(Steps& steps, const compute::Buffer& importances, const compute::Buffer& threshold) const;

 private:
  void prepare_queries();
  [[nodiscard]] GradientParams params(Steps& steps, bool finds_largest) const;
  [[nodiscard]] GradientParams query_params(Steps& steps, bool finds_largest) const;
  [[nodiscard]] u64 projection_arrays(Steps& steps) const;
  void add_lists(Steps& steps, bool finds_largest) const;
  void add_pairs(Steps& steps, bool finds_largest) const;

  const ScoringPlan& plan_;
  const ScoringSetup& setup_;
  const RoundTensors& round_;
  const ScoredBlock& block_;
  u32 bags_;
  compute::Tensor<u32> weights_;
  compute::Tensor<GradientPair> displaced_;

  // The rest is for ranking.
  std::optional<BlockOrder> order_;
  compute::Buffer query_sums_;
  compute::Tensor<QueryArrays> query_arrays_;
  compute::Access query_access_;  // the arrays that it names
};

}  // namespace trainer::vulkan
