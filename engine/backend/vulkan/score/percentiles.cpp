#include "engine/backend/vulkan/score/percentiles.h"

namespace trainer::vulkan {

Percentiles::Percentiles(const ScoringPlan& plan, const ScoredSet& blocks, Of keys)
    : plan_(plan),
      blocks_(blocks),
      by_leaf_(keys == Of::kResidualsByLeaf),
      name_(by_leaf_ ? "percentiles" : "sample"),
      group_count_(by_leaf_ ? plan.setup->max_leaves : 1),
      digit_bits_(selection_digit_bits(group_count_)),
      selections_(blocks.front().device, group_count_, "percentiles"),
      counts_(blocks.front().device, std::size_t{group_count_} << digit_bits_, "percentiles") {
  for (const ScoredBlock& block : blocks) {
    keys_.emplace_back(block.device, block.row_count, "percentiles", compute::Placement::kRows);
    weights_.push_back(by_leaf_ ? block.upload_rows(plan.setup->refit_weights, "weights") : compute::Tensor<u32>());
  }
}

void Percentiles::add_keys(Steps& steps, std::size_t block, u32 output) const {
  const ScoredBlock& scored = blocks_[block];
  const std::size_t first = std::size_t{output} * scored.row_count;
  const KeyParams params{
      .gradients = steps.reads(scored.rows.gradients) + first * sizeof(GradientPair),
      .labels = by_leaf_ ? steps.reads(scored.labels) + (plan_.setup->by_label ? first * sizeof(i64) : 0) : 0,
      .scores = steps.reads(scored.fitted_scores()) + first * sizeof(i64),
      .keys = steps.writes(keys_[block]),
      .row_count = scored.row_count,
      .output_count = plan_.output_count};
  steps.dispatch(name_, {"score/select_keys"}, params, {groups_for(scored.row_count)});
}

void Percentiles::add_team_sum(Steps& steps) const {
  const compute::Tensor<u64> on_host(blocks_.front().device, counts_.size(), "percentiles",
                                     compute::Placement::kHostReads);
  steps.copy(name_, counts_, on_host);
  steps.on_host([team = plan_.team, on_host] { team->sum(on_host.host()); });
  steps.copy(name_, on_host, counts_);
}

void Percentiles::add_digit(Steps& steps, u32 shift, u32 output) const {
  const auto params_for = [&](u32 count) {
    SelectParams params{};
    params.selections = steps.writes(selections_);
    params.counts = steps.writes(counts_);
    params.count = count;
    params.shift = shift;
    params.digit_bits = digit_bits_;
    params.share = by_leaf_ ? plan_.setup->refit_shares[output] : plan_.setup->sampling.goss.threshold_share;
    return params;
  };
  steps.clear(name_, counts_);
  for (std::size_t block = 0; block < blocks_.size(); ++block) {
    SelectParams params = params_for(blocks_[block].row_count);
    params.keys = steps.reads(keys_[block]);
    params.groups =
        by_leaf_ ? steps.reads(blocks_[block].rows.leaves) + std::size_t{output} * params.count * sizeof(u16) : 0;
    params.weights = steps.reads(weights_[block]);
    steps.dispatch(name_, {"score/select_count"}, params, {groups_for(params.count, kSelectRows)});
  }
  if (plan_.team->size() > 1) add_team_sum(steps);
  steps.dispatch(name_, {"score/select_digit"}, params_for(group_count_), {groups_for(group_count_)});
}

void Percentiles::add_steps(Steps& steps, u32 output) const {
  steps.clear(name_, selections_);
  for (std::size_t block = 0; block < blocks_.size(); ++block) add_keys(steps, block, output);
  for (u32 found = digit_bits_; found <= 32; found += digit_bits_) add_digit(steps, 32 - found, output);
}

}  // namespace trainer::vulkan
