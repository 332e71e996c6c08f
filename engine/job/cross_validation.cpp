#include "engine/job/cross_validation.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/base/log.h"
#include "engine/base/stopwatch.h"
#include "engine/job/members.h"
#include "engine/job/prepared_job.h"
#include "engine/objective/decision/fit.h"

namespace trainer {
namespace {

constexpr u32 kLeastStretch = 10;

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

  Member member(std::size_t number) {
    Fold& fold = folds_[number];
    return {.params = job_.config.train,
            .problem = [this, &fold] { return std::make_shared<BoostingInput>(split(fold.block)); },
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
      info("fold {} of {}: {} {:.6g} at round {}", &fold - folds_.data() + 1, folds_.size(), metrics_.front().name,
           fold.metrics.front(), kept_rounds_);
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

  [[nodiscard]] BoostingInput split(u32 block) const {
    std::vector<u32> training;
    std::vector<u32> held_out;
    for (u32 row = 0; row < blocks_.size(); ++row) {
      if (blocks_[row] == block) {
        held_out.push_back(row);
      } else if (blocks_[row] < block || !chronological_) {
        training.push_back(row);
      }
    }
    if (training.empty() || held_out.empty()) {
      fail(Fault::kUsage, "the data cannot be cut into {} {} folds that all have rows; use fewer", folds_.size(),
           result_.method);
    }
    NamedSet valid = take_rows(job_.loaded.train, held_out);
    valid.name = "held out";
    return make_problem(job_, take_rows(job_.loaded.train, training), {&valid, 1});
  }

  void watch(Fold& fold, const Booster& booster) {
    if (booster.scoring().metrics.empty()) fail(Fault::kUsage, "cv needs a metric, and train.metric names none");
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
}

}  // namespace

CrossValidation cross_validate(Config config, u32 fold_count) {
  if (fold_count < 2) fail(Fault::kUsage, "--folds is {}; use 2 or more", fold_count);
  keep_to_training_data(config);
  Runner runner(config.device, false);
  const PreparedJob job = prepare_job(std::move(config), runner, static_cast<int>(fold_count));
  Folds folds(job, runner, fold_count);
  runner.open();
  const Stopwatch time;
  Members members(runner, fold_count, [&](std::size_t fold) { return folds.member(fold); });
  const auto [iterations, best_iteration] = train_until_stopped(members, folds, job.config.train);
  info("trained {} folds in {:.3f} s", fold_count, time.seconds());
  folds.keep_rounds(best_iteration);
  members.end();
  job.loaded.require_unchanged();
  CrossValidation result = folds.take_result();
  result.iterations = static_cast<int>(iterations);
  result.best_iteration = static_cast<int>(best_iteration);
  return result;
}

}  // namespace trainer
