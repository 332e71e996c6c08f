#include "engine/job/train.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/base/log.h"
#include "engine/base/stop.h"
#include "engine/base/stopwatch.h"
#include "engine/config/presets.h"
#include "engine/job/checkpointer.h"
#include "engine/job/ensemble/ensemble.h"
#include "engine/job/finish.h"
#include "engine/job/teamwork.h"

namespace trainer {
namespace {

// For the message of a run that is ending anyway: a failure to save must not hide the first cause.
std::string save_and_say(Checkpointer& checkpointer, const Booster& booster) {
  if (booster.round_count() == 0) return "no round was finished";
  try {
    checkpointer.save();
  } catch (const Error& error) {
    return fmt::format("no checkpoint could be saved: {}", error.what());
  }
  return fmt::format("{} rounds are saved in {}, and --resume continues from there", booster.round_count(),
                     checkpointer.path());
}

// Ends early on a stop request, and when the job's time is up, though not before the first round.
void run_rounds(Booster& booster, Checkpointer& checkpointer, const Config& config, const TrainOptions& options,
                const Stopwatch& job_time) {
  Team& team = *booster.scoring().team;
  for (bool has_time = true; !stop_request().is_made() && team.any(has_time && !booster.finished());) {
    booster.add_round();
    checkpointer.save_if_due();
    if (options.on_round) {
      options.on_round({booster.round_count(), config.train.num_iterations, booster.state().history,
                        job_time.seconds_left(config.train.max_seconds)});
    }
    has_time = !job_time.exceeds(config.train.max_seconds);
  }
}

void boost(Booster& booster, Checkpointer& checkpointer, const Config& config, const TrainOptions& options,
           const Stopwatch& job_time) {
  std::string saved;
  {
    const StopRequest::Heeding heeding(stop_request());
    try {
      run_rounds(booster, checkpointer, config, options, job_time);
    } catch (const Stopped&) {
      // The request cut short a wait for other ranks.
      saved = save_and_say(checkpointer, booster);
    }
    const bool wanted = options.resume || config.output.checkpoint_every > 0 || !booster.finished();
    if (wanted && !stop_request().is_made()) checkpointer.save();
    if (stop_request().is_made() && saved.empty()) saved = save_and_say(checkpointer, booster);
  }
  if (stop_request().is_made()) {
    if (saved.empty()) saved = save_and_say(checkpointer, booster);
    throw Stopped(fmt::format("stopped by {}; {}", stop_request().cause(), saved));
  }
}

void explain_ending(const Booster& booster, const TrainParams& params, const BoostingInput& problem) {
  if (!booster.finished()) {
    info("max_seconds = {} ran out after round {}; --resume continues from there", params.max_seconds,
         booster.round_count());
  }
  const Curve* watched = booster.watched_curve();
  if (params.early_stopping_round > 0 && watched != nullptr && booster.round_count() > 0) {
    const double best = watched->values[booster.best_round() - 1];
    if (std::isnan(best)) {
      warn(Fault::kData, "{} is undefined on the set {}, so early stopping had nothing to watch", watched->metric,
           watched->set);
    } else {
      info("keeping round {} of {}, the best by {} on {}", booster.best_round(), booster.round_count(), watched->metric,
           watched->set);
    }
  }
  const auto splits = [](const Round& round) {
    return std::ranges::any_of(round, [](const FittedTree& tree) { return !tree.branches.empty(); });
  };
  // Where no feature varies, reading the data has said so already.
  const bool features_vary = problem.sets.front().layout->cell_count > 0;
  if (features_vary && booster.round_count() > 0 && std::ranges::none_of(booster.state().rounds, splits)) {
    warn(Fault::kData,
         "no tree found a split in the {} training rows; check the label, or lower min_data_in_leaf ({}), "
         "min_sum_hessian_in_leaf ({}) or min_gain_to_split ({})",
         booster.scoring().row_count, params.min_data_in_leaf, params.min_sum_hessian_in_leaf,
         params.min_gain_to_split);
  }
}

void collect(TrainResult& result, Booster& booster, const PreparedJob& job) {
  result.params = job.config.train;
  result.train = job.loaded.train;
  result.iterations = static_cast<int>(booster.round_count());
  result.best_iteration = static_cast<int>(booster.best_round());
  result.history = booster.state().history;
  result.model = booster.model(booster.best_round());
  result.model.parameters.clear();
  for (Setting& setting : model_settings(job.config.train)) {
    result.model.parameters.push_back({std::move(setting.name), std::move(setting.json)});
  }
  booster.check_scores(booster.best_round());
  std::vector<std::vector<double>> scores = booster.final_scores(booster.best_round());
  result.sets.push_back({"train", job.loaded.train_row_count});
  for (std::size_t set = 0; set < job.loaded.others.size(); ++set) {
    const NamedSet& table = job.loaded.others[set];
    result.sets.push_back({table.name, table.data.row_count});
    result.scored.push_back({table, std::move(scores[set + 1])});
  }
}

// Null if there is none.
const NamedSet* first_validation_set(const PreparedJob& job) {
  const auto found = std::ranges::find(job.loaded.others, false, &NamedSet::is_test);
  return found == job.loaded.others.end() ? nullptr : &*found;
}

// A validation set that only watches leaves no trace in the model.
std::optional<HeldOut> steering_rows(const PreparedJob& job, const TrainResult& result) {
  const Config& config = job.config;
  const bool decides = config.train.decision.needs_rows();
  const u32 watched = config.train.early_stopping_round > 0 ? watched_set(job) : 0;
  const NamedSet* set = decides || watched == 0 ? first_validation_set(job) : &job.loaded.others[watched - 1];
  const bool steers = decides || config.data.valid_fraction > 0 || watched > 0;
  if (set == nullptr || !steers) return std::nullopt;
  return held_out_rows(result.scored[set - job.loaded.others.data()]);
}

// The part of a rank that does not lead: it has no held-out set, so the leader says whether there is another round.
TrainResult follow(const PreparedJob& job, Runner& runner, bool resume) {
  runner.load(make_problem(job, job.loaded.train, {}));
  const std::unique_ptr<Booster> booster = runner.start(job.config.train);
  Checkpointer checkpointer(job, runner.problem(), *booster);
  if (resume) checkpointer.resume();
  while (runner.team().any(false)) booster->add_round();
  TrainResult result;
  describe_devices(runner, result);
  return result;
}

}  // namespace

TrainResult run_training(const Config& config, const TrainOptions& options) {
  if (is_ensemble(config)) return train_ensemble(config, options);
  const Stopwatch job_time;
  Runner runner(config.device, options.profile, options.ranks);
  require_same_job(config, options, runner.division());
  const PreparedJob job = prepare_job(config, runner, 1, {options.resume, options.side_scorers});
  if (options.on_loaded) options.on_loaded(job.loaded, job.config.train);
  if (runner.team().leads()) check_decision_ahead(job.config, job.loaded.schema, first_validation_set(job));
  const TrainingSample sample = sample_training(job.loaded, runner.team());
  const std::size_t rank_count = runner.team().size();
  const bool has_rows = job.loaded.train.data.row_count > 0;
  if (options.ranks != nullptr) options.ranks->regroup(has_rows);
  if (!runner.team().leads()) return has_rows ? follow(job, runner, options.resume) : TrainResult();

  BoostingInput problem = make_problem(job, job.loaded.train, job.loaded.others);
  problem.watched_set = watched_set(job);
  if (problem.watched_set == 0 && config.train.early_stopping_round > 0) {
    warn(Fault::kUsage, "early_stopping_round has no effect without data.valid or data.valid_fraction");
  }
  runner.load(std::move(problem));
  const std::unique_ptr<Booster> booster = runner.start(job.config.train);
  Checkpointer checkpointer(job, runner.problem(), *booster);
  if (options.resume) checkpointer.resume();

  TrainResult result;
  result.resumed_from = static_cast<int>(booster->round_count());
  try {
    if (options.ranks != nullptr) options.ranks->take_traffic();
    const Stopwatch boost_time;
    boost(*booster, checkpointer, job.config, options, job_time);
    result.seconds = {.read = job.loaded.read_seconds, .bin = job.loaded.bin_seconds, .boost = boost_time.seconds()};
    describe_work(runner, options.ranks, result);
    describe_devices(runner, result);
    collect(result, *booster, job);
    job.loaded.require_unchanged();
  } catch (const Error& error) {
    if (error.fault() != Fault::kDevice && rank_count == 1) throw;
    fail(error.fault(), "{}; {}", error.what(), save_and_say(checkpointer, *booster));
  }
  explain_ending(*booster, job.config.train, runner.problem());
  finish_model(result.model, job.config.train.decision, sample, steering_rows(job, result));
  if (!config.output.report.empty()) result.training_curves = training_curves(*booster, job.config.train);
  result.rank_count = static_cast<int>(rank_count);

  if (options.profile) result.bandwidth = runner.measure_bandwidth();
  return result;
}

}  // namespace trainer
