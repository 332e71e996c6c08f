#include "engine/backend/vulkan/score/shared_trees.h"

#include <algorithm>
#include <functional>

namespace trainer::vulkan {
namespace {

constexpr const char* kSharing = "shared trees";

}  // namespace

SharedTrees::SharedTrees(const ScoringPlan& plan, const RoundTensors& round, const ScoredSet& blocks,
                         std::span<const BlockGradients> gradients)
    : plan_(plan),
      host_largest_(blocks.front().device, plan.output_count, kSharing, compute::Placement::kHostReads),
      host_sums_(blocks.front().device, std::size_t{2} * plan.output_count * plan.setup->max_leaves, kSharing,
                 compute::Placement::kHostReads) {
  const compute::Device& device = blocks.front().device;
  const compute::Tensor<i64> sums(device, host_sums_.size(), kSharing);
  const compute::Tensor<GradientPair> largest = round.largest.prefix(plan.output_count);
  Steps steps(device);
  steps.copy(kSharing, largest, host_largest_);
  if (plan.team->size() > 1) {
    steps.on_host([team = plan.team, own = host_largest_] {
      std::ranges::copy(team->combine(std::vector(own.host().begin(), own.host().end()), widened), own.host().begin());
    });
    steps.copy(kSharing, host_largest_, largest);
  }
  steps.clear(kSharing, sums);
  for (std::size_t number = 0; number < blocks.size(); ++number) {
    const ScoredBlock& block = blocks[number];
    const OutputSumParams params{.gradients = steps.reads(block.rows.gradients),
                                 .displaced = steps.reads(gradients[number].displaced()),
                                 .largest = steps.reads(largest),
                                 .leaves = steps.reads(block.rows.leaves),
                                 .sums = steps.writes(sums),
                                 .all_rows = plan.row_count,
                                 .row_count = block.row_count,
                                 .max_leaves = plan.setup->max_leaves};
    steps.dispatch("sum outputs", {"score/sum_outputs"}, params,
                   {groups_for(block.row_count, kOutputSumRows), plan.output_count});
  }
  steps.copy(kSharing, sums, host_sums_);
  summing_ = steps.sequence();
}

OutputSums SharedTrees::sum_outputs(Lane& lane) {
  summing_.value().submit(lane);
  lane.wait();
  OutputSums result{.wide = {}, .sums = {host_sums_.host().begin(), host_sums_.host().end()}};
  for (const GradientPair largest : host_largest_.host()) result.wide.push_back(wide_shifts(largest, plan_.row_count));
  if (plan_.team->size() > 1) result.sums = plan_.team->combine(result.sums, std::plus<>());
  return result;
}

}  // namespace trainer::vulkan
