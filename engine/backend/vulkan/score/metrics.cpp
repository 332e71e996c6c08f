#include "engine/backend/vulkan/score/metrics.h"

#include <algorithm>

#include "engine/backend/vulkan/score/order.h"

namespace trainer::vulkan {
namespace {

constexpr const char* kPurpose = "metrics";

// The sequence keeps alive the tensors that this makes.
class MetricSteps {
 public:
  MetricSteps(const compute::Device& device, const SetMetrics& setup, const ScoredSet& blocks, u32 output_count,
              Steps& steps, compute::Tensor<Total> totals)
      : device_(device),
        setup_(setup),
        blocks_(blocks),
        output_count_(output_count),
        steps_(steps),
        totals_(std::move(totals)) {}

  void add() {
    for (const ScoredBlock& block : blocks_) add_losses(block);
    add_ordered(false);
    add_ordered(true);
    for (std::size_t index = 0; index < setup_.metrics.size() && !blocks_.empty(); ++index) {
      if (setup_.metrics[index].code == kMetricCox) add_cox(totals_.slice(index, 1));
    }
  }

 private:
  void add_losses(const ScoredBlock& block) {
    const compute::Tensor<u32> weights = block.upload_rows(setup_.weights, "weights");
    for (std::size_t index = 0; index < setup_.metrics.size(); ++index) {
      const MetricSetup& metric = setup_.metrics[index];
      if (metric.is_ordered() || metric.code == kMetricCox) continue;
      const LossParams params{.rules = metric.rules,
                              .scores = steps_.reads(block.scores),
                              .labels = steps_.reads(block.labels),
                              .weights = steps_.reads(weights),
                              .total = steps_.writes(totals_.slice(index, 1)),
                              .row_count = block.row_count,
                              .output_count = output_count_,
                              .byte_labels = block.byte_labels,
                              .workgroup_rows = output_count_ > 1 ? kScoreThreads : kTileRows};
      steps_.dispatch(kPurpose, {"score/losses", {metric.code}}, params,
                      {groups_for(block.row_count, params.workgroup_rows)});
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
        marked.push_back(
            add_mark_sums(orders[block].rows(), blocks_[block].upload_rows(setup_.marks[kind], kPurpose), arrays));
        marked.back().keys = arrays.reads.emplace_back(orders[block].keys()).address();
      }
      const compute::Tensor<MarkedOrder> table = compute::upload(device_, marked, kPurpose);
      for (std::size_t index = 0; index < setup_.metrics.size(); ++index) {
        if (is_wanted(setup_.metrics[index])) add_ties(index, table, arrays);
      }
    }
  }

  // Notes in `arrays` what the result names. It has no keys.
  MarkedOrder add_mark_sums(const compute::Tensor<u32>& rows, const compute::Tensor<Mark>& marks,
                            compute::Access& arrays) {
    const auto row_count = static_cast<u32>(rows.size());
    const u32 tile_count = groups_for(row_count, kTileRows);
    const compute::Tensor<u64> hits(device_, row_count, kPurpose, compute::Placement::kRows);
    const compute::Tensor<u64> misses(device_, row_count, kPurpose, compute::Placement::kRows);
    const compute::Tensor<MarkSums> tile_sums(device_, tile_count, kPurpose);
    arrays.reads.insert(arrays.reads.end(), {hits, misses});
    const MarkedOrder marked{0, hits.address(), misses.address(), row_count, 0};
    for (const u32 stage : {0U, 1U}) {
      steps_.uses({.writes = {hits, misses}});
      const MarkParams params{marked, steps_.reads(rows), steps_.reads(marks), steps_.writes(tile_sums), stage, 0};
      steps_.dispatch(kPurpose, {"score/sum_marks"}, params, {tile_count});
    }
    return marked;
  }

  // The order of times runs across blocks, so these arrays cover the whole set.
  void add_cox(const compute::Tensor<Total>& total) {
    const RiskOrder& risks = setup_.risks;
    const compute::Tensor<Mark> low(device_, risks.rows.size(), kPurpose, compute::Placement::kRows);
    const compute::Tensor<Mark> high(device_, risks.rows.size(), kPurpose, compute::Placement::kRows);
    CoxLossParams params{};
    const auto dispatch = [&](const compute::Buffer& events, std::size_t count) {
      params.events = steps_.reads(events);
      params.total = steps_.writes(total);
      params.count = static_cast<u32>(count);
      steps_.dispatch(kPurpose, {"score/cox_loss"}, params, {groups_for(count, kTileRows)});
    };
    for (const ScoredBlock& block : blocks_) {
      params.low_marks = steps_.writes(low.slice(block.share.first, block.row_count));
      params.high_marks = steps_.writes(high.slice(block.share.first, block.row_count));
      params.scores = steps_.reads(block.scores);
      params.weights = steps_.reads(block.upload_rows(setup_.weights, "weights"));
      dispatch(block.upload_rows(risks.event_weights, kPurpose), block.row_count);
    }
    const compute::Tensor<u32> rows = compute::upload(device_, risks.rows, kPurpose, compute::Placement::kRows);
    compute::Access sums;
    params.low = add_mark_sums(rows, low, sums);
    params.high = add_mark_sums(rows, high, sums);
    params.stage = 1;
    steps_.uses(sums);
    dispatch(compute::upload(device_, risks.tied_events, kPurpose, compute::Placement::kRows), rows.size());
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
  Steps& steps_;
  compute::Tensor<Total> totals_;
};

}  // namespace

SetJudge::SetJudge(const compute::Device& device, const ScoringPlan& plan, u32 set, const ScoredSet& blocks)
    : sequence_(device) {
  const std::span<const ScoringPlan> plans = plans_by_label(plan);
  const std::size_t count = plan.metrics.size() - std::ranges::count_if(plan.metrics, &Metric::on_host);
  metrics_.resize(plans.size());
  if (count == 0) return;
  totals_ = {device, plans.size() * count, kPurpose, compute::Placement::kHostReads};
  const compute::Tensor<Total> totals(device, totals_.size(), kPurpose);
  Steps steps(device);
  steps.clear(kPurpose, totals);
  for (std::size_t label = 0; label < plans.size(); ++label) {
    SetMetrics setup = plan_metrics(plans[label], set);
    ScoredSet own;
    for (const ScoredBlock& block : blocks)
      own.push_back(plans.size() == 1 ? block : block.of_label(label, plans[label].setup->sets[set]));
    MetricSteps(device, setup, own, plans[label].output_count, steps, totals.slice(label * count, count)).add();
    metrics_[label] = std::move(setup.metrics);
  }
  steps.copy(kPurpose, totals, totals_);
  sequence_ = steps.sequence();
}

std::vector<double> SetJudge::values() const {
  std::vector<std::vector<double>> values;
  std::size_t next = 0;
  for (const std::vector<MetricSetup>& of_label : metrics_) {
    values.emplace_back();
    for (const MetricSetup& metric : of_label) values.back().push_back(metric.value(totals_.host()[next++]));
  }
  return mean_by_metric(values);
}

}  // namespace trainer::vulkan
