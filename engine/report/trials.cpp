#include "engine/report/trials.h"

#include <array>
#include <nlohmann/json.hpp>

namespace trainer {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kTrialsFormatVersion = 1;

// A trial's values are TOML. What is not JSON too, such as a table, stays text.
Json typed_value(const std::string& text) {
  Json value = Json::parse(text, nullptr, false);
  return value.is_discarded() ? Json(text) : value;
}

}  // namespace

const char* trial_end_name(TrialEnd end) {
  constexpr std::array kNames = {"complete", "pruned", "stopped", "refused"};
  return kNames.at(static_cast<std::size_t>(end));
}

std::string unquoted_value(const std::string& value) {
  const Json typed = typed_value(value);
  return typed.is_string() ? typed.get<std::string>() : value;
}

std::string search_json(const Search& search) {
  const SearchOptions& options = search.options;
  const std::size_t best = search.best.value_or(0);
  const Trial& trial = search.trials[best];
  Json json;
  json["format_version"] = kTrialsFormatVersion;
  json["warnings"] = search.warnings;
  json["trials"] = search.trials.size();
  json["metric"] = search.metric;
  json["on"] = search.set;
  if (search.fold_count > 0) json["folds"] = search.fold_count;
  json["best_trial"] = best + 1;
  json["value"] = trial.score;
  json["best_iteration"] = trial.best_iteration;
  for (std::size_t range = 0; range < options.ranges.size(); ++range) {
    json["parameters"][options.ranges[range].key] = typed_value(trial.values[range]);
  }
  if (!search.model.empty()) json["model"] = search.model;
  json["device"] = search.device;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace trainer
