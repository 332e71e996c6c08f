#include "engine/job/job_size.h"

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

}  // namespace trainer
