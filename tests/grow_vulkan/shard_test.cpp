// Both kinds of Vulkan shard against the oracle, node by node.
#include "engine/backend/vulkan/grow/shard.h"

#include <catch2/catch.hpp>

#include "tests/compute/require_device.h"
#include "tests/grow_vulkan/device_case.h"

namespace trainer::test {
namespace {

enum class Room { kAmple, kForSomePages, kForNoPage };

struct ShardCounts {
  u32 streamed_pages = 0;
  u32 kept_pages = 0;
  u32 fine_trees = 0;
};

// Rows are laid out under a limit, which is then lifted so that the histograms of any case fit.
ShardCounts check_shard(Room room, u64 first_seed, u32 count, const CaseLimits& limits,
                        std::string_view settings = "") {
  static const compute::Device device(compute::require_device());
  vulkan::GpuTuning tuning = vulkan::tuning_for(device.info());
  vulkan::apply_tuning(settings, tuning);
  ShardCounts counts;
  for (u64 seed = first_seed; seed < first_seed + case_count(count); ++seed) {
    const GrowCase input = random_case(seed, limits);
    const Dataset& train = input.sets.front();
    vulkan::Rows rows(device);
    rows.load(input.sets);
    const u64 histogram_bytes = 64 * sizeof(Cell) * train.layout->cell_count * input.plan.tree_count;
    const u64 some_bytes = histogram_bytes + train.row_count * (8 * input.plan.tree_count + 14);
    device.configure({.memory_limit_bytes = room == Room::kAmple ? 0 : room == Room::kForNoPage ? 1024 : some_bytes});
    rows.prepare(input.plan.tree_count);
    device.configure({});
    REQUIRE(rows.is_paged == (room != Room::kAmple));
    for (const vulkan::DeviceRows& block : rows.sets.front().blocks) {
      if (!block.page.empty()) ++(block.page.streamed() ? counts.streamed_pages : counts.kept_pages);
    }
    write_gradients(input, rows);
    const Outcome expected = grow_with_oracle(input);
    for (const GrownTree& tree : expected.trees) counts.fine_trees += tree.rules.fine;
    const auto shard =
        (rows.is_paged ? vulkan::make_paged_shard : vulkan::make_resident_shard)(rows, input.plan, tuning);
    // The second time, it meets whatever the first has left behind.
    for (int time = 0; time < 2; ++time) {
      INFO("seed " << seed << ", time " << time);
      REQUIRE(first_shard_difference(input, expected, *shard,
                                     [&] { return take_leaves(rows, input.plan.tree_count); }) == "");
    }
  }
  return counts;
}

TEST_CASE("resident_shard_sums_the_rows_of_the_oracle's_nodes") {
  CHECK(check_shard(Room::kAmple, 8000, 12, {.max_rows = 5000, .max_features = 20, .max_leaves = 10}).fine_trees >=
        case_count(12) / 12);
  check_shard(Room::kAmple, 8100, 2, {.max_rows = 1500, .max_leaves = 20}, "max_slots=4");
}

TEST_CASE("paged_shard_sums_the_rows_of_the_oracle's_nodes") {
  const ShardCounts none =
      check_shard(Room::kForNoPage, 8000, 12, {.max_rows = 5000, .max_features = 20, .max_leaves = 10});
  CHECK(none.kept_pages == 0);
  // One case alone may have no dense column, and no fine sums.
  CHECK(min(none.streamed_pages, none.fine_trees) >= case_count(12) / 12);
  check_shard(Room::kForNoPage, 8100, 2, {.max_rows = 1500, .max_leaves = 20}, "max_slots=4");
  const ShardCounts some = check_shard(Room::kForSomePages, 8200, 3,
                                       {.min_rows = 6000, .max_rows = 9000, .max_features = 24, .max_leaves = 6});
  CHECK(some.streamed_pages + some.kept_pages > case_count(3));
}

}  // namespace
}  // namespace trainer::test
