#include "engine/boost/round_weights.h"

#include <numeric>

#include "shaders/common/random.h"

namespace trainer {

std::vector<u32> dropped_rounds(const TrainParams& params, std::span<const double> weights) {
  if (params.boosting != Boosting::kDart || weights.empty()) return {};
  const auto count = static_cast<u32>(weights.size());
  const u64 key = draw_key(params.drop_seed.value_or(params.seed), kDrawDart, count);
  const auto happens = [&](u32 index, double chance) { return draw(key, index) * 0x1p-32 < chance; };
  if (happens(count, params.skip_drop)) return {};

  const bool limited = params.max_drop > 0;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  const double rate = limited ? min(params.drop_rate, static_cast<double>(params.max_drop) / count) : params.drop_rate;
  std::vector<u32> dropped;
  for (u32 round = 0; round < count; ++round) {
    if (happens(round, params.uniform_drop ? rate : rate * weights[round] * count / total)) dropped.push_back(round);
    if (limited && std::ssize(dropped) == params.max_drop) break;
  }
  return dropped;
}

void add_round_weight(const TrainParams& params, std::span<const u32> dropped, std::vector<double>& weights) {
  if (dropped.empty()) {
    weights.push_back(params.boosting == Boosting::kForest ? 1 : params.learning_rate);
    return;
  }
  const auto count = static_cast<double>(dropped.size());
  const double sharers = count + (params.xgboost_dart_mode ? params.learning_rate : 1);
  for (const u32 round : dropped) weights[round] *= count / sharers;
  weights.push_back(params.learning_rate / sharers);
}

std::vector<double> round_weights(const TrainParams& params, u32 round_count) {
  std::vector<double> weights;
  while (weights.size() < round_count) add_round_weight(params, dropped_rounds(params, weights), weights);
  return weights;
}

}  // namespace trainer
