// What the members of a team exchange, and how a failure ends their waits.
#include <catch2/catch.hpp>
#include <cstring>
#include <numeric>

#include "engine/backend/cluster/packed_cells.h"
#include "engine/backend/cluster/threads.h"
#include "engine/base/error.h"
#include "engine/dataset/division.h"

namespace trainer::test {
namespace {

TEST_CASE("every_member_gets_the_sums_of_few_words_and_of_many") {
  const std::size_t count = GENERATE(0, 1, 5, 1024, 1025, 5000);
  std::vector<std::vector<u64>> words(3, std::vector<u64>(count));
  cluster::Threads threads(words.size());
  threads.run([&](std::size_t rank) {
    std::iota(words[rank].begin(), words[rank].end(), rank == 0 ? ~u64{0} : rank);
    threads.team(rank).sum(words[rank]);
  });
  std::vector<u64> expected;
  for (u64 index = 0; index < count; ++index) expected.push_back(3 * index + 2);
  for (const std::vector<u64>& sums : words) CHECK(sums == expected);
}

TEST_CASE("a_member's_failure_ends_the_waits_of_the_others") {
  const std::size_t failing = GENERATE(0, 2);
  cluster::Threads threads(3);
  const auto task = [&](std::size_t rank) {
    threads.team(rank).total(1);
    if (rank == failing) fail(Fault::kDevice, "device {} is lost", rank);
    threads.team(rank).total(1);
  };
  CHECK_THROWS_WITH(threads.run(task), fmt::format("device {} is lost", failing));
}

// The bytes that each cell takes, after checking that the cells survive.
std::size_t bytes_per_cell(const std::vector<Cell>& cells) {
  const cluster::FieldBits bits = cluster::measure_cells(cells);
  const std::size_t size = cluster::packed_bytes(bits, cells.size());
  std::vector<char> packed(size + cluster::kPackingSlackBytes, '\xff');
  REQUIRE(cluster::pack_cells(cells, bits, packed.data()) == &packed[size]);
  std::vector<Cell> sums(cells.size(), empty_cell());
  REQUIRE(cluster::add_packed_cells(packed.data(), sums) == &packed[size]);
  CHECK(std::memcmp(sums.data(), cells.data(), cells.size() * sizeof(Cell)) == 0);
  return size / cells.size();
}

std::size_t bytes_beside_empty_cells(Cell cell) {
  return bytes_per_cell({empty_cell(), cell, empty_cell(), make_cell(-1, 1, 1)});
}

TEST_CASE("cells_travel_as_narrow_as_their_sums_allow") {
  CHECK(bytes_per_cell({empty_cell(), empty_cell()}) == 0);
  CHECK(bytes_beside_empty_cells(make_cell(-8, 3, 3)) == 1);
  CHECK(bytes_beside_empty_cells(make_cell(8, 3, 3)) == 2);
  CHECK(bytes_beside_empty_cells(make_cell(-32767, 32767, 1)) == 4);
  CHECK(bytes_beside_empty_cells(make_cell(-32767 * 2047, 32767 * 2047, 2047)) == 8);
  CHECK(bytes_beside_empty_cells(make_cell(32767 * 2048, 32767 * 2048, 2048)) == 16);
  CHECK(bytes_beside_empty_cells(make_cell(0, 65535, 65535)) == 5);
  CHECK(bytes_beside_empty_cells(make_cell(0, u64{1} << 32, 1 << 18)) == 16);
}

TEST_CASE("rows_are_cut_by_shares_at_group_starts_and_the_leader_has_some") {
  using Cuts = std::vector<std::size_t>;
  Dataset data;
  data.row_count = 100;
  CHECK(cut_rows(data, std::vector{3.0, 0.0, 1.0}) == Cuts{0, 75, 75, 100});
  CHECK(cut_rows(data, std::vector{0.0, 1e308, 1e308}) == Cuts{0, 1, 50, 100});
  data.group_starts = SharedArray<u32>(std::vector<u32>{0, 10, 80, 100});
  CHECK(cut_rows(data, std::vector{0.0, 1.0, 1.0, 1.0}) == Cuts{0, 10, 80, 80, 100});
}

}  // namespace
}  // namespace trainer::test
