#include "engine/backend/vulkan/score/metrics.h"

#include <algorithm>

#include "engine/backend/vulkan/score/order.h"

namespace trainer::vulkan {
namespace {

constexpr const char* kPurpose = "metrics";

// The sequence keeps alive the tensors that this makes.
class MetricSteps {
 public:
  MetricSteps(const compute::Device& device, const SetMetrics& setup, const ScoredSet& blocks, u32 output_count)
      : device_(device),
        setup_(setup),
        blocks_(blocks),
        output_count_(output_count),
        steps_(device),
        totals_(device, setup.metrics.size(), kPurpose) {}

  Sequence sequence(const compute::Tensor<Total>& results) && {
    steps_.clear(kPurpose, totals_);
    for (const ScoredBlock& block : blocks_) add_losses(block);
    add_ordered(false);
    add_ordered(true);
    steps_.copy(kPurpose, totals_, results);
    return steps_.sequence();
  }

 private:
  void add_losses(const ScoredBlock& block) {
    const compute::Tensor<u32> weights = block.upload_rows(setup_.weights, "weights");
    for (std::size_t index = 0; index < setup_.metrics.size(); ++index) {
      const MetricSetup& metric = setup_.metrics[index];
      if (metric.is_ordered()) continue;
      const LossParams params{.rules = metric.rules,
                              .scores = steps_.reads(block.scores),
                              .labels = steps_.reads(block.labels),
                              .weights = steps_.reads(weights),
                              .total = steps_.writes(totals_.slice(index, 1)),
                              .row_count = block.row_count,
                              .output_count = output_count_,
                              .byte_labels = block.byte_labels,
                              .padding = 0};
      steps_.dispatch(kPurpose, {"score/losses", {metric.code}}, params, {groups_for(block.row_count, kTileRows)});
    }
  }

  // The metrics of order that are taken within queries, or those that are not.
  void add_ordered(bool by_query) {
    std::vector<BlockOrder> orders;
    for (u32 kind = 0; kind < setup_.marks.size() && !blocks_.empty(); ++kind) {
      const auto is_wanted = [&](const MetricSetup& metric) {
        return metric.is_ordered() && metric.is_by_query() == by_query && metric.marks == kind;
      };
      if (std::ranges::none_of(setup_.metrics, is_wanted)) continue;
      while (orders.size() < blocks_.size()) {
        const ScoredBlock& block = blocks_[orders.size()];
        orders.emplace_back(block, by_query).add_steps(steps_, "order for metrics", block.scores);
      }
      compute::Access arrays;
      std::vector<MarkedOrder> marked;
      for (std::size_t block = 0; block < blocks_.size(); ++block) {
        marked.push_back(add_mark_sums(blocks_[block], orders[block], setup_.marks[kind], arrays));
      }
      const compute::Tensor<MarkedOrder> table = compute::upload(device_, marked, kPurpose);
      for (std::size_t index = 0; index < setup_.metrics.size(); ++index) {
        if (is_wanted(setup_.metrics[index])) add_ties(index, table, arrays);
      }
    }
  }

  // Notes in `arrays` what the result names.
  MarkedOrder add_mark_sums(const ScoredBlock& block, const BlockOrder& order, const std::vector<Mark>& set_marks,
                            compute::Access& arrays) {
    const u32 tile_count = groups_for(block.row_count, kTileRows);
    const compute::Tensor<Mark> marks = block.upload_rows(set_marks, kPurpose);
    const compute::Tensor<u64> hits(device_, block.row_count, kPurpose, compute::Placement::kRows);
    const compute::Tensor<u64> misses(device_, block.row_count, kPurpose, compute::Placement::kRows);
    const compute::Tensor<MarkSums> tile_sums(device_, tile_count, kPurpose);
    arrays.reads.insert(arrays.reads.end(), {order.keys(), hits, misses});
    const MarkedOrder marked{order.keys().address(), hits.address(), misses.address(), block.row_count, 0};
    for (const u32 stage : {0U, 1U}) {
      steps_.uses({.writes = {hits, misses}});
      const MarkParams params{marked, steps_.reads(order.rows()), steps_.reads(marks), steps_.writes(tile_sums), stage,
                              0};
      steps_.dispatch(kPurpose, {"score/sum_marks"}, params, {tile_count});
    }
    return marked;
  }

  void add_ties(std::size_t index, const compute::Tensor<MarkedOrder>& table, const compute::Access& arrays) {
    const MetricSetup& metric = setup_.metrics[index];
    const compute::Tensor<i64> discounts = compute::upload(device_, metric.discounts, kPurpose);
    const compute::Tensor<Real> factors = compute::upload(device_, metric.factors, kPurpose, compute::Placement::kRows);
    for (u32 block = 0; block < blocks_.size(); ++block) {
      const BlockQueries& queries = blocks_[block].queries;
      steps_.uses(arrays);
      const TieParams params{.orders = steps_.reads(table),
                             .total = steps_.writes(totals_.slice(index, 1)),
                             .starts = steps_.reads(queries.starts),
                             .of_row = steps_.reads(queries.of_row),
                             .discounts = steps_.reads(discounts),
                             .factors = factors.empty() ? 0 : steps_.reads(factors.slice(queries.first, queries.count)),
                             .block = block,
                             .block_count = static_cast<u32>(blocks_.size()),
                             .metric = metric.code,
                             .at = metric.at,
                             .shift = metric.rules.shift,
                             .padding = 0};
      steps_.dispatch(kPurpose, {"score/ties"}, params, {groups_for(blocks_[block].row_count, kTileRows)});
    }
  }

  const compute::Device& device_;
  const SetMetrics& setup_;
  const ScoredSet& blocks_;
  u32 output_count_;
  Steps steps_;
  compute::Tensor<Total> totals_;
};

}  // namespace

SetJudge::SetJudge(const compute::Device& device, const ScoringPlan& plan, u32 set, const ScoredSet& blocks)
    : sequence_(device) {
  SetMetrics setup = plan_metrics(plan, set);
  if (setup.metrics.empty()) return;
  totals_ = {device, setup.metrics.size(), kPurpose, compute::Placement::kHostReads};
  sequence_ = MetricSteps(device, setup, blocks, plan.output_count).sequence(totals_);
  metrics_ = std::move(setup.metrics);
}

std::vector<double> SetJudge::values() const {
  std::vector<double> values;
  for (const Total& total : totals_.host()) values.push_back(metrics_[values.size()].value(total));
  return values;
}

}  // namespace trainer::vulkan
