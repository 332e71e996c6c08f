#include "engine/backend/vulkan/score/gradients.h"

#include <array>

#include "shaders/common/objectives/rank_xendcg.h"

namespace trainer::vulkan {
namespace {

constexpr const char* kStage = "gradients";

Addition addition(Steps& steps, const ScoringPlan& plan, const RoundTensors& round, const ScoredBlock& block) {
  return {steps.reads(block.rows.leaves), steps.reads(round.leaf_values), plan.setup->max_leaves,
          plan.shares_trees ? block.row_count : 0};
}

}  // namespace

void add_leaves(Steps& steps, const ScoringPlan& plan, const RoundTensors& round, const ScoredBlock& block) {
  const AddParams params{.inputs = steps.reads(round.inputs),
                         .scores = steps.writes(block.scores),
                         .starts = steps.reads(block.starts),
                         .addition = addition(steps, plan, round, block),
                         .row_count = block.row_count,
                         .padding = 0};
  steps.dispatch("add leaves", {"score/add_leaves"}, params, {groups_for(block.row_count), plan.output_count});
}

BlockGradients::BlockGradients(const ScoringPlan& plan, const RoundTensors& round, const ScoredBlock& block)
    : plan_(plan),
      setup_(*plan.setup),
      round_(round),
      block_(block),
      bags_(keeps_all(setup_.sampling.bag(0)) ? 0 : 1),
      weights_(block.upload_rows(setup_.weights, "weights")) {
  if (setup_.shape == Shape::kPairs || setup_.shape == Shape::kLists) prepare_queries();
  if (plan.shares_trees) displaced_ = {block.device, block.row_count, "shared trees", compute::Placement::kRows};
}

void BlockGradients::prepare_queries() {
  const char* purpose = "ranking";
  const compute::Device& device = block_.device;
  const auto read = [&](const compute::Buffer& buffer) { return query_access_.reads.emplace_back(buffer).address(); };
  const auto written = [&](const compute::Buffer& buffer) {
    return query_access_.writes.emplace_back(buffer).address();
  };
  const bool pairs = setup_.shape == Shape::kPairs;
  query_sums_ = {device, block_.queries.count * (pairs ? sizeof(i64) : sizeof(ListSums)), purpose,
                 compute::Placement::kRows};

  QueryArrays arrays{};
  arrays.starts = read(block_.queries.starts);
  arrays.of_row = read(block_.queries.of_row);
  arrays.grades = read(block_.upload_rows(setup_.ranking.grades, purpose));
  arrays.count = block_.queries.count;
  arrays.sums = written(query_sums_);
  if (pairs) {
    order_.emplace(block_, true);
    arrays.keys = read(order_->keys());
    arrays.rows = read(order_->rows());
    arrays.discounts = read(compute::upload(device, setup_.ranking.discounts, purpose));
    for (u64* by_place : {&arrays.gradients, &arrays.hessians}) {
      const compute::Tensor<i64> sums(device, block_.row_count, purpose, compute::Placement::kRows);
      sums.fill(0);
      *by_place = written(sums);
    }
    arrays.truncation = setup_.ranking.truncation;
  }
  query_arrays_ = compute::upload(device, std::array{arrays}, purpose);
}

GradientParams BlockGradients::params(Steps& steps, bool finds_largest) const {
  return {.rules = steps.reads(round_.rules),
          .inputs = steps.reads(round_.inputs),
          .scores = steps.writes(block_.fitted_scores()),
          .labels = steps.reads(block_.labels),
          .weights = steps.reads(weights_),
          .gradients = steps.writes(block_.rows.gradients),
          .largest = finds_largest ? steps.writes(round_.largest) : 0,
          .row_numbers = steps.reads(block_.rows.row_numbers),
          .more = 0,
          .addition = {},
          .row_count = block_.row_count,
          .first_number = block_.rows.first_number,
          .output_count = plan_.output_count,
          .byte_labels = block_.byte_labels,
          .weight_stride = setup_.weight_stride == 0 ? 0 : block_.row_count,
          .stage = 0};
}

GradientParams BlockGradients::query_params(Steps& steps, bool finds_largest) const {
  GradientParams own = params(steps, finds_largest);
  own.more = steps.reads(query_arrays_);
  steps.uses(query_access_);
  return own;
}

u64 BlockGradients::projection_arrays(Steps& steps) const {
  const ProjectionArrays arrays{steps.reads(round_.factors), steps.writes(displaced_)};
  return steps.reads(compute::upload(block_.device, std::array{arrays}, "shared trees"));
}

void BlockGradients::add_pairs(Steps& steps, bool finds_largest) const {
  order_->add_steps(steps, "order queries", block_.fitted_scores());
  const u32 groups = groups_for(block_.row_count);
  const u32 upper_places = min(setup_.ranking.truncation, block_.queries.longest);
  constexpr u64 kPairWorkBytes = 16;
  steps.uses(
      {.more_work_bytes = kPairWorkBytes * min(block_.queries.pair_count, u64{block_.row_count} * upper_places)});
  steps.dispatch("pairs", {"score/pairs"}, query_params(steps, false),
                 {groups, groups_for(upper_places, kUpperPlaces)});
  steps.dispatch(kStage, {"score/pair_scales"}, query_params(steps, false), {groups_for(block_.queries.count)});
  steps.dispatch(kStage, {"score/pair_gradients", {bags_}}, query_params(steps, finds_largest), {groups});
}

void BlockGradients::add_lists(Steps& steps, bool finds_largest) const {
  for (u32 stage = 0; stage < kListStages; ++stage) {
    GradientParams own = query_params(steps, finds_largest);
    own.stage = stage;
    steps.dispatch(kStage, {"score/lists", {bags_}}, own, {groups_for(block_.row_count)});
  }
}

void BlockGradients::add_gradients(Steps& steps, bool adds, bool finds_largest) const {
  const bool shares_pass = !setup_.averaged && query_arrays_.empty();
  steps.clear(kStage, query_sums_);
  if (adds && !shares_pass) add_leaves(steps, plan_, round_, block_);
  if (setup_.shape == Shape::kPairs) return add_pairs(steps, finds_largest);
  if (setup_.shape == Shape::kLists) return add_lists(steps, finds_largest);
  GradientParams own = params(steps, finds_largest);
  if (adds && shares_pass) own.addition = addition(steps, plan_, round_, block_);
  if (setup_.shape == Shape::kSoftmax) {
    const u32 held = plan_.output_count <= kHeldClasses ? plan_.output_count : 1;
    if (plan_.shares_trees) own.more = projection_arrays(steps);
    steps.dispatch(kStage, {"score/softmax", {bags_, held, plan_.shares_trees ? 1U : 0U}}, own,
                   {groups_for(block_.row_count)});
    return;
  }
  steps.dispatch(kStage,
                 {"score/gradients", {bags_, setup_.code, setup_.by_class ? 1U : 0U, setup_.by_label ? 1U : 0U}}, own,
                 {groups_for(block_.row_count, kTileRows), plan_.output_count});
  if (!plan_.shares_trees) return;
  own = params(steps, true);
  own.more = projection_arrays(steps);
  steps.dispatch(kStage, {"score/project"}, own, {groups_for(block_.row_count)});
}

void BlockGradients::add_risks(Steps& steps, const compute::Buffer& risks) const {
  GradientParams own = params(steps, false);
  own.more = steps.writes(risks);
  steps.dispatch(kStage, {"score/risks", {}, block_.device.info().int64_atomics ? "INT64_ATOMICS" : ""}, own,
                 {groups_for(block_.row_count, kRiskRows)});
}

void BlockGradients::add_cox_gradients(Steps& steps, const compute::Buffer& hazards, bool finds_largest) const {
  GradientParams own = params(steps, finds_largest);
  own.more = steps.reads(hazards);
  steps.dispatch(kStage, {"score/cox_gradients", {bags_}}, own, {groups_for(block_.row_count)});
}

void BlockGradients::add_minor_sample(Steps& steps, const compute::Buffer& importances,
                                      const compute::Buffer& threshold) const {
  const GossArrays arrays{steps.reads(importances), steps.reads(threshold), setup_.sampling.goss.amplifier, 0};
  GradientParams own = params(steps, true);
  own.more = steps.reads(compute::upload(block_.device, std::array{arrays}, "sampling"));
  steps.dispatch("sample", {"score/goss"}, own, {groups_for(block_.row_count, kTileRows), plan_.output_count});
}

}  // namespace trainer::vulkan
