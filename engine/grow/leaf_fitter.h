// Gives a grown tree its outputs. The search saw narrow sums; outputs come from the wide ones, in IEEE doubles.
#pragma once

#include <span>
#include <vector>

#include "engine/grow/fitted_tree.h"
#include "engine/grow/growth_plan.h"

namespace trainer {

class LeafFitter {
 public:
  LeafFitter(const TrainParams& params, const ScoringPlan& scoring, const GrowthPlan& growth, const Layout& layout);

  // `percentiles` is empty, or holds the outputs by leaf, in steps, of an objective that refits its leaves.
  // Outputs keep the monotone constraints exactly.
  FittedTree fit(GrownTree grown, std::span<const i64> percentiles, std::size_t output = 0);
  // The leaves of every output in one shared tree. Its gains are one output's equal part.
  Round fit_shared(GrownTree grown, const OutputSums& sums);

 private:
  // A branch or a leaf. Sums are in stored units.
  struct Part {
    double gradient = 0;
    double hessian = 0;
    double l2 = 0;
    double output = 0;
    u32 row_count = 0;
  };
  struct Bounds {
    double lower = 0;
    double upper = 0;
  };

  [[nodiscard]] std::size_t place(i32 child) const { return child < 0 ? branch_count_ + ~child : child; }
  void take_shape(const GrownTree& grown);
  template <typename SumsOf>
  void take_sums(const SumsOf& sums_of, Shifts wide);
  void merge_children(const BinnedTree& branches);
  [[nodiscard]] double newton_step(const Part& part) const;
  [[nodiscard]] double child_output(const Part& child, const Part& parent) const;
  void fit_by_path(const BinnedTree& branches);
  std::vector<FittedLeaf> fit_leaves(const BinnedTree& branches, std::span<const i64> percentiles, std::size_t output);
  [[nodiscard]] std::vector<double> true_gains(const GrownTree& grown) const;

  LeafRules rules_;
  LogLink log_link_;
  i32 gradient_exponent_;
  i32 hessian_exponent_;
  bool refits_;
  std::vector<double> steps_per_output_;  // by output
  std::vector<double> split_l2_;          // by feature
  std::vector<i32> monotone_;             // likewise
  bool depends_on_path_;

  // Of the tree in hand. Branches come first, then leaves.
  std::size_t branch_count_ = 0;
  double hessian_floor_ = 0;
  std::vector<Part> parts_;
  std::vector<Bounds> bounds_;
};

}  // namespace trainer
