#include "engine/objective/checks.h"

#include <cmath>

#include "engine/base/error.h"
#include "engine/objective/decision/fit.h"
#include "engine/objective/metrics/dcg.h"
#include "engine/objective/over_rows.h"
#include "shaders/common/objectives/rank_xendcg.h"

namespace trainer {

std::string set_name(const ScoringRequest& request, std::size_t set) {
  if (set < request.set_names.size()) return fmt::format("the set {}", request.set_names[set]);
  return set == 0 ? "the training set" : "a validation set";
}

namespace {

std::string label_place(const ScoringRequest& request, std::size_t set) {
  const std::string column = request.label_name.empty() ? "the label" : "the label " + request.label_name;
  return fmt::format("{} of {}", column, set_name(request, set));
}

double greatest_label(const Dataset& data) {
  return max_over_rows(data.row_count, [&](std::size_t row) { return data.labels[row]; });
}

void check_parameters(const TrainParams& params, const ScoringRequest& request, const Objective& objective) {
  if (objective.name != "quantile" && !params.quantiles.empty()) {
    fail(Fault::kUsage, "alpha is a list, which needs objective quantile, not {}", objective.name);
  }
  if (objective.name == "quantile" && (params.alpha <= 0 || params.alpha >= 1)) {
    fail(Fault::kUsage, "alpha is {}; objective quantile needs a number between 0 and 1", params.alpha);
  }
  if (objective.reads("is_unbalance") && params.is_unbalance && params.scale_pos_weight != 1) {
    fail(Fault::kUsage, "is_unbalance and scale_pos_weight both weigh the positive class; set only one");
  }
  const auto class_count = static_cast<int>(request.classes.size());
  if (objective.task == Task::kMulticlass && params.num_class != 0 && params.num_class != class_count) {
    fail(Fault::kData, "num_class is {}, but {} has {} classes; remove num_class, which is not needed",
         params.num_class, label_place(request, 0), class_count);
  }
  const Dataset& train = request.sets.front();
  if (objective.task == Task::kRanking && train.group_starts.empty()) {
    fail(Fault::kUsage, "objective {} ranks rows within queries; name their column in data.group", objective.name);
  }
  if (objective.task == Task::kMulticlass && !train.init_scores.empty()) {
    fail(Fault::kUsage, "data.init_score is one number a row, but objective {} has a score for each class; remove it",
         objective.name);
  }
}

// Labels that every constant fits equally well, or only an infinite one.
void check_learnable(const ScoringRequest& request, const Objective& objective) {
  const Dataset& train = request.sets.front();
  if (train.row_count == 0) fail(Fault::kData, "{} has no rows", set_name(request, 0));
  const auto is_seen = [](double label) { return !std::signbit(label); };
  if (objective.task == Task::kSurvival && !request.team->any(std::ranges::any_of(train.labels, is_seen))) {
    fail(Fault::kData, "{} has no event: data.event is 0 in every row, so there is nothing to learn",
         set_name(request, 0));
  }
  const double first = request.team->concatenate(std::vector{train.labels.front()}).front();
  if (request.team->any(std::ranges::any_of(train.labels, [&](double label) { return label != first; }))) return;
  if (objective.classifies()) {
    fail(Fault::kData, "{} has only one class, but objective {} needs two or more", label_place(request, 0),
         objective.name);
  }
  if (objective.transform == Transform::kExp && first == 0) {
    fail(Fault::kData, "{} is 0 in every row, but objective {} needs some above 0", label_place(request, 0),
         objective.name);
  }
}

void check_objective_labels(const TrainParams& params, const ScoringRequest& request, const Objective& objective,
                            std::size_t set) {
  const Dataset& data = request.sets[set];
  const std::string place = label_place(request, set);
  check_labels(objective.labels, data.labels, place, fmt::format("objective {}", objective.name));
  const std::size_t class_count = objective.task == Task::kBinary ? 2 : request.classes.size();
  if (objective.classifies() && greatest_label(data) >= static_cast<double>(class_count)) {
    fail(Fault::kData, "{} has more than the {} classes of objective {}", place, class_count, objective.name);
  }
  if (objective.name == "aft" && std::ranges::count(data.labels, 0.0) > 0) {
    fail(Fault::kData, "{} holds 0, but objective aft needs times above 0; cox takes them", place);
  }
  if (objective.reads("label_gain")) check_gains(gains_or_default(params.label_gain), data.labels, place);
  if (recipe_of(objective).shape == Shape::kLists && greatest_label(data) > kLargestListLabel) {
    fail(Fault::kData, "{} holds {}, but objective {} needs labels from 0 to {}", place, greatest_label(data),
         objective.name, kLargestListLabel);
  }
}

void check_init_scores(const ScoringRequest& request, std::size_t set) {
  for (const double score : request.sets[set].init_scores) {
    if (!(std::abs(score) <= 1e140)) {
      fail(Fault::kData, "the init_score of {} holds {}; it needs a finite number in every row", set_name(request, set),
           score);
    }
  }
}

}  // namespace

void check_scoring(const TrainParams& params, const ScoringRequest& request, const Objective& objective,
                   std::span<const Metric> metrics) {
  check_parameters(params, request, objective);
  for (const Metric& metric : metrics) check_metric(metric, objective, !request.sets.front().group_starts.empty());
  check_decision(params, objective, metrics);
  for (std::size_t set = 0; set < request.sets.size(); ++set) {
    check_objective_labels(params, request, objective, set);
    check_init_scores(request, set);
    for (const Metric& metric : metrics)
      check_metric_labels(metric, request.sets[set].labels, label_place(request, set));
  }
  check_learnable(request, objective);
}

}  // namespace trainer
