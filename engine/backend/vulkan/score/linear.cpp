#include "engine/backend/vulkan/score/linear.h"

#include <algorithm>
#include <functional>

namespace trainer::vulkan {
namespace {

constexpr const char* kLinear = "linear leaves";

template <typename T>
compute::Tensor<T> plane_of(const compute::Tensor<T>& all, u32 output, u32 output_count) {
  return all.slice(all.size() / output_count * output, all.size() / output_count);
}

}  // namespace

LinearLeaves::LinearLeaves(const ScoringPlan& plan, const std::vector<ScoredSet>& sets)
    : plan_(plan),
      setup_(*plan.linear),
      sets_(sets),
      device_(sets.front().front().device),
      codes_(sets.size()),
      terms_(device_, leaf_count() * setup_.width, kLinear),
      boxes_(device_, leaf_count() * box_words(setup_.width), kLinear),
      values_(device_, leaf_count() * value_words(setup_.width), kLinear),
      host_terms_(device_, terms_.size(), kLinear, compute::Placement::kHostWrites),
      host_boxes_(device_, boxes_.size(), kLinear, compute::Placement::kHostReads),
      host_products_(device_, leaf_count() * setup_.sums_per_leaf(), kLinear, compute::Placement::kHostReads),
      host_values_(device_, values_.size(), kLinear, compute::Placement::kHostWrites) {
  const compute::Tensor<i64> products(device_, host_products_.size(), kLinear);
  for (std::size_t set = 0; set < sets.size(); ++set) {
    for (const ScoredBlock& block : sets[set]) {
      BlockCodes& own = codes_[set].emplace_back();
      std::vector<u64> addresses;
      for (const std::vector<i32>& column : setup_.codes[set])
        addresses.push_back(own.columns.emplace_back(block.upload_rows(column, kLinear)).address());
      own.addresses = compute::upload(device_, addresses, kLinear);
    }
  }
  Steps steps(device_);
  steps.copy(kLinear, host_terms_, terms_);
  steps.clear(kLinear, boxes_);
  steps.clear(kLinear, products);
  add_boxes(steps);
  steps.copy(kLinear, boxes_, host_boxes_);
  if (plan.team->size() > 1) {
    steps.on_host([this] { join_boxes(setup_.width, host_boxes_.host(), *plan_.team); });
    steps.copy(kLinear, host_boxes_, boxes_);
  }
  add_products(steps, products);
  steps.copy(kLinear, products, host_products_);
  summing_ = steps.sequence();
}

LinearParams LinearLeaves::params(Steps& steps, std::size_t set, std::size_t block, u32 output) const {
  const ScoredBlock& rows = sets_[set][block];
  steps.uses({.more_work_bytes = u64{rows.row_count} * setup_.width * sizeof(i32)});
  LinearParams own{};
  own.codes = steps.reads(codes_[set][block].addresses);
  own.leaves = steps.reads(plane_of(rows.rows.leaves, output, plan_.output_count));
  own.row_count = rows.row_count;
  own.width = setup_.width;
  own.max_leaves = plan_.setup->max_leaves;
  return own;
}

void LinearLeaves::add_boxes(Steps& steps) const {
  // Each workgroup ends by visiting every box, so there are no more of them than keep a large GPU busy.
  constexpr u32 kWantedGroups = 1024;
  for (std::size_t block = 0; block < sets_.front().size(); ++block) {
    for (u32 output = 0; output < plan_.output_count; ++output) {
      LinearParams own = params(steps, 0, block, output);
      own.terms = steps.reads(plane_of(terms_, output, plan_.output_count));
      own.gradients = steps.reads(plane_of(sets_.front()[block].rows.gradients, output, plan_.output_count));
      own.boxes = steps.writes(plane_of(boxes_, output, plan_.output_count));
      own.workgroup_rows = kScoreThreads * min(groups_for(groups_for(own.row_count), kWantedGroups), 64U);
      steps.dispatch("linear boxes", {"score/linear_boxes"}, own, {groups_for(own.row_count, own.workgroup_rows)});
    }
  }
}

// The two matrices are made and multiplied a run of rows at a time, in the same scratch memory.
void LinearLeaves::add_products(Steps& steps, const compute::Tensor<i64>& products) const {
  const u32 left_width = setup_.width + 2;
  const u32 right_width = setup_.width + 1;
  const u64 scratch_bytes = min(device_.memory().limit_bytes / 64, device_.info().max_allocation_bytes);
  const u32 run_rows = min(static_cast<u32>(std::clamp<u64>(scratch_bytes / (sizeof(i32) * left_width), 1024, 1 << 20)),
                           std::ranges::max(sets_.front(), {}, &ScoredBlock::row_count).row_count);
  const compute::Tensor<i32> left(device_, std::size_t{run_rows} * left_width, kLinear, compute::Placement::kRows);
  const compute::Tensor<i32> right(device_, std::size_t{run_rows} * right_width, kLinear, compute::Placement::kRows);
  for (std::size_t block = 0; block < sets_.front().size(); ++block) {
    const DeviceRows& rows = sets_.front()[block].rows;
    for (u32 output = 0; output < plan_.output_count; ++output) {
      for (u32 first = 0; first < rows.row_count; first += run_rows) {
        const std::size_t count = min(run_rows, rows.row_count - first);
        LinearParams own = params(steps, 0, block, output);
        own.terms = steps.reads(plane_of(terms_, output, plan_.output_count));
        own.gradients = steps.reads(plane_of(rows.gradients, output, plan_.output_count));
        own.boxes = steps.reads(plane_of(boxes_, output, plan_.output_count));
        own.left = steps.writes(left);
        own.right = steps.writes(right);
        own.first_row = first;
        own.row_count = static_cast<u32>(count);
        steps.dispatch("linear factors", {"score/linear_factors"}, own, {groups_for(count)});
        steps.product("linear products",
                      {.left = left.prefix(count * left_width),
                       .right = right.prefix(count * right_width),
                       .left_width = left_width,
                       .right_width = right_width,
                       .groups = plane_of(rows.leaves, output, plan_.output_count).slice(first, count),
                       .sums = plane_of(products, output, plan_.output_count),
                       .lower_only = true});
      }
    }
  }
}

LinearSums LinearLeaves::sum_terms(Lane& lane, std::span<const u32> terms) {
  std::ranges::copy(terms, host_terms_.host().begin());
  summing_.value().submit(lane);
  lane.wait();
  LinearSums result{.boxes = {host_boxes_.host().begin(), host_boxes_.host().end()},
                    .products = {host_products_.host().begin(), host_products_.host().end()}};
  if (plan_.team->size() > 1) result.products = plan_.team->combine(result.products, std::plus<>());
  return result;
}

void LinearLeaves::stage_values(std::span<const i64> values) const {
  std::ranges::copy(values, host_values_.host().begin());
}

void LinearLeaves::add_values(Steps& steps) const {
  steps.copy("add leaves", host_values_, values_);
  for (std::size_t set = 0; set < sets_.size(); ++set) {
    for (std::size_t block = 0; block < sets_[set].size(); ++block) {
      for (u32 output = 0; output < plan_.output_count; ++output) {
        LinearParams own = params(steps, set, block, output);
        own.values = steps.reads(plane_of(values_, output, plan_.output_count));
        own.scores = steps.writes(sets_[set][block].scores.plane(output));
        steps.dispatch("add leaves", {"score/add_linear"}, own, {groups_for(own.row_count)});
      }
    }
  }
}

}  // namespace trainer::vulkan
