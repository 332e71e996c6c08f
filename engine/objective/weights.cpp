#include "engine/objective/weights.h"

#include <array>

#include "engine/base/error.h"
#include "engine/objective/numbers.h"
#include "engine/objective/over_team.h"

namespace trainer {
namespace {

std::size_t class_of(const Dataset& data, std::size_t row) { return static_cast<std::size_t>(data.labels[row]); }

std::vector<double> class_weights(const TrainParams& params, const ScoringRequest& request) {
  const Dataset& train = request.sets.front();
  const std::span<const std::string> classes = request.classes;
  std::vector<double> weights(classes.size(), 1);
  if (params.balanced_class_weight) {
    const double even_share =
        static_cast<double>(request.team->total(train.row_count)) / static_cast<double>(classes.size());
    weights = class_totals(train, {}, classes.size(), *request.team);
    for (double& weight : weights) weight = even_share / std::max(weight, 1.0);
  }
  for (const auto& [name, weight] : params.class_weight) {
    const auto found = std::find(classes.begin(), classes.end(), name);
    if (found == classes.end()) {
      fail(Fault::kUsage, "class_weight names {}, which is not a class; the label's classes run from {} to {}", name,
           classes.front(), classes.back());
    }
    weights[found - classes.begin()] = weight;
  }
  return weights;
}

using Balance = std::array<double, 2>;  // for negative and positive rows

// By tree; empty if the parameters ask for none.
std::vector<Balance> balances(const TrainParams& params, const ScoringPlan& plan, const Dataset& train) {
  if (!plan.objective->reads("is_unbalance") || (!params.is_unbalance && params.scale_pos_weight == 1)) return {};
  std::vector<Balance> result(plan.output_count, {1, params.scale_pos_weight});
  if (!params.is_unbalance) return result;
  const std::vector<double> counts = class_totals(train, {}, std::max(plan.output_count, 2U), *plan.team);
  for (u32 output = 0; output < plan.output_count; ++output) {
    const double positives = counts[plan.output_count == 1 ? 1 : output];
    const double negatives = static_cast<double>(plan.row_count) - positives;
    if (positives > 0) result[output] = {std::max(1.0, positives / negatives), std::max(1.0, negatives / positives)};
  }
  return result;
}

}  // namespace

ScaledWeights scale_weights(std::span<const double> weights, Team& team) {
  if (weights.empty()) return {};
  const i32 exponent = exponent_of(max_over_team(team, weights.size(), [&](std::size_t row) { return weights[row]; }));
  auto scaled = map_rows(weights.size(), [&](std::size_t row) { return std::ldexp(weights[row], -exponent); });
  if (!team.any(std::ranges::any_of(scaled, [](double weight) { return weight != 1; }))) scaled.clear();
  return {Weights(SharedArray<double>(std::move(scaled))), exponent};
}

ScaledWeights training_weights(const TrainParams& params, const Objective& objective, const ScoringRequest& request) {
  const Dataset& train = request.sets.front();
  ScaledWeights given = scale_weights(train.weights, *request.team);
  if (!objective.reads("class_weight") || (!params.balanced_class_weight && params.class_weight.empty())) return given;
  const std::vector<double> by_class = class_weights(params, request);
  ScaledWeights scaled = scale_weights(
      map_rows(train.row_count, [&](std::size_t row) { return given.weights[row] * by_class[class_of(train, row)]; }),
      *request.team);
  scaled.exponent += given.exponent;
  return scaled;
}

i32 store_gradient_weights(const TrainParams& params, const ScoringPlan& plan, const Dataset& train,
                           const ScaledWeights& scaled, ScoringSetup& setup) {
  const std::vector<Balance> balance = balances(params, plan, train);
  if (balance.empty()) {
    setup.weights =
        map_rows(scaled.weights.size(), [&](std::size_t row) { return stored_weight(scaled.weights[row]); });
    return scaled.exponent;
  }
  double greatest = 0;
  for (const Balance& pair : balance) greatest = std::max({greatest, pair[0], pair[1]});
  const i32 exponent = exponent_of(greatest) + 1;
  const double scale = power_of_two(-exponent);
  setup.weight_stride = train.row_count;
  setup.weights = map_rows(plan.output_count * train.row_count, [&](std::size_t index) {
    const std::size_t output = index / train.row_count;
    const std::size_t row = index % train.row_count;
    const bool positive = class_of(train, row) == (plan.output_count == 1 ? 1 : output);
    return stored_weight(scaled.weights[row] * balance[output][positive ? 1 : 0] * scale);
  });
  return scaled.exponent + exponent;
}

bool has_uneven_weights(const ScoringSetup& setup, Team& team) {
  constexpr double kEvenRatio = 256;
  if (setup.weights.empty()) return false;
  const auto greatest = [&](double sign) {
    return max_over_team(team, setup.weights.size(),
                         [&](std::size_t at) { return sign * std::bit_cast<float>(setup.weights[at]); });
  };
  return greatest(1) > -greatest(-1) * kEvenRatio;
}

std::vector<double> class_totals(const Dataset& data, const Weights& weights, std::size_t class_count, Team& team) {
  return sums_over_team(
      team, data.row_count, class_count, [&](std::size_t row) { return class_of(data, row); },
      [&](std::size_t row) { return weights[row]; });
}

}  // namespace trainer
