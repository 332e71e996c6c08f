// Bin edges, the storage of bins, splits of rows, and the binned file.
#include <catch2/catch.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <vector>

#include "engine/base/block_checksum.h"
#include "engine/base/read_file.h"
#include "engine/columns/bin_finder.h"
#include "engine/dataset/binned/dataset_file.h"
#include "engine/dataset/bins/edges.h"
#include "tests/data/from_arrays.h"
#include "tests/data/support.h"

namespace trainer {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr const char* kFixture = "tests/data/version1.dataset";

std::vector<BinnedFeature> random_features(Dice& dice, const std::vector<u32>& bin_counts, std::size_t row_count) {
  std::vector<BinnedFeature> features;
  for (const u32 bin_count : bin_counts) {
    const std::size_t rarity = std::vector<std::size_t>{1, 30, 200}[features.size() % 3];
    BinnedFeature& feature = features.emplace_back(BinnedFeature{bin_count, false, false, 0, {}});
    for (std::size_t row = 0; row < row_count; ++row) {
      feature.bins.push_back(dice.one_in(rarity) ? static_cast<u32>(dice.below(bin_count)) : bin_count / 2);
    }
  }
  return features;
}

bool holds(const Dataset& data, const std::vector<BinnedFeature>& features, std::size_t row_step = 1) {
  for (u32 feature = 0; feature < features.size(); ++feature) {
    for (std::size_t row = 0; row < data.row_count; ++row) {
      if (data.bin(row, feature) != features[feature].bins[row * row_step]) return false;
    }
  }
  return true;
}

NamedSet labelled(std::vector<double> labels) {
  NamedSet table;
  table.data.row_count = labels.size();
  table.data.labels = SharedArray<double>(std::move(labels));
  return table;
}

DatasetFile parse(std::string bytes, bool reseal) {
  const u64 sum = block_checksum(std::string_view(bytes).substr(0, bytes.size() - sizeof(u64)));
  if (reseal) std::memcpy(&bytes[bytes.size() - sizeof(u64)], &sum, sizeof(sum));
  return parse_dataset_file(SharedArray<char>(std::vector<char>(bytes.begin(), bytes.end())), "test");
}

}  // namespace

TEST_CASE("few_values_get_a_bin_each_and_many_get_equal_bins") {
  const double tiny = std::numeric_limits<double>::denorm_min();
  const std::vector<double> few = {-kInfinity, -1e308, -tiny, 0, tiny, 1, std::nextafter(1.0, 2.0), 1e308, kInfinity};
  const Feature exact = numeric_feature("x", few, {.min_data_in_bin = 1});
  for (u32 bin = 0; bin < few.size(); ++bin) CHECK(exact.bin_of(few[bin]) == bin);

  std::vector<double> many(1000);
  std::iota(many.rbegin(), many.rend(), 1);
  CHECK(numeric_feature("x", many, {.max_bin = 4}).edges == std::vector{250.5, 500.5, 750.5});
}

TEST_CASE("the_fast_sort_and_search_agree_with_the_plain_ones") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    Dice dice(seed);
    std::vector<double> values(1 + dice.below(3000));
    for (double& value : values) {
      value = std::ldexp(static_cast<double>(dice.below(200)) - 99, static_cast<int>(dice.below(40)) - 20) +
              (seed % 2) * 1e9;
    }
    std::vector<double> sorted = values;
    sort_values(sorted);
    CHECK(std::ranges::is_sorted(sorted));

    values.push_back(std::nan(""));
    const int max_bin = 3 + static_cast<int>(dice.below(600));
    const Feature feature = numeric_feature("x", values, {.max_bin = max_bin});
    CHECK(feature.bin_count() <= static_cast<u32>(max_bin));
    values.insert(values.end(), feature.edges.begin(), feature.edges.end());
    values.insert(values.end(), {-kInfinity, kInfinity, -0.0, 1e300, -1e300});
    std::vector<u16> bins(values.size());
    CHECK(BinFinder(feature.edges, feature.missing_bin()).find(values, bins) == 1);
    CHECK(std::ranges::equal(bins, bin_values(feature, values).bins));
  }
}

TEST_CASE("every_storage_gives_back_the_bins_it_was_given") {
  std::size_t bundled = 0;
  std::size_t sparse = 0;
  for (unsigned seed = 0; seed < 24; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    std::vector<u32> bin_counts(1 + dice.below(40));
    for (u32& count : bin_counts) count = std::vector<u32>{1, 2, 3, 40, 255, 256, 257, 700}[dice.below(8)];
    const std::vector<BinnedFeature> features = random_features(dice, bin_counts, 200);
    const Dataset data =
        dataset_from_bins(features, {.enable_bundle = seed % 4 > 0, .sparse_below = (seed % 3) * 0.05});
    CHECK(holds(data, features));
    const std::vector<BinnedFeature> other = random_features(dice, bin_counts, 100);
    CHECK(holds(dataset_from_bins(other, data), other));
    CHECK(holds(take_rows(data, std::vector<u32>{0, 50, 100, 150}), features, 50));

    for (const Column column : data.layout->columns) {
      const auto starts_here = [&](const FeatureLayout& feature) {
        return feature.first_cell - column.first_cell < column.cell_count && feature.bin_count > 1;
      };
      bundled += std::ranges::count_if(data.layout->features, starts_here) > 1 ? 1 : 0;
    }
    sparse += data.sparse_cells.size();
  }
  CHECK((bundled > 0 && sparse > 0));
}

TEST_CASE("held_out_rows_are_in_proportion_within_each_class_and_depend_on_the_seed") {
  std::vector<double> labels(1001);
  std::fill_n(labels.begin(), 20, 1);
  labels.back() = 2;
  const NamedSet table = labelled(labels);
  const std::vector<u8> held = choose_held_out(table, 0.25, true, 0);
  CHECK(std::count(held.begin(), held.begin() + 20, 1) == 5);
  CHECK(std::ranges::count(held, 1) == 250);
  CHECK(held != choose_held_out(table, 0.25, true, 1));
  CHECK(choose_held_out(table, 0.99, true, 0).back() == 0);
  const std::vector<u32> folds = assign_folds(table, 4, true, 0);
  for (u32 fold = 0; fold < 4; ++fold) CHECK(std::count(folds.begin(), folds.begin() + 20, fold) == 5);
}

TEST_CASE("splits_keep_groups_and_equal_times_whole") {
  NamedSet table = labelled(std::vector<double>(8));
  table.times = SharedArray<double>(std::vector<double>{5, 1, 3, 3, 3, 2, 9, 0});
  CHECK(assign_folds(table, 2, false, 0) == std::vector<u32>{1, 0, 1, 1, 1, 0, 1, 0});
  table.data.group_starts = SharedArray<u32>(std::vector<u32>{0, 2, 5, 6, 8});
  CHECK_THROWS_WITH(choose_held_out(table, 0.5, false, 0), Catch::Contains("overlap"));
  table.times = SharedArray<double>(std::vector<double>{5, 4, 3, 3, 3, 2, 9, 3});
  CHECK(choose_held_out(table, 0.5, false, 0) == std::vector<u8>{1, 1, 0, 0, 0, 0, 1, 1});
  table.times = {};
  const std::vector<u32> folds = assign_folds(table, 4, true, 0);
  CHECK((folds[0] == folds[1] && folds[2] == folds[4] && folds[6] == folds[7]));
  CHECK(folds[0] + folds[2] + folds[5] + folds[6] == 0 + 1 + 2 + 3);
}

// Made by `trainer bin tests/data/version1.toml`.
TEST_CASE("a_version_1_dataset_reads_as_its_table") {
  const DatasetFile file = parse(read_file(kFixture), false);
  REQUIRE(file.schema.features.size() == 2);
  CHECK(file.schema.features[0].edges == std::vector{1.5, 2.5});
  CHECK(file.schema.features[1].categories == std::vector<std::string>{"red", "blue"});
  CHECK(file.schema.classes == std::vector<std::string>{"no", "yes"});
  const Dataset& train = file.train.data;
  CHECK(std::ranges::equal(train.labels, std::vector{0, 1, 1, 0}));
  CHECK(std::ranges::equal(train.weights, std::vector{1.0, 3.0, 2.0, 0.5}));
  CHECK(std::ranges::equal(train.group_starts, std::vector{0U, 2U, 4U}));
  CHECK(std::ranges::equal(train.row_numbers, std::vector{0U, 2U, 1U, 3U}));
  CHECK(holds(train, {{.bins = {0, 2, 1, 3}}, {.bins = {1, 1, 2, 0}}}));
  CHECK(std::ranges::equal(file.held_out.file_rows, std::vector{5U, 6U}));
  CHECK(holds(file.held_out.data, {{.bins = {2, 0}}, {.bins = {0, 2}}}));
}

TEST_CASE("a_changed_byte_is_refused_or_harmless_even_with_a_matching_checksum") {
  const std::string whole = read_file(kFixture);
  std::size_t refused = 0;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string bytes = whole;
    bytes[at] = static_cast<char>(bytes[at] ^ 0x90);
    REQUIRE_THROWS_AS(parse(bytes, false), Error);
    try {
      const DatasetFile file = parse(bytes, true);
      const Dataset& data = file.train.data;
      REQUIRE(std::ranges::max(data.bins) <= 3);
      REQUIRE(data.group_starts.back() == data.row_count);
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK(refused > whole.size() / 4);
}

}  // namespace trainer
