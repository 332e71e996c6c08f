#include "engine/backend/vulkan/score/order.h"

#include <bit>
#include <cmath>

namespace trainer::vulkan {
namespace {

constexpr u32 kDigitCount = 1U << kSortBits;
constexpr u32 kScorePasses = (kOrderKeyBits + kSortBits - 1) / kSortBits;
// Counting costs each row its query's length. The limit on the longest keeps within lavapipe's 65,535 loop turns.
constexpr u64 kMeanCountedRows = 1024;
constexpr u32 kMostCountedRows = 16384;

}  // namespace

BlockOrder::BlockOrder(const ScoredBlock& block, bool by_query)
    : block_(block),
      counts_(by_query && block.queries.longest <= kMostCountedRows &&
              block.queries.pair_count <= kMeanCountedRows * block.row_count),
      query_passes_(by_query ? groups_for(std::bit_width(block.queries.count - 1), kSortBits) : 0),
      segment_count_(groups_for(block.row_count, kSegmentRows)),
      band_segments_(static_cast<u32>(std::sqrt(2.0 * segment_count_))),
      band_count_(groups_for(segment_count_, band_segments_)) {
  const char* purpose = "ordering rows";
  for (u32 side = 0; side < (counts_ ? 1 : 2); ++side) {
    keys_.at(side) = {block.device, block.row_count, purpose, compute::Placement::kRows};
    rows_.at(side) = {block.device, block.row_count, purpose, compute::Placement::kRows};
  }
  if (counts_) return;
  segment_counts_ = {block.device, std::size_t{segment_count_} * kDigitCount, purpose, compute::Placement::kRows};
  band_counts_ = {block.device, std::size_t{kScorePasses + query_passes_} * band_count_ * kDigitCount, purpose};
}

void BlockOrder::add_keys(Steps& steps, const char* name, const char* shader, const compute::Tensor<i64>& scores,
                          u32 side, bool has_rows) const {
  const OrderParams params{.scores = steps.reads(scores),
                           .starts = steps.reads(block_.queries.starts),
                           .of_row = steps.reads(block_.queries.of_row),
                           .keys = steps.writes(keys_.at(side)),
                           .rows = steps.writes(rows_.at(side)),
                           .row_count = block_.row_count,
                           .has_rows = has_rows ? 1U : 0U};
  steps.dispatch(name, {shader}, params, {groups_for(block_.row_count)});
}

void BlockOrder::add_pass(Steps& steps, const char* name, u32 pass, u32 side, u32 shift) const {
  const std::size_t counter_count = std::size_t{band_count_} * kDigitCount;
  for (const char* shader : {"score/sort_count", "score/sort_move"}) {
    const SortParams params{.keys = steps.reads(keys_.at(side)),
                            .rows = steps.reads(rows_.at(side)),
                            .sorted_keys = steps.writes(keys_.at(1 - side)),
                            .sorted_rows = steps.writes(rows_.at(1 - side)),
                            .segment_counts = steps.writes(segment_counts_),
                            .band_counts = steps.writes(band_counts_.slice(pass * counter_count, counter_count)),
                            .row_count = block_.row_count,
                            .shift = shift,
                            .band_segments = band_segments_,
                            .band_count = band_count_};
    steps.dispatch(name, {shader}, params, {segment_count_});
  }
}

void BlockOrder::add_steps(Steps& steps, const char* name, const compute::Tensor<i64>& scores) const {
  if (counts_) return add_keys(steps, name, "score/order_queries", scores, 0, false);
  // The last pass ends on side 0.
  const u32 pass_count = kScorePasses + query_passes_;
  steps.clear(name, band_counts_);
  add_keys(steps, name, "score/order_keys", scores, pass_count % 2, false);
  for (u32 pass = 0; pass < pass_count; ++pass) {
    const u32 side = (pass_count - pass) % 2;
    if (pass == kScorePasses) add_keys(steps, name, "score/order_keys", {}, side, true);
    add_pass(steps, name, pass, side, pass % kScorePasses * kSortBits);
  }
  if (query_passes_ != 0) add_keys(steps, name, "score/order_keys", scores, 0, true);
}

}  // namespace trainer::vulkan
