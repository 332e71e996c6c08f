// NAME_recipe for each objective that shaders/common/objectives/list.h names.
#include "engine/objective/recipe.h"

#include <array>
#include <numbers>

#include "shaders/common/objectives/list.h"

namespace trainer {
namespace {

double reweighted_hessian(const ObjectiveConstants& constants, double size) { return min(1.0, constants.first / size); }

double log_link_hessian(const ObjectiveConstants& constants, double size) {
  return portable_exp((2 - constants.variance_power) * portable_log(size));
}

constexpr Recipe regression_recipe = {
    .objective = {"regression",
                  "regression_l2 l2 mean_squared_error mse l2_root root_mean_squared_error rmse reg:squarederror", "l2",
                  ""},
    .constant_hessian = true};

constexpr Recipe regression_l1_recipe = {
    .objective = {"regression_l1", "l1 mean_absolute_error mae reg:absoluteerror", "l1", ""},
    .tune = [](const TrainParams&) { return ObjectiveConstants{.percentile = 0.5}; },
    .constant_hessian = true,
    .robust = true};

constexpr Recipe huber_recipe = {.objective = {"huber", "", "huber", "alpha"},
                                 .tune = [](const TrainParams& params) { return ObjectiveConstants{params.alpha}; },
                                 .usual_hessian = reweighted_hessian,
                                 .robust = true};

constexpr Recipe fair_recipe = {.objective = {"fair", "", "fair", "fair_c"},
                                .tune = [](const TrainParams& params) { return ObjectiveConstants{params.fair_c}; },
                                .usual_hessian = reweighted_hessian,
                                .robust = true};

constexpr Recipe quantile_recipe = {.objective = {"quantile", "reg:quantileerror", "quantile", "alpha"},
                                    .tune =
                                        [](const TrainParams& params) {
                                          return ObjectiveConstants{-params.alpha, 1 - params.alpha, params.alpha};
                                        },
                                    .constant_hessian = true,
                                    .robust = true};

constexpr Recipe mape_recipe = {.objective = {"mape", "mean_absolute_percentage_error", "mape", ""},
                                .tune = [](const TrainParams&) { return ObjectiveConstants{.percentile = 0.5}; },
                                .constant_hessian = true,
                                .robust = true,
                                .relative = true};

constexpr Recipe poisson_recipe = {.objective = {"poisson", "count:poisson", "poisson", "poisson_max_delta_step",
                                                 Task::kRegression, LabelRange::kNotNegative, Transform::kExp},
                                   .tune =
                                       [](const TrainParams& params) {
                                         const double damping = portable_exp(params.poisson_max_delta_step);
                                         return ObjectiveConstants{
                                             .first = damping, .variance_power = 1, .log_link = {.rising = damping}};
                                       },
                                   .usual_hessian = log_link_hessian};

constexpr Recipe gamma_recipe = {
    .objective = {"gamma", "reg:gamma", "gamma", "", Task::kRegression, LabelRange::kPositive, Transform::kExp},
    .tune = [](const TrainParams&) {
      return ObjectiveConstants{.variance_power = 2, .log_link = {.rising = 0.5, .falling = 0.5}};
    }};

constexpr Recipe tweedie_recipe = {
    .objective = {"tweedie", "reg:tweedie", "tweedie", "tweedie_variance_power", Task::kRegression,
                  LabelRange::kNotNegative, Transform::kExp},
    .tune =
        [](const TrainParams& params) {
          const double power = params.tweedie_variance_power;
          return ObjectiveConstants{.first = power - 1,
                                    .second = 2 - power,
                                    .variance_power = power,
                                    .log_link = {.rising = 2 - power, .falling = power - 1}};
        },
    .usual_hessian = log_link_hessian,
    // Without them, leaves that hold only zeros sink as fast as any, and the next label there costs without bound.
    .prior_events = 64};

constexpr Recipe binary_recipe = {
    .objective = {"binary", "binary:logistic", "binary_logloss",
                  "sigmoid scale_pos_weight is_unbalance class_weight pos_bagging_fraction neg_bagging_fraction",
                  Task::kBinary, LabelRange::kClass, Transform::kSigmoid}};

constexpr Recipe cross_entropy_recipe = {
    .objective = {"cross_entropy", "xentropy reg:logistic", "cross_entropy", "", Task::kBinary,
                  LabelRange::kProbability, Transform::kSigmoid},
    .usual_hessian = [](const ObjectiveConstants&, double size) { return min(1.0, 16 * size); }};

constexpr Recipe multiclassova_recipe = {.objective = {"multiclassova", "multiclass_ova ova ovr", "multi_logloss",
                                                       "num_class sigmoid scale_pos_weight is_unbalance class_weight",
                                                       Task::kMulticlass, LabelRange::kClass, Transform::kSigmoid}};

constexpr Recipe multiclass_recipe = {
    .objective = {"multiclass", "softmax multi:softprob multi:softmax", "multi_logloss", "num_class class_weight",
                  Task::kMulticlass, LabelRange::kClass, Transform::kSoftmax},
    .shape = Shape::kSoftmax};

constexpr Recipe lambdarank_recipe = {
    .objective = {"lambdarank", "rank:ndcg", "ndcg", "sigmoid lambdarank_truncation_level lambdarank_norm label_gain",
                  Task::kRanking, LabelRange::kRelevance},
    .shape = Shape::kPairs,
    .tune = [](const TrainParams& params) {
      return ObjectiveConstants{params.lambdarank_norm ? 0.01 * params.sigmoid * std::numbers::log2e : 0};
    }};

constexpr Recipe rank_xendcg_recipe = {.objective = {"rank_xendcg", "xendcg xe_ndcg xe_ndcg_mart xendcg_mart", "ndcg",
                                                     "objective_seed", Task::kRanking, LabelRange::kRelevance},
                                       .shape = Shape::kLists};

constexpr Recipe cox_recipe = {
    .objective = {"cox", "survival:cox", "cox", "", Task::kSurvival, LabelRange::kAny, Transform::kExp},
    .shape = Shape::kRisks,
    .tune = [](const TrainParams&) { return ObjectiveConstants{.log_link = {.rising = 1}}; }};

constexpr Recipe aft_recipe = {
    .objective = {"aft", "survival:aft", "aft", "aft_loss_distribution aft_loss_distribution_scale", Task::kSurvival,
                  LabelRange::kAny, Transform::kExp},
    .tune = [](const TrainParams& params) {
      return ObjectiveConstants{1 / params.aft_loss_distribution_scale,
                                static_cast<double>(params.aft_loss_distribution)};
    }};

#define POINTWISE_RECIPE(code, name) name##_recipe,
#define OTHER_RECIPE(name) name##_recipe,
constexpr std::array kRecipes = {POINTWISE_OBJECTIVES(POINTWISE_RECIPE) OTHER_OBJECTIVES(OTHER_RECIPE)};

#define CHECK_CODE(code, name_) static_assert(kRecipes[code].objective.name == #name_, "number the list from 0");
POINTWISE_OBJECTIVES(CHECK_CODE)

constexpr auto kObjectives = [] {
  std::array<Objective, kRecipes.size()> all;
  std::transform(kRecipes.begin(), kRecipes.end(), all.begin(), [](const Recipe& recipe) { return recipe.objective; });
  return all;
}();

}  // namespace

std::span<const Objective> objectives() { return kObjectives; }

u32 objective_code(const Objective& objective) {
  return static_cast<u32>(&objective_named(objective.name) - kObjectives.data());
}

const Recipe& recipe_of(const Objective& objective) { return kRecipes[objective_code(objective)]; }

}  // namespace trainer
