// The constants are fitted to an H200 and its host's Xeon cores; `scripts/bench/bench.py choice` tests them.
#include "engine/job/job_size.h"

#include <algorithm>
#include <cmath>

namespace trainer {
namespace {

// One thread's time for a tree: per row, per leaf, and for each of them per feature.
constexpr double kRowSeconds = 25e-9;
constexpr double kRowFeatureSeconds = 3.2e-9;
constexpr double kLeafSeconds = 1.1e-6;
constexpr double kLeafFeatureSeconds = 0.074e-6;
constexpr double kSharingOutputTrees = 0.17;  // what one more output of a shared tree costs, in trees
// What more threads do not shorten: a share of that time, and their meetings in each wave.
constexpr double kSerialShare = 0.077;
constexpr double kCpuWaveSeconds = 37e-6;

constexpr double kGpuStartSeconds = 0.16;
constexpr double kGpuMemberSeconds = 5e-3;
constexpr double kGpuWaveSeconds = 31e-6;
constexpr double kMembersPerWaveTime = 6.4;
constexpr double kThreadsPerGpu = 130;

// Early stopping seldom lets the steps add up to more than this.
constexpr double kMostSummedRates = 30;

double expected_rounds(const TrainParams& params) {
  if (params.early_stopping_round <= 0) return params.num_iterations;
  return std::min<double>(params.num_iterations, params.early_stopping_round + kMostSummedRates / params.learning_rate);
}

}  // namespace

double seconds_saved_by_gpu(const JobSize& size, int thread_count) {
  const TrainParams& params = *size.params;
  const auto rows = static_cast<double>(size.table.row_count);
  const auto features = static_cast<double>(size.table.feature_count);
  const double depth = params.max_depth > 0 ? std::min(params.max_depth, 64) : 64;
  const double leaves = std::max(2.0, std::min({static_cast<double>(params.num_leaves), std::exp2(depth),
                                                rows / std::max(1, params.min_data_in_leaf)}));
  // Best-first trees grow about three times as deep as full ones.
  const double waves = std::min(depth, std::log2(leaves) * (params.grow_policy == GrowPolicy::kDepthwise ? 1 : 3));
  const bool shares_trees = params.multi_strategy == MultiStrategy::kSharedTree;
  const double trees = 1 + (size.output_count - 1) * (shares_trees ? kSharingOutputTrees : 1);
  const double work = trees * (rows * (kRowSeconds + kRowFeatureSeconds * features) +
                               leaves * (kLeafSeconds + kLeafFeatureSeconds * features));

  const double runs = size.run_count;
  const double at_once = std::min<double>(runs, thread_count);
  const double threads = std::floor(thread_count / at_once);
  const double cpu_round =
      std::min(work, work / threads + (1 - 1 / threads) * (kSerialShare * work + waves * kCpuWaveSeconds));
  const double gpu_round =
      waves * kGpuWaveSeconds * (1 + (runs - 1) / kMembersPerWaveTime) + runs * work / kThreadsPerGpu;
  return expected_rounds(params) * (std::ceil(runs / at_once) * cpu_round - gpu_round) - kGpuStartSeconds -
         runs * kGpuMemberSeconds;
}

}  // namespace trainer
