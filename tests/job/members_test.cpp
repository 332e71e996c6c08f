#include <catch2/catch.hpp>
#include <numeric>

#include "engine/job/pruner.h"
#include "tests/job/member_checks.h"

namespace trainer {
namespace {

TEST_CASE("members on threads have the bytes that they have alone") {
  const int threads = GENERATE(1, 3, 12);
  require_as_alone(BackendChoice::kCpu, threads, GENERATE(0U, 3U));
}

TEST_CASE("pruning does not depend on the order in which trials report") {
  constexpr u32 kTrials = 30;
  constexpr int kRounds = 40;
  // Takes the next round of one of the first `width` unfinished trials.
  const auto verdicts = [](u32 width) {
    Pruner pruner(kRounds);
    std::vector<u32> running(kTrials);
    std::iota(running.begin(), running.end(), 0);
    std::vector<int> rounds(kTrials);
    for (u32 trial = 0; trial < kTrials; ++trial) pruner.add_trial();
    for (u32 step = 0; !running.empty(); ++step) {
      const u32 trial = running[draw_below(1, step, min<u32>(width, running.size()))];
      const int round = rounds[trial]++;
      if (round < (trial % 7 == 0 ? 8 : kRounds) && !pruner.pruned_at(trial)) {
        pruner.report(trial, round, draw(subkey(2, trial), round));
      } else {
        pruner.end(trial);
        std::erase(running, trial);
      }
    }
    std::vector<std::size_t> rungs;
    for (u32 trial = 0; trial < kTrials; ++trial) {
      REQUIRE(pruner.is_settled(trial));
      rungs.push_back(pruner.pruned_at(trial).value_or(3));
    }
    return rungs;
  };
  const std::vector<std::size_t> in_order = verdicts(1);
  for (const std::size_t rung : {0U, 1U, 3U}) CHECK(std::ranges::count(in_order, rung) > 0);
  CHECK(verdicts(4) == in_order);
  CHECK(verdicts(kTrials) == in_order);
}

}  // namespace
}  // namespace trainer
