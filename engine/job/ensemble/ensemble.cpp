#include "engine/job/ensemble/ensemble.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/base/parallel.h"
#include "engine/config/presets.h"
#include "engine/job/ensemble/presets.h"
#include "engine/model/blend.h"

namespace trainer {
namespace {

constexpr int kFreePicks = 5;
// A finalist with this share more loss than the best fit must earn its place.
constexpr double kFinalistMargin = 0.1;
// A quarter more rows bear 15% more rounds.
constexpr double kRoundsPerGrowth = 0.6;
// What a member overfits, the others average out.
constexpr double kRoundsInBlend = 1.25;
// A refit's smaller steps gain little beyond these, and every tree costs each prediction.
constexpr double kMostPace = 3;
constexpr double kMemberRounds = 600;
constexpr double kModelTrees = 5000;

struct Pick {
  const Tryout* fit;
  double weight;
};

void add_scaled(std::vector<double>& sums, std::span<const double> scores, double weight) {
  sums.resize(scores.size());
  for (std::size_t place = 0; place < sums.size(); ++place) sums[place] += weight * scores[place];
}

// A few thousand rows choose weights little better than chance, so each sound finalist has one pick to begin with. Each
// further pick is the fit that most lowers the loss of the mean. The weightiest comes first.
std::vector<Pick> pick_blend(const Fitter& fitter, const std::vector<Tryout>& fits) {
  std::vector<int> counts(fits.size());
  std::vector<double> sums(fits.front().scores.size());
  double total = 0;
  const auto take = [&](std::size_t number) {
    add_scaled(sums, fits[number].scores, 1);
    ++counts[number];
    ++total;
  };
  const double least = best_fit(fits).loss;
  for (std::size_t number = 0; number < fits.size(); ++number) {
    if (fits[number].is_finalist && fits[number].loss <= least + kFinalistMargin * std::abs(least)) take(number);
  }
  for (int pick = 0; pick < kFreePicks; ++pick) {
    std::vector<double> losses(fits.size());
    parallel_for(fits.size(), [&](std::size_t number) {
      std::vector<double> means = sums;
      add_scaled(means, fits[number].scores, 1);
      for (double& mean : means) mean /= total + 1;
      losses[number] = fitter.loss(fitter.metric(), fits[number].members.front().model, means);
    });
    take(std::ranges::min_element(losses) - losses.begin());
  }
  std::vector<Pick> picks;
  for (std::size_t number = 0; number < fits.size(); ++number) {
    if (counts[number] > 0) picks.push_back({&fits[number], counts[number] / total});
  }
  std::ranges::stable_sort(picks, std::greater(), &Pick::weight);
  return picks;
}

// Each class's tree steps as if the others stood still, so together they grow too sure. Returns the factor on the raw
// scores that gives the least held-out log loss.
double best_sharpness(const Fitter& fitter, std::span<const Pick> picks) {
  constexpr double kStep = 0.025;
  constexpr int kMostSteps = 12;
  const TrainParams& params = fitter.job().config.train;
  const Model& model = picks.front().fit->members.front().model;
  const bool has_offsets = !fitter.rows().judged.set.data.init_scores.empty();
  if (params.preset == Preset::kOff || !model.has_several_classes() || has_offsets) return 1;
  const Metric metric = parse_metrics({}, objective_named(params.objective), params).front();
  const auto loss_at = [&](int steps) {
    std::vector<double> scores;
    for (const auto& [fit, weight] : picks) add_scaled(scores, fit->scores, weight * (1 + kStep * steps));
    return fitter.loss(metric, model, scores);
  };
  int steps = 0;
  double least = loss_at(0);
  for (const int direction : {-1, 1}) {
    for (; std::abs(steps + direction) <= kMostSteps; steps += direction) {
      const double loss = loss_at(steps + direction);
      if (!(loss < least)) break;
      least = loss;
    }
  }
  return 1 + kStep * steps;
}

// How many steps a refit takes for each of a hasty fit's. Members share the model's trees by weight, as a light one's
// noise hardly shows. One with more rounds than its share has so much to learn that larger steps do it no harm.
double pace_of(const Pick& pick, double rounds) {
  const double share = pick.weight * kModelTrees;
  if (rounds > share)
    return max(share / rounds, min(1.0, pick.fit->candidate.params.learning_rate / kHighestPresetRate));
  const double affordable = min(kMemberRounds, share / pick.fit->members.front().model.output_count);
  return std::clamp(affordable / rounds, 1.0, kMostPace);
}

// With the rounds that the folds from `first` up to `end` chose.
Candidate refit_of(const Fitter& fitter, const Pick& pick, std::size_t first, std::size_t end) {
  const Tryout& fit = *pick.fit;
  const Config& config = fitter.job().config;
  Candidate candidate = fit.candidate;
  TrainParams& params = candidate.params;
  if (std::exchange(params.early_stopping_round, 0) <= 0) return candidate;
  double rounds = 0;
  for (std::size_t fold = first; fold < end; ++fold) {
    const double growth = min(fitter.growth_of(fold), 2.0) - 1;
    rounds += fit.members[fold].best_round * (1 + kRoundsPerGrowth * growth) / static_cast<double>(end - first);
  }
  if (pick.weight < 1 && !fit.members.front().model.has_several_classes()) rounds *= kRoundsInBlend;
  const double pace = chooses_in_haste(config) ? pace_of(pick, rounds) : 1;
  params.learning_rate /= pace;
  const auto count = static_cast<int>(std::round(rounds * pace));
  const bool capped = config.has("train.num_iterations") || params.preset == Preset::kOff;
  params.num_iterations = capped ? min(count, params.num_iterations) : count;
  return candidate;
}

// The models that are summed, and what the reports say of them.
class Parts {
 public:
  explicit Parts(double sharpness) : sharpness_(sharpness) {}

  void add(const TrainedMember& member, const Candidate& candidate, double weight) {
    members_.push_back(&member);
    parts_.push_back({&member.model, weight * sharpness_});
    const TrainParams& params = candidate.params;
    described_.push_back(
        {candidate.name, weight, static_cast<int>(member.best_round), params.learning_rate, params.num_leaves});
    if (parts_.size() == 1) params_ = params;
  }

  // Of `count` of the members' sets, from `first` on.
  [[nodiscard]] std::vector<std::vector<double>> scores(std::size_t first, std::size_t count) const {
    std::vector<std::vector<double>> sums(count);
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      for (std::size_t set = 0; set < count; ++set)
        add_scaled(sums[set], members_[part]->scores[first + set], parts_[part].weight);
    }
    return sums;
  }

  void make_model(const PreparedJob& job, Ensemble& ensemble) const {
    Model& model = ensemble.model = blend_models(parts_, job.loaded.schema.features.size());
    model.parameters.clear();
    for (const auto& settings : {model_settings(params_), ensemble_settings(job.config)}) {
      for (const Setting& setting : settings) model.parameters.push_back({setting.name, setting.json});
    }
    ensemble.choices.members = described_;
    for (const Feature& feature : model.schema.features) {
      if (feature.derived) ensemble.choices.features.push_back(feature.name);
    }
  }

 private:
  double sharpness_;
  std::vector<const TrainedMember*> members_;
  std::vector<BlendPart> parts_;
  std::vector<ChosenMember> described_;
  TrainParams params_;
};

// False if time ran out, as a model with too few rounds is worse than one with too few rows.
bool refit_picks(Fitter& fitter, std::span<const Pick> picks, Ensemble& ensemble) {
  const auto bags = static_cast<std::size_t>(fitter.job().config.train.bags);
  std::vector<Candidate> candidates;
  for (const Pick& pick : picks) {
    for (std::size_t bag = 0; bag < bags; ++bag) {
      Candidate candidate = refit_of(fitter, pick, bag, bags > 1 ? bag + 1 : fitter.fold_count());
      candidate.params = reseeded(std::move(candidate.params), candidates.size());
      candidate.features.draw = static_cast<u32>(candidates.size());
      candidates.push_back(std::move(candidate));
    }
  }
  const std::vector<TrainedMember> members = fitter.refit(candidates);
  if (fitter.stages().ran_out()) return false;
  Parts parts(ensemble.choices.sharpness);
  for (std::size_t number = 0; number < members.size(); ++number) {
    parts.add(members[number], candidates[number], picks[number / bags].weight / static_cast<double>(bags));
  }
  parts.make_model(fitter.job(), ensemble);
  ensemble.test_scores = parts.scores(1, fitter.rows().tests.size());
  return true;
}

}  // namespace

Ensemble fit_ensemble(Fitter& fitter) {
  const TrainParams& params = fitter.job().config.train;
  const JobRows& rows = fitter.rows();
  const std::vector<Tryout> fits = try_candidates(fitter, params.preset);
  const std::vector<Pick> picks =
      params.preset == Preset::kBest ? pick_blend(fitter, fits) : std::vector{Pick{&best_fit(fits), 1}};

  Ensemble ensemble;
  Choices& choices = ensemble.choices;
  choices.preset = params.preset;
  choices.fold_count = rows.folds.size();
  choices.metric = fitter.metric().name;
  for (const Tryout& fit : rows.judged.places.empty() ? std::span<const Tryout>() : fits) {
    const auto pick = std::ranges::find(picks, &fit, &Pick::fit);
    choices.trials.push_back({fit.candidate.name, fitter.metric().higher_is_better() ? -fit.loss : fit.loss,
                              pick == picks.end() ? 0 : pick->weight});
  }
  const TrainedMember& first = picks.front().fit->members.front();
  ensemble.history = first.state.history;
  ensemble.best_round = first.best_round;
  ensemble.round_count = first.round_count;

  choices.sharpness = best_sharpness(fitter, picks);
  Parts parts(choices.sharpness);
  for (const auto& [fit, weight] : picks) {
    add_scaled(ensemble.judged_scores, fit->scores, weight * choices.sharpness);
    for (const TrainedMember& member : fit->members) {
      parts.add(member, fit->candidate, weight / static_cast<double>(fit->members.size()));
    }
  }
  ensemble.validation_scores = parts.scores(fitter.first_validation_set(), rows.validation.size());
  choices.refitted =
      params.refit && !rows.judged.places.empty() && !fitter.stages().ran_out() && refit_picks(fitter, picks, ensemble);
  if (choices.refitted) return ensemble;
  parts.make_model(fitter.job(), ensemble);
  ensemble.test_scores = parts.scores(fitter.first_validation_set() + rows.validation.size(), rows.tests.size());
  return ensemble;
}

int ensemble_run_count(const TrainParams& params) {
  if (params.preset != Preset::kOff) return params.bags * (params.preset == Preset::kBest ? 4 : 1);
  return params.bags * (params.refit ? 2 : 1);
}

}  // namespace trainer
