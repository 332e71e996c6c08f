// An ensemble as the train command needs it: on ranks, with its checkpoint, its decision and what the reports show.
#include <algorithm>

#include "engine/base/atomic_file.h"
#include "engine/base/bytes.h"
#include "engine/base/log.h"
#include "engine/base/stop.h"
#include "engine/dataset/row_sample.h"
#include "engine/job/ensemble/ensemble.h"
#include "engine/job/finish.h"
#include "engine/job/teamwork.h"
#include "engine/report/drift.h"
#include "engine/report/report.h"

namespace trainer {
namespace {

// Every rank reads the whole table, and trains on its share of each member's rows. Ranks whose share would be next to
// nothing leave. Returns the shares of those that stay, or nothing if this one leaves.
std::vector<double> keep_busy_ranks(const PreparedJob& job, const Division& division, cluster::Ranks* ranks) {
  constexpr double kLeastUnits = 16;
  if (ranks == nullptr) return {1};
  const Dataset& data = job.loaded.train.data;
  ByteWriter writer;
  write_schema(writer, job.loaded.schema);
  writer.put(fingerprint(data));
  for (const NamedSet& set : job.loaded.others) writer.put(fingerprint(set.data));
  division.require_same(writer.bytes(), "the tables");

  const auto units = static_cast<double>(data.group_starts.empty() ? data.row_count : data.group_starts.size() - 1);
  double total = 0;
  for (const double share : division.shares) total += share;
  const auto stays = [&](std::size_t rank) {
    return rank == 0 || division.shares[rank] * units >= kLeastUnits * total;
  };
  std::vector<double> shares;
  for (std::size_t rank = 0; rank < division.shares.size(); ++rank) {
    if (stays(rank)) shares.push_back(division.shares[rank]);
  }
  if (shares.size() == 1) shares = {1};
  if (!stays(ranks->rank())) shares.clear();
  ranks->regroup(!shares.empty());
  return shares;
}

// For the message of a run that is ending anyway: a failure to save must not hide the first cause.
std::string save_stages(Stages& stages, const Journal& journal) {
  try {
    if (journal.path().empty()) return "nothing is saved";
    if (!stages.save(false)) return "no round was finished";
  } catch (const Error& error) {
    return fmt::format("no checkpoint could be saved: {}", error.what());
  }
  return fmt::format("the rounds so far are saved in {}, and --resume continues from there", journal.path());
}

Ensemble fit_and_save(Fitter& fitter, Stages& stages, const Journal& journal, bool resumes, bool has_ranks) {
  const Config& config = fitter.job().config;
  Ensemble ensemble;
  std::string saved;
  try {
    const StopRequest::Heeding heeding(stop_request());
    try {
      ensemble = fit_ensemble(fitter);
      if (resumes || config.output.checkpoint_every > 0 || stages.ran_out()) stages.save(!stages.ran_out());
    } catch (const Stopped&) {
      saved = save_stages(stages, journal);
    }
  } catch (const Error& error) {
    if (error.fault() != Fault::kDevice && !has_ranks) throw;
    fail(error.fault(), "{}; {}", error.what(), save_stages(stages, journal));
  }
  if (stop_request().is_made()) {
    throw Stopped(
        fmt::format("stopped by {}; {}", stop_request().cause(), saved.empty() ? save_stages(stages, journal) : saved));
  }
  if (stages.ran_out()) {
    info("max_seconds = {} ran out, so this is the best model so far{}; --resume continues from there",
         config.train.max_seconds, config.train.refit ? ", without its refit" : "");
  }
  return ensemble;
}

// As the reports list them. The rows that folds hold out are a set where there is no validation set.
std::vector<PoolSet> reported_sets(const JobRows& rows) {
  std::vector<PoolSet> sets = rows.validation;
  if (sets.empty() && !rows.folds.empty()) sets.push_back(rows.judged);
  sets.insert(sets.end(), rows.tests.begin(), rows.tests.end());
  return sets;
}

TrainResult result_of(Ensemble ensemble, const Fitter& fitter) {
  const JobRows& rows = fitter.rows();
  TrainResult result;
  result.params = fitter.job().config.train;
  result.iterations = static_cast<int>(ensemble.round_count);
  result.best_iteration = static_cast<int>(ensemble.best_round);
  result.resumed_from = static_cast<int>(fitter.stages().resumed_rounds());

  std::vector<PoolSet> sets = reported_sets(rows);
  std::vector<std::vector<double>> scores = std::move(ensemble.validation_scores);
  if (scores.empty() && !rows.folds.empty()) scores.push_back(std::move(ensemble.judged_scores));
  std::ranges::move(ensemble.test_scores, std::back_inserter(scores));
  sets.push_back(rows.training);
  if (!fitter.job().config.output.report.empty()) add_columns(sets, fitter.columns_of(ensemble.model), {});
  result.train = sets.back().set;
  result.sets.push_back({"train", rows.training.places.size()});
  for (std::size_t set = 0; set < scores.size(); ++set) {
    result.sets.push_back({sets[set].set.name, sets[set].places.size()});
    result.scored.push_back({sets[set].set, std::move(scores[set])});
    if (ensemble.choices.refitted && !sets[set].set.is_test)
      ensemble.choices.before_refit.push_back(sets[set].set.name);
  }
  for (const PoolSet& set : rows.refitted) ensemble.choices.refit_row_count += set.places.size();
  result.history = std::move(ensemble.history);
  std::erase_if(result.history,
                [&](const Curve& curve) { return std::ranges::count(result.sets, curve.set, &SetSize::name) == 0; });
  result.model = std::move(ensemble.model);
  result.choices = std::move(ensemble.choices);
  return result;
}

// A column of text has no plain feature, so its drift goes by those that are derived from it.
void count_text_features(Model& model, const Fitter& fitter) {
  const std::vector<Feature>& plain = fitter.job().loaded.schema.features;
  const PoolSet& training = fitter.rows().training;
  const std::vector<u32> rows = sampled_rows(training.set.data, training.places.size(), kDriftSampleRows);
  std::size_t number = plain.size();
  for (const DerivedColumn* column : fitter.columns_of(model)) {
    std::vector<u32>& counts = model.reference.bin_counts[number++];
    if (std::ranges::count(plain, column->feature.column, &Feature::column) > 0) continue;
    counts.assign(column->feature.bin_count(), 0);
    for (const u32 row : rows) ++counts[column->bins[training.places[row]]];
  }
}

}  // namespace

TrainResult train_ensemble(const Config& config, const TrainOptions& options) {
  if (options.resume && !config.train.input_model.empty() && same_file(config.train.input_model, config.output.model)) {
    fail(Fault::kUsage,
         "with bags or a refit, a retry would add its rounds to input_model again; write the model to another file");
  }
  const Stopwatch job_time;
  Runner runner(config.device, options.profile, options.ranks);
  const Division division = runner.division();
  require_same_job(config, options, division);
  const PreparedJob job = prepare_job(config, runner, ensemble_run_count(config.train),
                                      {.side_scorers = options.side_scorers, .keeps_tables = true});
  const Schema& schema = job.loaded.schema;
  Pool pool(job.loaded);
  const JobRows rows = divide_rows(job.config, schema, pool.sets().front(), std::span(pool.sets()).subspan(1));
  JobSets reported;
  reported.schema = schema;
  reported.train = rows.training.set;
  for (const PoolSet& set : reported_sets(rows)) reported.others.push_back(set.set);
  if (options.on_loaded) options.on_loaded(reported, job.config.train);
  const bool holds_out = !rows.judged.places.empty();
  check_decision_ahead(job.config, schema, holds_out ? &reported.others.front() : nullptr);
  if (!holds_out && config.train.early_stopping_round > 0) {
    warn(Fault::kUsage, "early_stopping_round has no effect without data.valid or data.valid_fraction");
  }

  const std::size_t rank_count = runner.team().size();
  const std::vector<double> shares = keep_busy_ranks(job, division, options.ranks);
  if (shares.empty()) return {};
  Journal journal(job, config.output.checkpoint());
  if (options.resume) journal.resume(runner.team());
  Stages stages(
      runner, {&journal, config.output.checkpoint_every, config.train.max_seconds, job_time, shares, options.on_round});
  Fitter fitter(job, pool, rows, stages);
  const Stopwatch boost_time;
  TrainResult result = result_of(fit_and_save(fitter, stages, journal, options.resume, rank_count > 1), fitter);
  job.loaded.require_unchanged();
  result.seconds = {.read = job.loaded.read_seconds, .bin = job.loaded.bin_seconds, .boost = boost_time.seconds()};
  result.rank_count = static_cast<int>(rank_count);
  describe_work(runner, options.ranks, result);
  describe_devices(runner, result);
  if (!runner.team().leads()) return result;

  for (const std::string& line : describe_choices(*result.choices)) info("{}", line);
  finish_model(result.model, job.config.train.decision, sample_training(job.loaded, Team::alone()),
               holds_out ? std::optional(held_out_rows(result.scored.front())) : std::nullopt);
  count_text_features(result.model, fitter);
  if (options.profile) result.bandwidth = runner.measure_bandwidth();
  return result;
}

}  // namespace trainer
