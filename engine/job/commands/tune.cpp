// Searches the [search] ranges, and writes the trials, the best config and its model.
#include <algorithm>
#include <cmath>

#include "engine/base/atomic_file.h"
#include "engine/base/file.h"
#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/base/stop.h"
#include "engine/config/presets.h"
#include "engine/job/commands.h"
#include "engine/job/outputs.h"
#include "engine/job/search.h"
#include "engine/write/table_writer.h"

namespace trainer {
namespace {

std::string trials_csv(const Search& search, const SearchOptions& options) {
  std::string text = "trial,status," + csv_cell(search.metric) + ",iterations,best_iteration,seconds";
  for (const SearchRange& range : options.ranges) text += ',' + range.key;
  for (std::size_t number = 0; number < search.trials.size(); ++number) {
    const Trial& trial = search.trials[number];
    text += fmt::format("\n{},{},{},{},{},{:.3f}", number + 1, trial_end_name(trial.end),
                        std::isnan(trial.score) ? "" : fmt::format("{}", trial.score), trial.iterations,
                        trial.best_iteration, trial.seconds);
    for (const std::string& value : trial.values) text += ',' + csv_cell(unquoted_value(value));
  }
  return text + '\n';
}

Config best_config(const Config& config, const Search& search, const Trial& trial) {
  Config best = trial_config(config, trial);
  const TrainParams& train = best.train;
  const bool holds_out =
      !best.data.valid.empty() || best.data.valid_fraction > 0 || train.preset != Preset::kOff || train.bags > 1;
  if (holds_out || train.early_stopping_round <= 0) return best;
  // Only the folds could stop early, and all the rows bear a few more rounds than theirs.
  const double growth = 1 + 0.6 / static_cast<double>(search.fold_count - 1);
  const int rounds = std::min(static_cast<int>(std::round(trial.best_iteration * growth)), train.num_iterations);
  set_key(best, "train.num_iterations", std::to_string(rounds));
  set_key(best, "train.early_stopping_round", "0");
  best.train.early_stopping_min_delta = 0;
  return best;
}

// Returns the file that it went to.
std::string train_best(Config best, const TuneOptions& options) {
  if (std::ranges::any_of(input_files(best),
                          [&](const std::string& path) { return path != best.path && is_stream_path(path); })) {
    info("a pipe cannot be read again, so no model is written; train the best config");
    return "";
  }
  // Standard output is for the search's result.
  OutputOptions& output = best.output;
  for (std::string* path : {&output.metrics, &output.report, &output.summary, &output.junit}) {
    if (*path == "-") path->clear();
  }
  TrainOptions training;
  training.on_round = options.on_round;
  const std::optional<Report> report = train_model(best, training);
  if (!report) return "";
  for (const GateResult& gate : report->gates) {
    if (!gate.passed()) info("gate failed: {}", gate.failure());
  }
  return report->passed() ? output.model : output.rejected();
}

}  // namespace

Search tune_config(Config config, const TuneOptions& options) {
  add_default_search(config);
  set_thread_count(config.device.threads);
  const OutputOptions& output = config.output;
  prepare_outputs(config, {output.trials, output.best_config, output.model});
  check_outputs({output.trials, output.best_config}, {config.train.input_model});

  Search search = run_search(config, options);
  if (!output.trials.empty()) write_file(output.trials, trials_csv(search, config.search));
  if (search.best && !output.best_config.empty()) {
    const std::string folder = output.best_config.substr(0, output.best_config.rfind('/') + 1);
    write_file(output.best_config, write_config(best_config(config, search, search.trials[*search.best]), folder));
  }
  if (stop_request().is_made()) {
    throw Stopped(
        fmt::format("stopped by {}; the {} trials so far are written", stop_request().cause(), search.trials.size()));
  }
  if (!search.best) {
    fail(Fault::kData, "no trial gave a value of {} on the set {}; check the ranges, or use another metric",
         search.metric, search.set);
  }
  search.model = train_best(best_config(config, search, search.trials[*search.best]), options);
  search.warnings = warnings();
  return search;
}

}  // namespace trainer
