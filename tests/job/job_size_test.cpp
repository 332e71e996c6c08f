#include "engine/job/job_size.h"

#include <algorithm>
#include <array>
#include <catch2/catch.hpp>

namespace trainer {

TEST_CASE("a GPU is chosen for more rows, rounds or members, and not for rounds that early stopping will spare") {
  TrainParams params;
  const auto takes_gpu = [&](std::size_t rows, int runs) {
    return seconds_saved_by_gpu({.table = {rows, 14}, .params = &params, .run_count = runs, .output_count = 1}, 8) > 0;
  };
  CHECK_FALSE(takes_gpu(30000, 1));
  CHECK(takes_gpu(3000000, 1));
  CHECK(takes_gpu(30000, 200));
  params.num_iterations = 10000;
  CHECK(takes_gpu(30000, 1));
  CHECK_FALSE(takes_gpu(300, 1));
  params.early_stopping_round = 20;
  CHECK_FALSE(takes_gpu(30000, 1));
}

// The times are those of `choice` in docs/performance.md.
TEST_CASE("the backend that is chosen for a measured job is within a fifth of the faster") {
  struct Measured {
    SizeEstimate table;
    u32 outputs;
    std::array<double, 3> cpu_seconds;
    std::array<double, 3> gpu_seconds;
  };
  constexpr std::array<std::pair<int, int>, 3> kRoundsAndRuns = {{{100, 1}, {600, 1}, {100, 8}}};
  for (const Measured& measured : {Measured{{261877, 10}, 1, {0.55, 1.98, 1.13}, {0.41, 0.91, 0.66}},
                                   Measured{{39074, 14}, 1, {0.23, 0.79, 0.25}, {0.31, 0.56, 0.39}},
                                   Measured{{43152, 9}, 1, {0.16, 0.57, 0.20}, {0.30, 0.53, 0.35}},
                                   Measured{{12096, 16}, 7, {0.24, 0.93, 0.42}, {0.35, 0.66, 0.47}}}) {
    for (std::size_t job = 0; job < kRoundsAndRuns.size(); ++job) {
      CAPTURE(measured.table.row_count, job);
      TrainParams params;
      params.num_leaves = 63;
      params.num_iterations = kRoundsAndRuns[job].first;
      const JobSize size{measured.table, &params, kRoundsAndRuns[job].second, measured.outputs};
      const auto [cpu, gpu] = std::pair{measured.cpu_seconds[job], measured.gpu_seconds[job]};
      CHECK((seconds_saved_by_gpu(size, 16) > 0 ? gpu : cpu) <= 1.2 * std::min(cpu, gpu));
    }
  }
}

}  // namespace trainer
