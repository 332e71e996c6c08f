#include "engine/job/cross_validation.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/base/log.h"
#include "engine/job/prepared_job.h"

namespace trainer {
namespace {

struct Fold {
  u32 block = 0;  // the one that it holds out
  BoostState state;
  std::vector<double> scores;
  std::vector<double> metrics;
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

  // Brings every fold to this many rounds, whether it has fewer or more.
  void train_to(u32 round_count) {
    for (Fold& fold : folds_) {
      train(fold, round_count);
      info("fold {} of {}: {} {:.6g} at round {}", &fold - folds_.data() + 1, folds_.size(), metrics_.front().name,
           fold.metrics.front(), round_count);
    }
  }

  [[nodiscard]] bool higher_is_better() const { return metrics_.front().higher_is_better(); }

  [[nodiscard]] double mean_of_first_metric(u32 round) const {
    double sum = 0;
    for (const Fold& fold : folds_) sum += fold.state.history.front().values[round];
    return sum / static_cast<double>(folds_.size());
  }

  CrossValidation take_result() {
    for (std::size_t metric = 0; metric < metrics_.size(); ++metric) result_.metrics.push_back(summarise(metric));
    for (Fold& fold : folds_) result_.scores.push_back(std::move(fold.scores));
    std::vector<u32> places(folds_.size());
    for (std::size_t row = 0; row < blocks_.size(); ++row) {
      if (blocks_[row] < folds_.front().block) continue;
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

  void train(Fold& fold, u32 round_count) {
    TrainParams params = job_.config.train;
    params.num_iterations = static_cast<int>(round_count);
    runner_.load(split(fold.block));
    const std::unique_ptr<Booster> booster = runner_.start(params);
    metrics_ = booster->scoring().metrics;
    if (metrics_.empty()) fail(Fault::kUsage, "cv needs a metric, and train.metric names none");
    if (!fold.state.rounds.empty()) booster->restore(std::move(fold.state));
    while (!booster->finished()) booster->add_round();
    fold.state = booster->state();
    fold.scores = std::move(booster->final_scores(round_count).back());
    result_.outline = booster->model(0);

    const Dataset& held_out = runner_.problem().sets.back();
    const ScoredRows rows{.transform = result_.outline.transform,
                          .sigmoid_slope = result_.outline.sigmoid_slope,
                          .scores_per_row = result_.outline.trees_per_round,
                          .scores = fold.scores,
                          .labels = held_out.labels,
                          .weights = held_out.weights,
                          .group_starts = held_out.group_starts,
                          .groups = {}};
    fold.metrics.clear();
    for (const Metric& metric : metrics_) fold.metrics.push_back(compute_metric(metric, rows));
  }

  [[nodiscard]] FoldMetric summarise(std::size_t metric) const {
    FoldMetric summary;
    summary.name = metrics_[metric].name;
    for (const Fold& fold : folds_) summary.values.push_back(fold.metrics[metric]);
    const auto count = static_cast<double>(folds_.size());
    summary.mean = std::accumulate(summary.values.begin(), summary.values.end(), 0.0) / count;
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
  CrossValidation result_;
};

// The device holds one fold at a time, so the folds advance by turns, over ever longer stretches, until the mean stops
// improving. The outcome is that of folds trained in step. Returns the rounds run and the round kept.
std::pair<u32, u32> train_until_stopped(Folds& folds, const TrainParams& params) {
  const auto most = static_cast<u32>(params.num_iterations);
  const u32 patience = params.early_stopping_round > 0 ? params.early_stopping_round : most;
  u32 trained = static_cast<u32>(min<u64>(most, u64{3} * patience));
  folds.train_to(trained);
  EarlyStopping stopping(params, folds.higher_is_better());
  u32 round = 0;
  for (; round < most && !stopping.stopped(); ++round) {
    if (round == trained) {
      trained = min(most, max(trained + trained / 2, stopping.best_round() + patience));
      folds.train_to(trained);
    }
    stopping.observe(folds.mean_of_first_metric(round));
  }
  if (stopping.best_round() != trained) folds.train_to(stopping.best_round());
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
  const auto [iterations, best_iteration] = train_until_stopped(folds, job.config.train);
  CrossValidation result = folds.take_result();
  result.iterations = static_cast<int>(iterations);
  result.best_iteration = static_cast<int>(best_iteration);
  return result;
}

}  // namespace trainer
