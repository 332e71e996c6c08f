#include "engine/backend/vulkan/score/scored_block.h"

#include <algorithm>

namespace trainer::vulkan {
namespace {

BlockQueries queries_of(const compute::Device& device, std::span<const u32> set_starts, const DeviceRows& block) {
  const auto first = std::ranges::upper_bound(set_starts, block.first) - 1;
  const auto last = std::ranges::lower_bound(set_starts, block.first + block.row_count);
  std::vector<u32> starts(first, last + 1);
  for (u32& start : starts) start -= block.first;

  BlockQueries queries;
  queries.first = static_cast<u32>(first - set_starts.begin());
  queries.count = static_cast<u32>(last - first);
  for (u32 query = 0; query < queries.count; ++query) {
    const u32 length = starts[query + 1] - starts[query];
    queries.longest = std::max(queries.longest, length);
    queries.pair_count += wide_product(length, length);
  }
  queries.starts = compute::upload(device, starts, "queries", compute::Placement::kRows);
  queries.of_row = compute::upload(device, queries_of_rows(starts), "queries", compute::Placement::kRows);
  return queries;
}

// Doubles the filled part with each copy, so that few bytes cross the bus.
void fill_scores(const compute::Tensor<i64>& scores, i64 score) {
  constexpr std::size_t kSeedRows = 1 << 16;
  scores.write(std::vector(std::min(scores.size(), kSeedRows), score));
  for (std::size_t done = kSeedRows; done < scores.size(); done *= 2) {
    const std::size_t count = std::min(done, scores.size() - done);
    scores.slice(done, count).copy_from(scores.prefix(count));
  }
}

compute::Buffer upload_labels(const ScoredBlock& block, const SetSetup& set) {
  return set.labels.empty() ? compute::Buffer(block.upload_rows(set.byte_labels, "labels"))
                            : block.upload_rows(set.labels, "labels");
}

}  // namespace

ScoredBlock::ScoredBlock(const compute::Device& on, const ScoringPlan& plan, const SetSetup& set, const Dataset& own,
                         const DeviceRows& block)
    : device(on),
      rows(block),
      row_count(block.row_count),
      share{.first = own.first_row - set.data.first_row + block.first,
            .count = row_count,
            .whole_count = set.data.row_count},
      scores(upload_rows(set.start_scores, "scores")),
      labels(upload_labels(*this, set)),
      byte_labels(set.labels.empty() ? 1 : 0) {
  if (scores.empty()) {
    scores = {device, share, plan.output_count, "scores"};
    for (std::size_t output = 0; output < plan.output_count; ++output) {
      fill_scores(scores.plane(output), plan.setup->start_scores[output]);
    }
  }
  if (plan.setup->averaged) {
    starts = compute::Tensor<i64>(device, scores.size(), "scores", compute::Placement::kRows);
    starts.copy_from(scores);
  }
  if (!own.group_starts.empty()) queries = queries_of(device, own.group_starts, block);
}

ScoredBlock ScoredBlock::of_label(std::size_t label, const SetSetup& set) const {
  ScoredBlock own = *this;
  own.scores = {scores.plane(label), share};
  if (label > 0) own.labels = upload_labels(*this, set);
  return own;
}

}  // namespace trainer::vulkan
