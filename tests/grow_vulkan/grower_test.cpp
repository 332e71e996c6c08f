#include "engine/backend/vulkan/grow/grower.h"

#include <catch2/catch.hpp>
#include <cstdlib>

#include "tests/compute/require_device.h"
#include "tests/grow/cases.h"
#include "tests/grow_vulkan/device_case.h"

namespace trainer::test {
namespace {

// A device opened under one environment override.
compute::Device open_device(const char* variable = nullptr, const char* value = nullptr) {
  const int index = compute::require_device();
  if (variable != nullptr) setenv(variable, value, 1);
  compute::Device device(index);
  if (variable != nullptr) unsetenv(variable);
  return device;
}

const compute::Device& plain_device() {
  static const compute::Device device = open_device();
  return device;
}

Runner on_device(const compute::Device& device, std::string_view settings = "") {
  vulkan::GpuTuning tuning = vulkan::tuning_for(device.info());
  vulkan::apply_tuning(settings, tuning);
  return [device, tuning](const GrowCase& input) {
    vulkan::Rows rows(device);
    rows.load(input.sets);
    rows.prepare(input.plan.tree_count);
    write_gradients(input, rows);
    vulkan::Traffic traffic;
    const auto grower = vulkan::make_grower(rows, input.plan, tuning, traffic);
    // An earlier round leaves used memory behind, and a least gain by which doubtful nodes are held back.
    grower->grow(input.round + 1);
    Outcome outcome;
    outcome.trees = grower->grow(input.round);
    outcome.grown_leaves = take_leaves(rows, input.plan.tree_count);
    grower->place_rows(branches_of(outcome.trees));
    outcome.placed_leaves = take_leaves(rows, input.plan.tree_count);
    return outcome;
  };
}

constexpr CaseLimits kTall{.min_rows = 70000, .max_rows = 150000, .max_features = 6, .max_leaves = 8};
constexpr CaseLimits kLeafy{.min_rows = 3000, .max_rows = 8000, .max_features = 6, .max_leaves = 2000};

}  // namespace

TEST_CASE("vulkan_grower_equals_the_oracle") { CHECK(first_failure(on_device(plain_device()), 1000, 150) == ""); }

TEST_CASE("vulkan_grower_equals_the_oracle_where_counters_drain_and_nodes_span_workgroups") {
  CHECK(first_failure(on_device(plain_device()), 2000, 4, kTall) == "");
  CHECK(first_failure(on_device(plain_device(), "min_histogram_rows=65536"), 2100, 4, kTall) == "");
}

TEST_CASE("vulkan_grower_equals_the_oracle_with_more_leaves_than_a_wave_holds") {
  CHECK(first_failure(on_device(plain_device()), 3000, 10, kLeafy) == "");
}

TEST_CASE("vulkan_grower_equals_the_oracle_when_memory_is_short") {
  CHECK(first_failure(on_device(plain_device(), "max_slots=4,column_copy=0"), 4000, 25) == "");
  CHECK(first_failure(on_device(plain_device(), "max_slots=9,place_cache=4,min_histogram_rows=50"), 4100, 25) == "");
}

TEST_CASE("vulkan_grower_equals_the_oracle_without_subgroups_and_64_bit_atomics") {
  const compute::Device device = open_device("TRAINER_VULKAN_BASELINE", "1");
  REQUIRE_FALSE(device.info().subgroup_operations);
  CHECK(first_failure(on_device(device, "min_histogram_rows=200"), 5000, 30) == "");
}

TEST_CASE("vulkan_grower_equals_the_oracle_with_the_sizes_of_a_gpu") {
  const Runner runner =
      on_device(plain_device(), "direct_groups=65535,search_threads=64,search_groups=2,small_rows=1000000,stacks=1");
  CHECK(first_failure(runner, 7000, 15) == "");
}

TEST_CASE("vulkan_grower_equals_the_oracle_when_children_are_sifted_from_their_parents") {
  const std::string sifting = "sifted_rows=1000000,small_rows=1000000,";
  CHECK(first_failure(on_device(plain_device(), sifting + "small_histogram_rows=100"), 8000, 40) == "");
  CHECK(first_failure(on_device(plain_device(), sifting + "direct_groups=65535"), 8100, 3, kLeafy) == "");
}

TEST_CASE("vulkan_grower_equals_the_oracle_over_several_row_blocks") {
  const compute::Device device = open_device("TRAINER_MAX_ALLOCATION", "1048576");
  CHECK(first_failure(on_device(device), 6000, 8, kTall) == "");
}

TEST_CASE("runs_side_by_side_share_the_bins_of_a_set_and_no_others") {
  const GrowCase input = random_case(2000, kTall);
  const GrowCase other = random_case(2000, kTall);
  vulkan::Rows first(plain_device());
  vulkan::Rows same = first.sibling();
  vulkan::Rows apart = first.sibling();
  const auto bins_of = [](vulkan::Rows& rows, const GrowCase& own) {
    rows.load(own.sets);
    rows.prepare(1);
    return rows.sets.front().blocks.front().bins.address();
  };
  const u64 address = bins_of(first, input);
  CHECK(bins_of(same, input) == address);
  CHECK(bins_of(apart, other) != address);
}

TEST_CASE("tuning_settings_are_checked") {
  vulkan::GpuTuning tuning;
  vulkan::apply_tuning("place_rows=4,max_slots=7", tuning);
  CHECK(tuning.place_rows == 4);
  CHECK(tuning.max_slots == 7);
  CHECK_THROWS_WITH(vulkan::apply_tuning("place_rows=3", tuning), Catch::Contains("power of two from 1 to 8"));
  CHECK_THROWS_WITH(vulkan::apply_tuning("rows=3", tuning), Catch::Contains("'rows' is not a setting"));
}

}  // namespace trainer::test
