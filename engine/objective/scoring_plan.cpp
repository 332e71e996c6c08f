// Chooses the units of scores and gradients, and puts the labels and starting scores into them.
#include <numbers>
#include <type_traits>

#include "engine/base/error.h"
#include "engine/objective/base_score.h"
#include "engine/objective/checks.h"
#include "engine/objective/numbers.h"
#include "engine/objective/over_team.h"
#include "engine/objective/scoring_setup.h"
#include "engine/objective/survival.h"
#include "shaders/common/objectives/list.h"

namespace trainer {
namespace {

// A regression's largest deviation takes this many bits, which leaves scores 12 more before they saturate.
constexpr i32 kDeviationBits = 40;
// A robust objective keeps at least kDeviationBits less this many for its median deviation.
constexpr i32 kOutlierBits = 16;
// It gives up more of them for labels that its scores could then reach, up to this many bits above that deviation.
constexpr i32 kFarLabelBits = 36;
// Scores must be able to pass a label by this many bits.
constexpr i32 kFarLabelHeadroom = 2;
// A label less a score cannot overflow.
constexpr i64 kLabelLimit = i64{1} << 60;
constexpr u32 kHalfShare = 0x80000000U;

class Planner {
 public:
  Planner(const TrainParams& params, const ScoringRequest& request)
      : params_(params),
        request_(request),
        train_(request.sets.front()),
        team_(*request.team),
        objective_(objective_named(params.objective)),
        recipe_(recipe_of(objective_)),
        tuning_(recipe_.tune(params)) {}

  ScoringPlan plan() && {
    describe();
    check_scoring(params_, request_, objective_, plan_.metrics);
    setup_.sampling = plan_sampling(params_, objective_);
    if (objective_.task == Task::kRanking) setup_.ranking = plan_ranking(params_, setup_.shape, train_, team_);

    const ScaledWeights scaled = training_weights(params_, objective_, request_);
    const std::vector<double> constants =
        recipe_.robust ? plan_percentiles(scaled.weights) : best_constants(plan_, train_, scaled.weights);
    const std::vector<double> starts = choose_starts(constants, scaled.weights);
    choose_step(constants.front(), starts.front());
    set_start(constants.front(), starts);
    for (std::size_t set = 0; set < request_.sets.size(); ++set) setup_.sets.push_back(encode_set(set));
    if (setup_.shape == Shape::kRisks) plan_periods(scaled.weights, team_, setup_);
    find_label_range();
    choose_gradient_units();
    for (u32 output = 0; output < plan_.output_count; ++output) {
      ObjectiveRules& rules = setup_.output_rules.emplace_back(setup_.rules);
      rules.first = real_of(tuning_of(output).first);
      rules.second = real_of(tuning_of(output).second);
    }

    const i32 weight_exponent = store_gradient_weights(params_, plan_, train_, scaled, setup_);
    plan_.gradient_exponent = setup_.rules.gradient_exponent + weight_exponent;
    plan_.hessian_exponent = setup_.rules.hessian_exponent + weight_exponent;
    plan_.constant_hessian =
        recipe_.constant_hessian && setup_.weights.empty() && setup_.sampling.goss.first_round == kNone;
    find_hessian_units();
    plan_.uneven_weights = has_uneven_weights(setup_, team_);
    plan_.setup = std::make_shared<ScoringSetup>(std::move(setup_));
    return std::move(plan_);
  }

 private:
  void describe() {
    plan_.objective = &objective_;
    plan_.row_count = team_.total(train_.row_count);
    plan_.team = &team_;
    plan_.metrics = parse_metrics(params_.metric, objective_, params_);
    plan_.decision = params_.decision;
    plan_.output_count = objective_.task == Task::kMulticlass ? static_cast<u32>(request_.classes.size()) : 1;
    if (objective_.name == "quantile") plan_.quantiles = params_.quantiles;
    if (!plan_.quantiles.empty()) plan_.output_count = static_cast<u32>(plan_.quantiles.size());
    plan_.sigmoid_slope = objective_.reads("sigmoid") ? params_.sigmoid : 1;
    plan_.refits_leaves = tuning_.percentile > 0;
    setup_.code = objective_code(objective_);
    setup_.shape = recipe_.shape;
    setup_.by_class = objective_.task == Task::kMulticlass;
    setup_.max_leaves = static_cast<u32>(std::clamp<u64>(plan_.row_count, 1, params_.num_leaves));
    if (params_.max_depth > 0) setup_.max_leaves = std::min(setup_.max_leaves, 1U << std::min(params_.max_depth, 31));
    setup_.averaged = params_.boosting == Boosting::kForest;
  }

  [[nodiscard]] u32 label_form() const {
    if (objective_.classifies() || objective_.task == Task::kRanking) return kLabelWhole;
    return objective_.transform == Transform::kIdentity ? kLabelSteps : kLabelReal;
  }

  [[nodiscard]] ObjectiveConstants tuning_of(u32 output) const {
    if (plan_.quantiles.empty()) return tuning_;
    TrainParams one = params_;
    one.alpha = plan_.quantiles[output];
    return recipe_.tune(one);
  }

  // [output]
  [[nodiscard]] std::vector<double> percentiles_of(std::span<const double> values) const {
    std::vector<double> found;
    for (const u32 share : setup_.refit_shares) {
      found.push_back(weighted_percentile(values, setup_.refit_weights, share, team_));
    }
    return found;
  }

  // Returns the labels' own. Robust objectives start from them, since one wild label can carry off the mean.
  std::vector<double> plan_percentiles(const Weights& weights) {
    for (u32 output = 0; output < plan_.output_count; ++output) {
      setup_.refit_shares.push_back(plan_.refits_leaves ? static_cast<u32>(tuning_of(output).percentile * 0x1p32)
                                                        : kHalfShare);
    }
    Weights used = weights;
    if (recipe_.relative) {
      const auto relative = [&](std::size_t row) { return weights[row] / std::max(1.0, std::abs(train_.labels[row])); };
      used = scale_weights(map_rows(train_.row_count, relative), team_).weights;
    }
    setup_.refit_weights =
        map_rows(used.size(), [&](std::size_t row) { return percentile_weight(used[row], plan_.row_count); });
    return percentiles_of(train_.labels);
  }

  [[nodiscard]] bool has_offsets(std::size_t set) const {
    return !request_.sets[set].init_scores.empty() || !request_.earlier_scores.empty();
  }

  // The base scores [output], from the constants that would be best without offsets.
  [[nodiscard]] std::vector<double> choose_starts(const std::vector<double>& constants, const Weights& weights) const {
    if (!params_.boost_from_average || !request_.earlier_scores.empty()) return std::vector<double>(constants.size());
    if (objective_.task == Task::kSurvival) return {survival_start(plan_, tuning_, train_, weights)};
    if (train_.init_scores.empty() || objective_.task == Task::kRanking) return constants;
    if (!recipe_.robust) return {best_constant_beside_offsets(plan_, tuning_, train_, weights, constants.front())};
    const auto rest =
        map_rows(train_.row_count, [&](std::size_t row) { return train_.labels[row] - offset(0, row, 0); });
    return percentiles_of(rest);
  }

  // What the init_score column and an earlier model add to a row's raw score.
  [[nodiscard]] double offset(std::size_t set, std::size_t row, std::size_t output) const {
    const Dataset& data = request_.sets[set];
    const double earlier =
        request_.earlier_scores.empty() ? 0 : request_.earlier_scores[set][row * plan_.output_count + output];
    return data.init_scores.empty() ? earlier : earlier + data.init_scores[row];
  }

  // How far from `centre` the training scores must be able to go.
  [[nodiscard]] double deviation(double centre, double start) const {
    const auto of_label = [&](std::size_t row) { return std::abs(train_.labels[row] - centre); };
    double largest = max_over_team(team_, train_.row_count, of_label);
    if (recipe_.robust && largest > 0) {
      const std::vector<double> sizes = map_rows(train_.row_count, of_label);
      const std::vector<u32> counts = map_rows(sizes.size(), [&](std::size_t row) {
        return sizes[row] == 0 ? 0 : recipe_.relative && !setup_.refit_weights.empty() ? setup_.refit_weights[row] : 1;
      });
      const double median = weighted_percentile(sizes, counts, kHalfShare, team_);
      const double reach = std::ldexp(median, kFarLabelBits);
      const double far = max_over_team(team_, train_.row_count,
                                       [&](std::size_t row) { return of_label(row) <= reach ? of_label(row) : 0; });
      const double for_far = std::ldexp(far, kDeviationBits + kFarLabelHeadroom - top_bit(u64{kScoreLimit}));
      largest = std::min(largest, std::max(std::ldexp(median, kOutlierBits), for_far));
    }
    if (has_offsets(0) || start != centre) {
      const auto of_start = [&](std::size_t row) { return std::abs(start + offset(0, row, 0) - centre); };
      largest = std::max(largest, max_over_team(team_, train_.row_count, of_start));
    }
    return largest > 0 ? largest : std::abs(centre);
  }

  void choose_step(double constant, double start) {
    if (label_form() == kLabelSteps) {
      plan_.score_exponent = std::max(exponent_of(deviation(constant, start)) + 1 - kDeviationBits, -1000);
      plan_.centre = on_a_step(constant);
      if (!recipe_.robust) plan_.sane_score_limit = i64{64} << kDeviationBits;
    } else {
      plan_.score_exponent = -32 - exponent_of(plan_.sigmoid_slope);
    }
    steps_per_unit_ = power_of_two(-plan_.score_exponent);
    const double slope = std::ldexp(plan_.sigmoid_slope, -exponent_of(plan_.sigmoid_slope));
    setup_.rules = {
        .first = real_of(tuning_.first),
        .second = real_of(tuning_.second),
        .centre = real_of(plan_.centre),
        .score_exponent = plan_.score_exponent,
        .gradient_exponent = 0,
        .hessian_exponent = 0,
        .slope = static_cast<u32>(slope * 0x1p31),
        .halving_rate = static_cast<u32>(slope * std::numbers::log2e * 0x1p30),
        .hessian_factor = stored_from_real(real_of(plan_.output_count / std::max(plan_.output_count - 1.0, 1.0)), 0)};
    setup_.loss_rules = {.parameter = 0,
                         .centre = real_of(plan_.centre),
                         .slope = setup_.rules.slope,
                         .halving_rate = setup_.rules.halving_rate,
                         .score_exponent = plan_.score_exponent,
                         .link = static_cast<u32>(objective_.transform),
                         .label_form = label_form(),
                         .shift = 0,
                         .distribution = static_cast<u32>(params_.aft_loss_distribution),
                         .padding = 0};
  }

  [[nodiscard]] double on_a_step(double raw) const {
    return std::ldexp(std::floor(std::ldexp(raw, -plan_.score_exponent) + 0.5), plan_.score_exponent);
  }

  [[nodiscard]] i64 steps(double raw, i64 limit) const {
    return rounded((raw - plan_.centre) * steps_per_unit_, limit);
  }

  void set_start(double constant, const std::vector<double>& starts) {
    setup_.typical_score = steps(on_a_step(constant), kScoreLimit);
    for (const double start : starts) {
      plan_.base_scores.push_back(on_a_step(start));
      setup_.start_scores.push_back(steps(plan_.base_scores.back(), kScoreLimit));
    }
  }

  [[nodiscard]] i64 encode_label(double label) const {
    if (label_form() == kLabelSteps) return steps(label, kLabelLimit);
    if (objective_.task == Task::kSurvival && setup_.shape == Shape::kPointwise) return aft_label(label);
    return label_form() == kLabelReal ? real_of(label) : static_cast<i64>(label);
  }

  [[nodiscard]] SetSetup encode_set(std::size_t set) const {
    SetSetup result;
    result.data = request_.sets[set];
    result.label_form = label_form();
    const std::size_t count = result.data.row_count;
    const std::span<const double> labels = result.data.labels;
    if (label_form() == kLabelWhole && max_over_rows(count, [&](std::size_t row) { return labels[row]; }) < 256) {
      result.byte_labels = map_rows(count, [&](std::size_t row) { return static_cast<u8>(labels[row]); });
    } else {
      result.labels = map_rows(count, [&](std::size_t row) { return encode_label(labels[row]); });
    }
    const auto reaches = [](const std::vector<i64>& values, i64 limit) {
      return max_over_rows(values.size(), [&](std::size_t at) { return static_cast<double>(magnitude(values[at])); }) >=
             static_cast<double>(limit);
    };
    if (set > 0 && label_form() == kLabelSteps && reaches(result.labels, kLabelLimit)) {
      result.label_form = kLabelFar;
      result.labels = map_rows(count, [&](std::size_t row) { return real_of(labels[row] - plan_.centre); });
    }
    if (has_offsets(set)) {
      result.start_scores = map_rows(count * plan_.output_count, [&](std::size_t index) {
        return steps(plan_.base_scores[index / count] + offset(set, index % count, index / count), kScoreLimit);
      });
      if (reaches(result.start_scores, kScoreLimit)) {
        fail(Fault::kData,
             "{} starts from a raw score more than {:g} from {:g}, which is out of range; check data.init_score{}",
             set_name(request_, set), std::ldexp(kScoreLimit, plan_.score_exponent), plan_.centre,
             objective_.transform == Transform::kExp ? ", which must be a logarithm" : "");
      }
    }
    return result;
  }

  void find_label_range() {
    const std::size_t count = train_.row_count;
    setup_.least_label =
        encode_label(-max_over_team(team_, count, [&](std::size_t row) { return -train_.labels[row]; }));
    setup_.greatest_label =
        encode_label(max_over_team(team_, count, [&](std::size_t row) { return train_.labels[row]; }));
  }

  void find_hessian_units() {
    const Spread weights = train_.weights.empty() ? Spread() : spread_of(train_, train_.weights, team_);
    plan_.typical_hessian = weights.median;
    plan_.light_hessian = weights.low;
    plan_.log_link = tuning_.log_link;
    if (setup_.shape == Shape::kRisks) plan_.log_link.event = weights.low;
    if (recipe_.usual_hessian == nullptr) return;
    const std::vector<double> sizes = map_rows(train_.row_count, [&](std::size_t row) {
      const double label = train_.labels[row];
      if (objective_.transform == Transform::kExp) return label;
      if (objective_.transform == Transform::kSigmoid) return std::min(label, 1 - label);
      return std::abs(label - plan_.base_scores.front() - offset(0, row, 0));
    });
    const auto usual = [&](double size) { return recipe_.usual_hessian(tuning_, size); };
    const Spread spread = spread_of(train_, sizes, team_);
    plan_.typical_hessian *= usual(spread.median);
    plan_.light_hessian *= std::min(usual(spread.low), usual(spread.high));
    plan_.log_link.event = plan_.light_hessian;
    if (recipe_.prior_events == 0 || setup_.least_label != 0) return;
    // The prior must not outweigh the data of a small table.
    const double mean = portable_exp(static_cast<double>(setup_.typical_score) / steps_per_unit_);
    const double all_rows = static_cast<double>(plan_.row_count) * weights.median * usual(mean);
    plan_.prior_hessian = std::min(recipe_.prior_events * plan_.light_hessian, all_rows / 256);
  }

  // Gradients in true units are scaled so that those of the extreme labels at the typical score are near 1.
  template <typename Pair>
  void fit_gradient_units(Pair (*gradient)(ObjectiveRules, i64, i64)) {
    if constexpr (std::is_same_v<Pair, RealPair>) {
      const RealPair low = gradient(setup_.rules, setup_.typical_score, setup_.least_label);
      const RealPair high = gradient(setup_.rules, setup_.typical_score, setup_.greatest_label);
      setup_.rules.gradient_exponent = leading_exponent(std::max(real_abs(low.gradient), real_abs(high.gradient)));
      setup_.rules.hessian_exponent = leading_exponent(std::max(low.hessian, high.hessian));
    }
  }

  // The objectives in 32-bit arithmetic measure errors, or logits, in units of 2^32 steps.
  void choose_gradient_units() {
    const i32 unit = plan_.score_exponent + 32;
    setup_.rules.gradient_exponent = label_form() == kLabelSteps ? unit : -unit;
    setup_.rules.hessian_exponent = label_form() == kLabelSteps ? 0 : -2 * unit;
#define FIT_UNITS(number, name) \
  if (setup_.code == (number)) fit_gradient_units(name##_gradient);
    // Survival's gradients have no unit.
    if (objective_.task == Task::kSurvival) return;
    POINTWISE_OBJECTIVES(FIT_UNITS)
  }

  const TrainParams& params_;
  const ScoringRequest& request_;
  const Dataset& train_;
  Team& team_;
  const Objective& objective_;
  const Recipe& recipe_;
  ObjectiveConstants tuning_;
  double steps_per_unit_ = 0;
  ScoringPlan plan_;
  ScoringSetup setup_;
};

}  // namespace

ScoringPlan plan_one_label(const TrainParams& params, const ScoringRequest& request) {
  return Planner(params, request).plan();
}

std::vector<double> raw_scores(const ScoringPlan& plan, std::span<const i64> scores) {
  const std::size_t row_count = scores.size() / plan.output_count;
  return map_rows(scores.size(), [&](std::size_t index) {
    const i64 score = scores[index % plan.output_count * row_count + index / plan.output_count];
    const ScoreSteps steps = plan.steps_of(index % plan.output_count);
    return steps.centre + static_cast<double>(score) * power_of_two(steps.exponent);
  });
}

}  // namespace trainer
