// Plans with several labels, joined from each label's own, and trees that all outputs share.
#include <cmath>

#include "engine/base/error.h"
#include "engine/base/words.h"
#include "engine/objective/metrics/counted.h"
#include "engine/objective/over_team.h"
#include "engine/objective/scoring_setup.h"

namespace trainer {
namespace {

ScoringPlan plan_label(const TrainParams& params, ScoringRequest request, std::size_t label) {
  const std::size_t more = request.more_labels.size();
  std::vector<Dataset> sets(request.sets.begin(), request.sets.end());
  if (label > 0) {
    request.label_name = request.more_labels[label - 1];
    for (Dataset& set : sets) set.labels = SharedArray(one_output(set.more_labels, more, label - 1));
  }
  std::vector<std::vector<double>> earlier_scores;
  for (const std::vector<double>& scores : request.earlier_scores)
    earlier_scores.push_back(one_output(scores, more + 1, label));
  request.sets = sets;
  request.earlier_scores = earlier_scores;
  return plan_one_label(params, request);
}

template <typename T>
void append_to(std::vector<T>& values, const std::vector<T>& more) {
  values.insert(values.end(), more.begin(), more.end());
}

// Adds one label's output to `plan`, whose gradient and hessian exponents are at least the label's own.
void join_label(const ScoringPlan& own, i32 weight_exponent, ScoringPlan& plan, ScoringSetup& setup) {
  const ScoringSetup& part = *own.setup;
  plan.base_scores.push_back(own.base_scores.front());
  plan.label_steps.push_back({own.centre, own.score_exponent});
  plan.typical_hessian = min(plan.typical_hessian, own.typical_hessian);
  plan.light_hessian = min(plan.light_hessian, own.light_hessian);
  plan.prior_hessian = min(plan.prior_hessian, own.prior_hessian);
  plan.log_link.event = min(plan.log_link.event, own.log_link.event);
  plan.uneven_weights = plan.uneven_weights || own.uneven_weights;

  ObjectiveRules& rules = setup.output_rules.emplace_back(part.rules);
  rules.gradient_exponent = plan.gradient_exponent - weight_exponent;
  rules.hessian_exponent = plan.hessian_exponent - weight_exponent;
  append_to(setup.start_scores, part.start_scores);
  append_to(setup.refit_shares, part.refit_shares);
  append_to(setup.sets.front().labels, part.sets.front().labels);
  append_to(setup.sets.front().byte_labels, part.sets.front().byte_labels);
  for (std::size_t set = 0; set < part.sets.size(); ++set)
    append_to(setup.sets[set].start_scores, part.sets[set].start_scores);
  if (setup.weight_stride == 0) return;
  const u32 factor = stored_from(1, own.gradient_exponent - part.rules.gradient_exponent - weight_exponent);
  for (const u32 weight : part.weights) setup.weights.push_back(stored_multiply(weight, factor));
}

ScoringPlan without_training_rows(ScoringPlan plan) {
  auto setup = std::make_shared<ScoringSetup>(*plan.setup);
  setup->sets.front() = {};
  setup->weights = std::vector<u32>();
  setup->refit_weights = std::vector<u32>();
  plan.setup = std::move(setup);
  return plan;
}

ScoringPlan plan_several_labels(const TrainParams& params, const ScoringRequest& request) {
  // A stored gradient keeps its digits over this many powers of two.
  constexpr i32 kMostUnitGap = 64;
  const Objective& objective = objective_named(params.objective);
  if ((objective.task != Task::kRegression && objective.task != Task::kBinary) || recipe_of(objective).relative ||
      !params.quantiles.empty()) {
    fail(Fault::kUsage, "objective {}{} takes a single label, and data.label lists several", objective.name,
         params.quantiles.empty() ? "" : " with a list in alpha");
  }
  std::vector<ScoringPlan> parts;
  for (std::size_t label = 0; label <= request.more_labels.size(); ++label)
    parts.push_back(plan_label(params, request, label));

  const auto greatest = [&](const auto& of_part) { return of_part(std::ranges::max(parts, {}, of_part)); };
  const i32 weight_exponent =
      greatest([](const ScoringPlan& part) { return part.gradient_exponent - part.setup->rules.gradient_exponent; });
  ScoringPlan plan = parts.front();
  plan.gradient_exponent =
      weight_exponent + greatest([](const ScoringPlan& part) { return part.setup->rules.gradient_exponent; });
  plan.hessian_exponent =
      weight_exponent + greatest([](const ScoringPlan& part) { return part.setup->rules.hessian_exponent; });
  plan.output_count = static_cast<u32>(parts.size());
  plan.base_scores.clear();

  auto setup = std::make_shared<ScoringSetup>(*plan.setup);
  setup->by_label = true;
  setup->output_rules.clear();
  setup->start_scores.clear();
  setup->refit_shares.clear();
  setup->sets.front().labels.clear();
  setup->sets.front().byte_labels.clear();
  for (SetSetup& set : setup->sets) set.start_scores.clear();
  if (setup->weight_stride != 0) setup->weights.clear();
  for (ScoringPlan& part : parts) {
    if (max(plan.gradient_exponent - part.gradient_exponent, plan.hessian_exponent - part.hessian_exponent) >
        kMostUnitGap) {
      fail(Fault::kData, "the sizes of the labels differ by more than 10^19; give them in nearer units");
    }
    join_label(part, weight_exponent, plan, *setup);
    setup->label_plans.push_back(without_training_rows(std::move(part)));
  }
  plan.setup = std::move(setup);
  return plan;
}

// Each numeric label counts by its own spread, so that no unit decides the trees' shape.
std::vector<u32> projection_factors(const ScoringPlan& plan) {
  std::vector<double> spreads(plan.output_count, 1);
  const SetSetup& train = plan.setup->sets.front();
  const std::size_t count = train.data.row_count;
  for (std::size_t label = 0; label < spreads.size() && plan.objective->task == Task::kRegression; ++label) {
    const double squares = sum_over_team(*plan.team, count, [&](std::size_t row) {
      const auto steps = static_cast<double>(train.labels[label * count + row]);
      return steps * steps;
    });
    // A constant label has no gradient, and its one step stands in for a spread.
    spreads[label] = std::ldexp(std::sqrt(max(squares, 1.0)), plan.steps_of(label).exponent);
  }
  const double widest = std::ranges::max(spreads);
  return map_rows(spreads.size(),
                  [&](std::size_t label) { return stored_from_real(real_of(widest / spreads[label]), 0); });
}

void share_trees(const TrainParams& params, ScoringPlan& plan) {
  const auto refuse_if = [](bool fault, std::string_view what) {
    if (fault) fail(Fault::kUsage, "multi_strategy = \"multi_output_tree\" cannot be combined with {}", what);
  };
  refuse_if(!has_word("regression binary cross_entropy multiclass multiclassova", plan.objective->name),
            fmt::format("objective {}", plan.objective->name));
  refuse_if(params.data_sample_strategy == SampleStrategy::kGoss, "goss");
  refuse_if(std::ranges::any_of(params.monotone_constraints, [](const auto& entry) { return entry.second != 0; }),
            "monotone_constraints");
  plan.shares_trees = true;
  // A leaf was not chosen for any one class, and may hold a single row of it.
  if (plan.objective->task != Task::kRegression && params.lambda_l2 == 0) plan.prior_hessian = plan.typical_hessian;
  auto setup = std::make_shared<ScoringSetup>(*plan.setup);
  setup->projection_factors = projection_factors(plan);
  setup->projection_seed = static_cast<u64>(params.objective_seed.value_or(params.seed));
  plan.setup = std::move(setup);
}

}  // namespace

ScoringPlan plan_scoring(const TrainParams& params, const ScoringRequest& request) {
  ScoringPlan plan =
      request.more_labels.empty() ? plan_one_label(params, request) : plan_several_labels(params, request);
  if (params.multi_strategy == MultiStrategy::kSharedTree && plan.output_count > 1) share_trees(params, plan);
  return plan;
}

// The gradients of all classes add up to 0, so half of them are negated. Labels draw their signs freely.
std::vector<u32> signed_projection(const ScoringSetup& setup, u32 round) {
  std::vector<u32> factors = setup.projection_factors;
  const auto count = static_cast<u32>(factors.size());
  const u64 key = draw_key(setup.projection_seed, kDrawObjective, round);
  for (u32 output = 0; output < count; ++output) {
    factors[output] = with_sign(
        setup.by_class ? shuffled(key, output, count) < count / 2 : (draw(key, output) & 1) != 0, factors[output]);
  }
  return factors;
}

}  // namespace trainer
