#include "engine/config/presets.h"

#include <algorithm>
#include <array>

#include "engine/config/field.h"

namespace trainer {
namespace {

constexpr int kPresetRounds = 2000;
constexpr int kPresetPatience = 50;

struct DefaultRange {
  SearchRange range;
  std::array<const char*, 3> members;  // main, shallow and extra
};

}  // namespace

void settle_preset(Config& config) {
  TrainParams& train = config.train;
  if (train.preset == Preset::kOff) return;
  const auto prefer = [&](const char* key, auto& field, auto value) {
    if (!config.has(key)) field = value;
  };
  const bool draws_bags = train.data_sample_strategy == SampleStrategy::kBagging;
  prefer("train.refit", train.refit, true);
  prefer("train.num_iterations", train.num_iterations, kPresetRounds);
  prefer("train.early_stopping_round", train.early_stopping_round, kPresetPatience);
  prefer("train.bagging_fraction", train.bagging_fraction, draws_bags ? 0.8 : 1);
  prefer("train.bagging_freq", train.bagging_freq, draws_bags ? 1 : 0);
  prefer("train.feature_fraction_bynode", train.feature_fraction_bynode, 0.5);
  prefer("data.time_features", config.data.time_features, true);
  config.data.finds_text = !config.has("data.text");
}

bool derives_features(const DataOptions& data) {
  const TargetStatistics& statistics = data.target_statistics;
  return !data.text.empty() || statistics.choice == TargetStatistics::Choice::kAuto || !statistics.keys.empty();
}

bool is_ensemble(const Config& config) {
  const TrainParams& train = config.train;
  return train.preset != Preset::kOff || train.bags > 1 || train.refit || derives_features(config.data);
}

std::vector<Setting> ensemble_settings(const Config& config) {
  Config copy = config;
  std::vector<Setting> settings;
  for (const char* name : {"preset", "refit", "bags"}) {
    settings.push_back({name, to_json(current_value(*train_section(copy.train).find(name)))});
  }
  const Value statistics = current_value(*data_section(copy.data).find("target_statistics"));
  // Its columns may be named anyhow, and the features show them.
  const bool listed = statistics.kind == Value::Kind::kList;
  if (statistics.kind != Value::Kind::kUnset && !listed) settings.push_back({"target_statistics", to_json(statistics)});
  return settings;
}

void add_default_search(Config& config) {
  constexpr int kTrials = 24;
  SearchOptions& search = config.search;
  if (!search.ranges.empty()) return;
  const auto prefer = [&](const char* key, int value) {
    if (!config.has(key)) set_key(config, key, std::to_string(value));
  };
  const TrainParams& train = config.train;
  const bool draws_bags = train.data_sample_strategy == SampleStrategy::kBagging && train.pos_bagging_fraction == 1 &&
                          train.neg_bagging_fraction == 1 &&
                          (!config.has("train.bagging_freq") || train.bagging_freq > 0);
  const std::array<DefaultRange, 6> ranges = {{
      {{"bagging_fraction", {}, 0.6, 0.95}, {"0.8", "0.8", "0.95"}},
      {{"extra_trees", {"false", "false", "true"}}, {"false", "false", "true"}},
      {{"feature_fraction_bynode", {}, 0.25, 0.9}, {"0.5", "0.5", "0.3"}},
      {{"lambda_l2", {}, 0.1, 20, true}, {"1", "5", "1"}},
      {{"min_data_in_leaf", {}, 3, 60, true, true}, {"20", "5", "3"}},
      {{"num_leaves", {}, 6, 128, true, true}, {"40", "6", "64"}},
  }};
  search.first_trials.resize(ranges.front().members.size());
  for (const auto& [range, members] : ranges) {
    const bool is_bagging = range.key == "bagging_fraction";
    if (config.has("train." + range.key) || (is_bagging && !draws_bags)) continue;
    if (is_bagging) prefer("train.bagging_freq", 1);
    search.ranges.push_back(range);
    for (std::size_t trial = 0; trial < members.size(); ++trial)
      search.first_trials[trial].emplace_back(members[trial]);
  }
  if (!config.has("search.trials")) search.trials = kTrials;
  if (train.preset != Preset::kOff) return;
  prefer("train.num_iterations", kPresetRounds);
  prefer("train.early_stopping_round", kPresetPatience);
  if (!config.has("train.learning_rate") && train.boosting != Boosting::kForest)
    set_key(config, "train.learning_rate", "0.05");
}

}  // namespace trainer
