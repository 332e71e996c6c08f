#include "engine/job/cross_validation.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/base/log.h"
#include "engine/base/stopwatch.h"
#include "engine/config/presets.h"
#include "engine/job/ensemble/ensemble.h"
#include "engine/job/ensemble/presets.h"
#include "engine/job/members.h"
#include "engine/job/prepared_job.h"
#include "engine/job/stage_progress.h"
#include "engine/objective/decision/fit.h"

namespace trainer {
namespace {

constexpr u32 kLeastStretch = 10;
constexpr const char* kHeldOutName = "held out";
constexpr const char* kNoMetric = "cv needs a metric, and train.metric names none";

struct Fold {
  u32 block = 0;                // the one that it holds out
  std::vector<double> watched;  // the first metric, by round
  std::vector<double> scores;
  Dataset held_out;
  std::vector<double> metrics;
  std::vector<double> constants;
};

// In time order, the rows are cut into one block more than there are folds, and each fold trains on all before its own.
class Folds {
 public:
  Folds(const PreparedJob& job, Runner& runner, u32 count)
      : job_(job), runner_(runner), chronological_(!job.loaded.train.times.empty()) {
    const TrainParams& params = job.config.train;
    const u32 first_block = chronological_ ? 1 : 0;
    const bool stratified = !job.loaded.schema.classes.empty();
    check_size(count, first_block + count);
    folds_.resize(count);
    blocks_ =
        assign_folds(job.loaded.train, first_block + count, stratified, params.data_random_seed.value_or(params.seed));
    for (u32 fold = 0; fold < count; ++fold) folds_[fold].block = first_block + fold;

    result_.method = stratified ? "stratified" : "shuffled";
    if (!job.loaded.train.data.group_starts.empty()) result_.method = "grouped";
    if (chronological_) result_.method = "chronological";
  }

  [[nodiscard]] FoldRows rows_of(std::size_t number) const {
    const u32 block = folds_[number].block;
    FoldRows rows;
    for (u32 row = 0; row < blocks_.size(); ++row) {
      if (blocks_[row] == block) {
        rows.held_out.push_back(row);
      } else if (blocks_[row] < block || !chronological_) {
        rows.training.push_back(row);
      }
    }
    if (rows.training.empty() || rows.held_out.empty()) {
      fail(Fault::kUsage, "the data cannot be cut into {} {} folds that all have rows; use fewer", folds_.size(),
           result_.method);
    }
    return rows;
  }

  // The fold on the job's own features.
  [[nodiscard]] StageMember plain_run(std::size_t number) const {
    return {job_.config.train, [this, number] {
              const FoldRows rows = rows_of(number);
              NamedSet valid = take_rows(job_.loaded.train, rows.held_out);
              valid.name = kHeldOutName;
              return make_problem(job_, take_rows(job_.loaded.train, rows.training), {&valid, 1});
            }};
  }

  // In place of a member: the whole job on the fold's training rows, to which the held-out ones are a test set.
  Ensemble fit_whole(std::size_t number, Pool& pool, Stages& stages) {
    const FoldRows own = rows_of(number);
    PoolSet test = take_rows(pool.sets().front(), own.held_out);
    test.set.name = kHeldOutName;
    test.set.is_test = true;
    const JobRows rows =
        divide_rows(job_.config, pool.schema(), take_rows(pool.sets().front(), own.training), {&test, 1});
    Fitter fitter(job_, pool, rows, stages);
    Ensemble ensemble = fit_ensemble(fitter);
    folds_[number].scores = std::move(ensemble.test_scores.front());
    folds_[number].held_out = test.set.data;
    ensemble.model.trees.clear();
    result_.outline = ensemble.model;
    const TrainParams& params = job_.config.train;
    metrics_ = parse_metrics(params.metric, objective_named(params.objective), params);
    if (metrics_.empty()) fail(Fault::kUsage, kNoMetric);
    return ensemble;
  }

  Member member(std::size_t number, const StageMember& run) {
    Fold& fold = folds_[number];
    return {.params = run.params,
            .problem = [problem = run.problem] { return std::make_shared<BoostingInput>(problem()); },
            .on_round = [this, &fold](const Booster& booster) { watch(fold, booster); },
            .on_end = [this, &fold](Booster& booster) { judge(fold, booster); }};
  }

  // Before the members end.
  void keep_rounds(u32 count) { kept_rounds_ = count; }

  [[nodiscard]] bool higher_is_better() const { return metrics_.front().higher_is_better(); }

  [[nodiscard]] double mean_of_first_metric(u32 round) const {
    double sum = 0;
    for (const Fold& fold : folds_) sum += fold.watched[round];
    return metrics_.front().compared(sum / static_cast<double>(folds_.size()));
  }

  CrossValidation take_result() {
    measure_folds();
    for (const Fold& fold : folds_) {
      info("fold {} of {}: {} {:.6g}{}", &fold - folds_.data() + 1, folds_.size(), metrics_.front().name,
           fold.metrics.front(), kept_rounds_ > 0 ? fmt::format(" at round {}", kept_rounds_) : "");
    }
    for (std::size_t metric = 0; metric < metrics_.size(); ++metric) result_.metrics.push_back(summarise(metric));
    for (Fold& fold : folds_) result_.scores.push_back(std::move(fold.scores));
    std::vector<u32> places(folds_.size());
    for (std::size_t row = 0; row < blocks_.size(); ++row) {
      if (blocks_[row] < folds_.front().block || blocks_[row] == kNone) continue;
      const u32 fold = blocks_[row] - folds_.front().block;
      result_.rows.push_back({job_.loaded.train.file_row(row), fold, places[fold]++});
    }
    std::ranges::sort(result_.rows, {}, &HeldOutRow::file_row);
    result_.row_count = blocks_.size();
    result_.device = runner_.backend().name();
    return std::move(result_);
  }

 private:
  void check_size(u32 fold_count, u32 block_count) const {
    const Dataset& data = job_.loaded.train.data;
    const bool grouped = !data.group_starts.empty();
    const std::size_t units = grouped ? data.group_starts.size() - 1 : data.row_count;
    if (units < block_count) {
      fail(Fault::kUsage, "{} folds need at least {} {}, and the data has {}; use fewer folds", fold_count, block_count,
           grouped ? "groups" : "rows", units);
    }
  }

  void watch(Fold& fold, const Booster& booster) {
    if (booster.scoring().metrics.empty()) fail(Fault::kUsage, kNoMetric);
    if (&fold == folds_.data() && metrics_.empty()) metrics_ = booster.scoring().metrics;
    fold.watched.push_back(booster.state().history.front().values.back());
  }

  void judge(Fold& fold, Booster& booster) {
    fold.scores = std::move(booster.final_scores(kept_rounds_).back());
    fold.held_out = booster.problem().sets.back();
    fold.held_out.bins = {};
    if (&fold == &folds_.back()) result_.outline = booster.model(0);
  }

  // No fold is judged by a decision that was fitted on its own rows.
  void measure_folds() {
    std::vector<ScoredRows> rows;
    for (const Fold& fold : folds_) {
      rows.push_back(scored_rows(result_.outline, fold.scores, fold.held_out.labels, fold.held_out.weights));
      rows.back().more_labels = fold.held_out.more_labels;
      rows.back().group_starts = fold.held_out.group_starts;
    }
    const std::vector<Decision> decisions = cross_fit_decisions(job_.config.train.decision, rows);
    for (std::size_t number = 0; number < folds_.size(); ++number) {
      rows[number].decision = decisions[number];
      for (const Metric& metric : metrics_) {
        folds_[number].metrics.push_back(compute_metric(metric, rows[number]));
        folds_[number].constants.push_back(constant_metric(metric, rows[number]));
      }
    }
  }

  [[nodiscard]] FoldMetric summarise(std::size_t metric) const {
    FoldMetric summary;
    summary.name = metrics_[metric].name;
    for (const Fold& fold : folds_) summary.values.push_back(fold.metrics[metric]);
    const auto count = static_cast<double>(folds_.size());
    summary.mean = std::accumulate(summary.values.begin(), summary.values.end(), 0.0) / count;
    for (const Fold& fold : folds_) summary.constant += fold.constants[metric] / count;
    double squares = 0;
    for (const double value : summary.values) squares += (value - summary.mean) * (value - summary.mean);
    summary.deviation = std::sqrt(squares / (count - 1));
    return summary;
  }

  const PreparedJob& job_;
  Runner& runner_;
  bool chronological_;
  std::vector<u32> blocks_;  // by row
  std::vector<Fold> folds_;
  std::vector<Metric> metrics_;
  u32 kept_rounds_ = 0;
  CrossValidation result_;
};

// Only the mean over all folds can stop them, so they advance in stretches. Where folds must take turns, going on means
// replaying their trees, and the stretches grow. Returns the rounds run and the round kept.
std::pair<u32, u32> train_until_stopped(Members& members, const Folds& folds, const TrainParams& params) {
  const auto most = static_cast<u32>(params.num_iterations);
  const u32 patience = params.early_stopping_round > 0 ? params.early_stopping_round : most;
  u32 trained = static_cast<u32>(min<u64>(most, u64{2} * patience));
  members.train(trained);
  EarlyStopping stopping(params, folds.higher_is_better());
  u32 round = 0;
  for (; round < most && !stopping.stopped(); ++round) {
    if (round == trained) {
      const u32 least_stretch = members.all_keep_their_place() ? kLeastStretch : trained / 2;
      trained = min(most, max(trained + least_stretch, stopping.best_round() + patience));
      members.train(trained);
    }
    stopping.observe(folds.mean_of_first_metric(round));
  }
  return {round, stopping.best_round()};
}

std::pair<u32, u32> train_together(const PreparedJob& job, Runner& runner, Folds& folds, u32 fold_count,
                                   const std::function<StageMember(std::size_t)>& run_of,
                                   const ProgressCallback& on_round) {
  StageProgress progress("folds", fold_count, {on_round});
  Members members(runner, fold_count,
                  [&](std::size_t fold) { return progress.follow(folds.member(fold, run_of(fold))); });
  const std::pair<u32, u32> rounds = train_until_stopped(members, folds, job.config.train);
  folds.keep_rounds(rounds.second);
  members.end();
  return rounds;
}

// Each fold fits its own derived features. With a preset or bags it also makes its own choices, and the rounds that
// are returned are the last fold's.
std::pair<u32, u32> train_ensembles(const PreparedJob& job, Runner& runner, Folds& folds, u32 fold_count,
                                    const ProgressCallback& on_round) {
  Pool pool(job.loaded);
  Stages stages(runner, {.on_round = on_round});
  const TrainParams& params = job.config.train;
  if (params.preset != Preset::kOff || params.bags > 1) {
    Ensemble last;
    for (u32 fold = 0; fold < fold_count; ++fold) last = folds.fit_whole(fold, pool, stages);
    return {last.round_count, last.best_round};
  }
  JobRows rows;
  rows.training = pool.sets().front();
  rows.judged.set.name = kHeldOutName;
  for (u32 fold = 0; fold < fold_count; ++fold) rows.folds.push_back(folds.rows_of(fold));
  Fitter fitter(job, pool, rows, stages);
  const Candidate candidate = first_candidate(fitter);
  std::vector<StageMember> runs;
  for (u32 fold = 0; fold < fold_count; ++fold) runs.push_back(fitter.member(candidate, fold));
  return train_together(
      job, runner, folds, fold_count, [&](std::size_t fold) { return runs[fold]; }, on_round);
}

void keep_to_training_data(Config& config) {
  if (!config.data.valid.empty() || !config.data.test.empty() || config.data.valid_fraction > 0 ||
      !config.gates.empty()) {
    info("cv uses all of data.train and nothing else; validation sets, test sets and gates are for train");
  }
  if (config.train.max_seconds > 0) warn(Fault::kUsage, "max_seconds has no effect on cv; it needs the train command");
  config.data.valid.clear();
  config.data.test.clear();
  config.data.valid_fraction = 0;
  config.gates.clear();
  config.train.early_stopping_set.clear();
  // Without a preset or bags, a fold has no validation rows to add.
  if (config.train.preset == Preset::kOff && config.train.bags == 1) config.train.refit = false;
}

}  // namespace

CrossValidation cross_validate(Config config, u32 fold_count, const ProgressCallback& on_round) {
  if (fold_count < 2) fail(Fault::kUsage, "--folds is {}; use 2 or more", fold_count);
  keep_to_training_data(config);
  Runner runner(config.device, false);
  const bool plain = !is_ensemble(config);
  const int run_count = static_cast<int>(fold_count) * ensemble_run_count(config.train);
  const PreparedJob job = prepare_job(std::move(config), runner, run_count, {.keeps_tables = !plain});
  Folds folds(job, runner, fold_count);
  runner.open();
  const Stopwatch time;
  const auto [iterations, best_iteration] =
      plain ? train_together(
                  job, runner, folds, fold_count, [&](std::size_t fold) { return folds.plain_run(fold); }, on_round)
            : train_ensembles(job, runner, folds, fold_count, on_round);
  info("trained {} folds in {:.3f} s", fold_count, time.seconds());
  job.loaded.require_unchanged();
  CrossValidation result = folds.take_result();
  result.iterations = static_cast<int>(iterations);
  result.best_iteration = static_cast<int>(best_iteration);
  return result;
}

}  // namespace trainer
