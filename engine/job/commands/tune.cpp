// Searches the [search] ranges, and writes the trials and the best config.
#include <cmath>

#include "engine/base/atomic_file.h"
#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/base/stop.h"
#include "engine/job/commands.h"
#include "engine/job/outputs.h"
#include "engine/job/search.h"
#include "engine/write/table_writer.h"

namespace trainer {
namespace {

// A list of names has commas and quotes.
std::string csv_cell(std::string_view text) {
  std::string cell = is_formula(text) ? "'" : "";
  for (const char character : text) cell.append(character == '"' ? 2 : 1, character);
  return text.find_first_of(",\"\r\n;\t") == std::string_view::npos ? cell : '"' + cell + '"';
}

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

}  // namespace

Search tune_config(const Config& config) {
  set_thread_count(config.device.threads);
  const OutputOptions& output = config.output;
  prepare_outputs(config, {output.trials, output.best_config});
  check_outputs({output.trials, output.best_config}, {config.train.input_model});

  Search search = run_search(config);
  if (!output.trials.empty()) write_file(output.trials, trials_csv(search, config.search));
  if (search.best && !output.best_config.empty()) {
    const std::string folder = output.best_config.substr(0, output.best_config.rfind('/') + 1);
    write_file(output.best_config, write_config(trial_config(config, search.trials[*search.best]), folder));
  }
  if (stop_request().is_made()) {
    throw Stopped(
        fmt::format("stopped by {}; the {} trials so far are written", stop_request().cause(), search.trials.size()));
  }
  if (!search.best) {
    fail(Fault::kData, "no trial gave a value of {} on the set {}; check the ranges, or use another metric",
         search.metric, search.set);
  }
  search.warnings = warnings();
  return search;
}

}  // namespace trainer
