#include "engine/grow/leaf_fitter.h"

#include <cmath>
#include <limits>
#include <utility>

#include "engine/objective/numbers.h"

namespace trainer {
namespace {

constexpr double kLargest = std::numeric_limits<double>::max();

double kept_finite(double value) { return std::clamp(value, -kLargest, kLargest); }

// Far from a leaf's best step, Newton's is much too long or much too short. It is cut to the best step, and raised to
// within kSlack of the step that would be best if both sides had one more event, which few events keep short.
// `event` is LogLink::event over the leaf's hessian.
double step_under_log_link(const LogLink& link, double newton, double event) {
  constexpr double kSlack = 0.5;
  constexpr double kLeastPart = 0x1p-22;  // below this, stored gradients have lost it
  const double rising = max(1 - link.falling * newton, kLeastPart);
  const double falling = kept_finite(max(1 + link.rising * newton, kLeastPart));
  const auto distance = [&](double more) {
    return std::abs(portable_log(kept_finite(falling + more)) - portable_log(rising + more));
  };
  const double cautious = distance(kept_finite(event * (link.rising + link.falling))) - kSlack;
  return std::copysign(max(min(std::abs(newton), distance(0)), cautious), newton);
}

}  // namespace

LeafFitter::LeafFitter(const TrainParams& params, const ScoringPlan& scoring, const GrowthPlan& growth,
                       const Layout& layout)
    : rules_(leaf_rules(params, scoring)),
      log_link_(scoring.log_link),
      gradient_exponent_(scoring.gradient_exponent),
      hessian_exponent_(scoring.hessian_exponent),
      refits_(scoring.refits_leaves),
      depends_on_path_(rules_.path_smooth > 0) {
  for (u32 output = 0; output < scoring.output_count; ++output) {
    steps_per_output_.push_back(
        refits_ ? 1 : power_of_two(gradient_exponent_ - hessian_exponent_ - scoring.steps_of(output).exponent));
  }
  for (std::size_t feature = 0; feature < layout.features.size(); ++feature) {
    const bool by_subset = splits_by_subset(growth.rules, layout.features[feature]);
    split_l2_.push_back(rules_.lambda_l2 + (by_subset ? rules_.cat_l2 : 0));
    monotone_.push_back(growth.features[feature].monotone);
    depends_on_path_ = depends_on_path_ || monotone_.back() != 0;
  }
}

// Row counts and penalties pass down from the root.
void LeafFitter::take_shape(const GrownTree& grown) {
  branch_count_ = grown.branches.size();
  parts_.resize(2 * branch_count_ + 1);
  parts_[0].row_count = count_of(grown.total);
  parts_[0].l2 = rules_.lambda_l2;
  for (std::size_t branch = 0; branch < branch_count_; ++branch) {
    Part& left = parts_[place(grown.branches[branch].left)];
    Part& right = parts_[place(grown.branches[branch].right)];
    left.row_count = count_of(grown.facts[branch].left);
    right.row_count = parts_[branch].row_count - left.row_count;
    left.l2 = right.l2 = split_l2_[grown.branches[branch].feature];
  }
}

template <typename SumsOf>
void LeafFitter::take_sums(const SumsOf& sums_of, Shifts wide) {
  const double gradient_step = power_of_two(-wide.gradient);
  const double hessian_step = power_of_two(-wide.hessian);
  for (std::size_t leaf = 0; leaf <= branch_count_; ++leaf) {
    const LeafSums sums = sums_of(leaf);
    parts_[branch_count_ + leaf].gradient = static_cast<double>(sums.gradient) * gradient_step;
    parts_[branch_count_ + leaf].hessian = static_cast<double>(sums.hessian) * hessian_step;
  }
  // The search checked the minimum on narrow hessians, which are never below one narrow step. Wide ones can be 0.
  hessian_floor_ = max(rules_.min_hessian, hessian_step);
}

double LeafFitter::newton_step(const Part& part) const {
  const double hessian = max(part.hessian, hessian_floor_) + part.l2;
  double step = std::copysign(max(0.0, std::abs(part.gradient) - rules_.lambda_l1) / hessian, -part.gradient);
  if (log_link_.rising != 0) {
    const double unit = power_of_two(gradient_exponent_ - hessian_exponent_);
    const double events = log_link_.event * power_of_two(-hessian_exponent_) / hessian;
    step = step_under_log_link(log_link_, kept_finite(step * unit), events) / unit;
  }
  return std::clamp(step, -rules_.max_output, rules_.max_output);
}

// A branch has no percentile, so the mean of its children's stands in.
void LeafFitter::merge_children(const BinnedTree& branches) {
  for (std::size_t branch = branch_count_; branch-- > 0;) {
    const Part& left = parts_[place(branches[branch].left)];
    const Part& right = parts_[place(branches[branch].right)];
    Part& part = parts_[branch];
    part.gradient = left.gradient + right.gradient;
    part.hessian = left.hessian + right.hessian;
    part.output =
        refits_ ? (left.output * left.row_count + right.output * right.row_count) / part.row_count : newton_step(part);
  }
}

double LeafFitter::child_output(const Part& child, const Part& parent) const {
  if (rules_.path_smooth == 0) return child.output;
  const double own_share = child.row_count / (child.row_count + rules_.path_smooth);
  return child.output * own_share + parent.output * (1 - own_share);
}

// Smooths each output toward its parent's. At a constrained split, the midpoint of the two outputs bounds everything
// below either side, and an output that the wide sums put on the wrong side of it is moved onto it.
void LeafFitter::fit_by_path(const BinnedTree& branches) {
  merge_children(branches);
  bounds_.assign(parts_.size(), {.lower = -kLargest, .upper = kLargest});
  const auto bounded = [](double output, Bounds bounds) { return std::clamp(output, bounds.lower, bounds.upper); };
  for (std::size_t branch = 0; branch < branch_count_; ++branch) {
    const i32 direction = monotone_[branches[branch].feature];
    const std::size_t low = place(direction < 0 ? branches[branch].right : branches[branch].left);
    const std::size_t high = place(direction < 0 ? branches[branch].left : branches[branch].right);
    const double low_output = bounded(child_output(parts_[low], parts_[branch]), bounds_[branch]);
    const double high_output = bounded(child_output(parts_[high], parts_[branch]), bounds_[branch]);
    bounds_[low] = bounds_[high] = bounds_[branch];
    if (direction != 0) {
      bounds_[low].upper = bounds_[high].lower = bounded((low_output + high_output) / 2, bounds_[branch]);
    }
    parts_[low].output = bounded(low_output, bounds_[low]);
    parts_[high].output = bounded(high_output, bounds_[high]);
  }
}

std::vector<FittedLeaf> LeafFitter::fit_leaves(const BinnedTree& branches, std::span<const i64> percentiles,
                                               std::size_t output) {
  const std::span<Part> leaves = std::span(parts_).subspan(branch_count_);
  for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) {
    leaves[leaf].output = refits_ ? static_cast<double>(percentiles[leaf]) : newton_step(leaves[leaf]);
  }
  if (depends_on_path_) fit_by_path(branches);

  std::vector<FittedLeaf> fitted(leaves.size());
  const double hessian_unit = power_of_two(hessian_exponent_);
  for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) {
    fitted[leaf] = {.output = kept_finite(leaves[leaf].output * steps_per_output_[output]),
                    .hessian = kept_finite(leaves[leaf].hessian * hessian_unit),
                    .row_count = leaves[leaf].row_count};
  }
  return fitted;
}

std::vector<double> LeafFitter::true_gains(const GrownTree& grown) const {
  const Shifts narrow = grown.rules.narrow;
  const i32 exponent = 2 * (gradient_exponent_ - narrow.gradient) - (hessian_exponent_ - narrow.hessian);
  std::vector<double> gains(grown.facts.size());
  for (std::size_t branch = 0; branch < gains.size(); ++branch) {
    const Real gain = grown.facts[branch].gain;
    gains[branch] = kept_finite(real_mantissa(gain) * power_of_two(real_exponent(gain) + exponent));
  }
  return gains;
}

FittedTree LeafFitter::fit(GrownTree grown, std::span<const i64> percentiles, std::size_t output) {
  take_shape(grown);
  take_sums([&](std::size_t leaf) { return grown.leaves[leaf]; }, grown.rules.wide);
  FittedTree tree{
      .branches = {}, .gains = true_gains(grown), .leaves = fit_leaves(grown.branches, percentiles, output)};
  tree.branches = std::move(grown.branches);
  return tree;
}

Round LeafFitter::fit_shared(GrownTree grown, const OutputSums& sums) {
  take_shape(grown);
  Round round(sums.wide.size());
  for (std::size_t output = 0; output < round.size(); ++output) {
    const i64* own = &sums.sums[output * (sums.sums.size() / round.size())];
    take_sums([&](std::size_t leaf) { return LeafSums{own[2 * leaf], own[2 * leaf + 1]}; }, sums.wide[output]);
    round[output].leaves = fit_leaves(grown.branches, {}, output);
  }
  round.front().gains = true_gains(grown);
  for (double& gain : round.front().gains) gain /= static_cast<double>(round.size());
  round.front().branches = std::move(grown.branches);
  return round;
}

}  // namespace trainer
