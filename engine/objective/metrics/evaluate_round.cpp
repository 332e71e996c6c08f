// Joins a Scorer's metrics with those that the host computes from its scores.
#include <algorithm>

#include "engine/base/error.h"
#include "engine/objective/decision/fit.h"
#include "engine/objective/metrics/counted.h"
#include "engine/objective/scoring_setup.h"

namespace trainer {
namespace {

// None where the options cannot be met yet, as a high precision in the first rounds.
std::optional<Decision> decision_so_far(const ScoringPlan& plan, const ScoredRows& rows) {
  try {
    return fit_decision(plan.decision, rows, "");
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<std::vector<double>> evaluate_round(Scorer& scorer, const ScoringPlan& plan, std::span<const u32> sets) {
  std::vector<std::vector<double>> values(sets.size());
  if (sets.empty()) return values;
  if (!std::ranges::all_of(plan.metrics, &Metric::on_host)) values = scorer.evaluate(sets);
  if (std::ranges::none_of(plan.metrics, &Metric::on_host)) return values;

  std::optional<Decision> decision;
  for (std::size_t place = 0; place < sets.size(); ++place) {
    const Dataset& data = plan.setup->sets[sets[place]].data;
    const std::vector<double> scores = raw_scores(plan, scorer.read_scores(sets[place]));
    ScoredRows rows{.transform = plan.transform(),
                    .sigmoid_slope = plan.sigmoid_slope,
                    .scores_per_row = static_cast<u32>(plan.base_scores.size()),
                    .scores = scores,
                    .labels = data.labels,
                    .weights = data.weights,
                    .group_starts = data.group_starts,
                    .groups = {},
                    .quantiles = plan.quantiles,
                    .several_labels = !plan.label_steps.empty(),
                    .more_labels = data.more_labels};
    if (place == 0 && std::ranges::any_of(plan.metrics, &Metric::reads_decision))
      decision = decision_so_far(plan, rows);
    rows.decision = decision.value_or(Decision{});
    for (std::size_t number = 0; number < plan.metrics.size(); ++number) {
      const Metric& metric = plan.metrics[number];
      if (!metric.on_host()) continue;
      const double value = metric.reads_decision() && !decision ? kUndefined : compute_metric(metric, rows);
      values[place].insert(values[place].begin() + static_cast<std::ptrdiff_t>(number), value);
    }
  }
  return values;
}

}  // namespace trainer
