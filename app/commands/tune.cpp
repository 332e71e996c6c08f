// trainer tune: searches the [search] ranges, and writes the trials and the best config.
#include <cmath>
#include <nlohmann/json.hpp>

#include "app/shared.h"
#include "engine/base/atomic_file.h"
#include "engine/base/log.h"
#include "engine/job/prediction_csv.h"
#include "engine/job/search.h"
#include "engine/job/signals.h"

namespace trainer {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kTrialsFormatVersion = 1;

// A trial's values are TOML. What is not JSON too, such as a table, stays text.
Json typed_value(const std::string& text) {
  Json value = Json::parse(text, nullptr, false);
  return value.is_discarded() ? Json(text) : value;
}

std::string unquoted(const std::string& text) {
  const Json value = typed_value(text);
  return value.is_string() ? value.get<std::string>() : text;
}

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
    for (const std::string& value : trial.values) text += ',' + csv_cell(unquoted(value));
  }
  return text + '\n';
}

std::string result_json(const Search& search, std::size_t best, const SearchOptions& options) {
  const Trial& trial = search.trials[best];
  Json json;
  json["format_version"] = kTrialsFormatVersion;
  json["warnings"] = warnings();
  json["trials"] = search.trials.size();
  json["metric"] = search.metric;
  json["on"] = search.set;
  json["best_trial"] = best + 1;
  json["value"] = trial.score;
  json["best_iteration"] = trial.best_iteration;
  for (std::size_t range = 0; range < options.ranges.size(); ++range) {
    json["parameters"][options.ranges[range].key] = typed_value(trial.values[range]);
  }
  json["device"] = search.device;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

int run_tune(const Arguments& arguments) {
  const Config config = config_from(arguments);
  const OutputOptions& output = config.output;
  prepare_outputs(config, {output.trials, output.best_config});
  check_outputs({output.trials, output.best_config}, {config.train.input_model});

  const Search search = run_search(config);
  if (!output.trials.empty()) write_file(output.trials, trials_csv(search, config.search));
  if (search.best && !output.best_config.empty()) {
    const std::string folder = output.best_config.substr(0, output.best_config.rfind('/') + 1);
    write_file(output.best_config, write_config(trial_config(config, search.trials[*search.best]), folder));
  }
  if (search.signal != 0) {
    throw Interrupted(search.signal, fmt::format("stopped by {}; the {} trials so far are written",
                                                 signal_name(search.signal), search.trials.size()));
  }
  if (!search.best) {
    fail(Fault::kData, "no trial gave a value of {} on the set {}; check the ranges, or use another metric",
         search.metric, search.set);
  }
  print_result(result_json(search, *search.best, config.search));
  return 0;
}

}  // namespace

Command tune_command() {
  return {.name = "tune",
          .summary = "Search a config's [search] ranges, and write the trials and the best config",
          .flags = {operand("CONFIG", "The TOML file that describes the job")},
          .reads_config = true,
          .computes = true,
          .run = run_tune};
}

}  // namespace trainer
