#include "engine/config/checks.h"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "engine/base/log.h"
#include "engine/config/field.h"
#include "engine/config/words.h"
#include "engine/objective/metrics/metric.h"

namespace trainer {
namespace {

std::string origin(const Config& config, std::string_view key) {
  const auto found = config.origins.find(key);
  return found == config.origins.end() ? config.path : found->second;
}

void refuse_if(bool fault, const Config& config, std::string_view key, std::string_view message) {
  if (fault) fail(Fault::kUsage, "{}: {}", origin(config, key), message);
}

// Whether the user gave the [train] key a value other than its default. Pasted parameter lists are full of defaults.
bool changed(const Config& config, const std::string& name) {
  if (!config.has("train." + name)) return false;
  TrainParams given = config.train;
  TrainParams defaults;
  return to_toml(current_value(*train_section(given).find(name))) !=
         to_toml(current_value(*train_section(defaults).find(name)));
}

// Warns of each of the [train] keys in `names`, unless the condition that gives them an effect holds.
void needs(bool holds, const Config& config, std::string_view names, std::string_view condition) {
  if (holds) return;
  for (const std::string& name : split(names, ' ')) {
    if (!changed(config, name)) continue;
    warn(Fault::kUsage, "{}: {} has no effect; it needs {}", origin(config, "train." + name), name, condition);
  }
}

bool searches(const Config& config, std::string_view names) {
  return std::ranges::any_of(config.search.ranges,
                             [&](const SearchRange& range) { return has_word(names, range.key); });
}

void check_sets(const Config& config) {
  const DataOptions& data = config.data;
  refuse_if(!data.features.empty() && !data.ignore.empty(), config, "data.ignore",
            "features and ignore are both given; use one of them");
  std::set<std::string> names = {"train"};
  if (data.valid_fraction > 0) names.insert("valid");
  for (const auto& [key, sets] : {std::pair{"data.valid", &data.valid}, std::pair{"data.test", &data.test}}) {
    for (const NamedTable& set : *sets) {
      refuse_if(!names.insert(set.name).second, config, key,
                set.name == "valid" && data.valid_fraction > 0
                    ? "valid and valid_fraction both make the set valid; use one, or name the file's set as valid = "
                      "{holdout = ..}"
                    : fmt::format("two sets are named {}; give each its own name", set.name));
    }
  }
  const std::string& watched = config.train.early_stopping_set;
  refuse_if(
      std::ranges::find(data.test, watched, &NamedTable::name) != data.test.end(), config, "train.early_stopping_set",
      fmt::format("early_stopping_set is {}, but a test set never steers training; name one from data.valid", watched));
}

void check_sampling(const Config& config) {
  const TrainParams& train = config.train;
  const bool goss = train.data_sample_strategy == SampleStrategy::kGoss;
  const bool by_class = train.pos_bagging_fraction < 1 || train.neg_bagging_fraction < 1;
  const bool fraction = train.bagging_fraction < 1 || by_class;
  const bool bags = fraction && train.bagging_freq > 0;
  const bool draws_features = train.feature_fraction < 1 || train.feature_fraction_bynode < 1;
  refuse_if(goss && bags, config, "train.bagging_freq", "goss and bagging_fraction both sample rows; use one of them");
  refuse_if(goss && (train.top_rate <= 0 || train.other_rate <= 0 || train.top_rate + train.other_rate > 1), config,
            "train.top_rate", "goss needs top_rate and other_rate above 0, and their sum at most 1");
  refuse_if(train.boosting == Boosting::kForest && !bags && !goss && !draws_features && !train.extra_trees, config,
            "train.boosting",
            "boosting = \"rf\" would grow one tree again and again; set bagging_fraction with bagging_freq, or "
            "feature_fraction, below 1");

  constexpr std::string_view kFractions = "bagging_fraction pos_bagging_fraction neg_bagging_fraction";
  const bool frequency = train.bagging_freq > 0 || searches(config, "bagging_freq");
  needs(frequency, config, kFractions, "bagging_freq of 1 or more");
  needs(fraction || searches(config, kFractions), config, "bagging_freq", "bagging_fraction below 1");
  needs(!by_class, config, "bagging_fraction", "pos_bagging_fraction and neg_bagging_fraction left at 1");
  needs(frequency || goss, config, "bagging_seed", "bagging_fraction with bagging_freq, or goss");
  needs(goss || searches(config, "data_sample_strategy"), config, "top_rate other_rate",
        "data_sample_strategy = \"goss\"");
  needs(draws_features || searches(config, "feature_fraction feature_fraction_bynode"), config, "feature_fraction_seed",
        "feature_fraction or feature_fraction_bynode below 1");
}

void check_learner(const Config& config) {
  const TrainParams& train = config.train;
  needs(train.boosting == Boosting::kDart || searches(config, "boosting"), config,
        "drop_rate max_drop skip_drop uniform_drop xgboost_dart_mode drop_seed", "boosting = \"dart\"");
  needs(train.boosting != Boosting::kForest, config, "learning_rate", "a boosting type other than \"rf\"");
  needs(train.extra_trees || searches(config, "extra_trees"), config, "extra_seed", "extra_trees = true");
  needs(train.use_quantized_grad, config, "num_grad_quant_bins", "use_quantized_grad = true");
  needs(train.early_stopping_round > 0, config, "early_stopping_min_delta early_stopping_set",
        "early_stopping_round of 1 or more");
  needs(train.max_depth < train.num_leaves || searches(config, "num_leaves"), config, "max_depth",
        "num_leaves above it");
  const bool unmeasured = !train.metric.empty() && std::ranges::all_of(train.metric, is_no_metric);
  needs(!unmeasured, config, "early_stopping_round", "a metric to watch");
  if (train.grow_policy == GrowPolicy::kDepthwise && !config.has("train.num_leaves") &&
      std::cmp_greater_equal(train.max_depth, std::bit_width(static_cast<unsigned>(train.num_leaves)))) {
    info("trees stop at the default num_leaves of {}; raise it to fill max_depth = {}", train.num_leaves,
         train.max_depth);
  }
  refuse_if(train.is_unbalance && train.scale_pos_weight != 1, config, "train.is_unbalance",
            "is_unbalance and scale_pos_weight both weight the classes; use one of them");
}

void check_device_and_output(const Config& config) {
  const DeviceOptions& device = config.device;
  refuse_if(!device.shares.empty() && std::ranges::max(device.shares) == 0, config, "device.shares",
            "every share is 0; raise one");
  refuse_if(!device.shares.empty() && device.index.size() > 1 && device.shares.size() != device.index.size(), config,
            "device.shares",
            fmt::format("shares has {} entries and index has {}; give one share per device", device.shares.size(),
                        device.index.size()));
  refuse_if(config.output.model.empty() || config.output.model == "-", config, "output.model",
            "model must name a file");
}

void check_gate(const Gate& gate) {
  const auto refuse_gate_if = [&](bool fault, std::string_view message) {
    if (fault) fail(Fault::kUsage, "{}: {}", gate.origin, message);
  };
  refuse_gate_if(gate.metric.empty(), "this gate has no metric; add one, such as metric = \"auc\"");
  refuse_gate_if(!gate.min && !gate.max && gate.baseline.empty(), "this gate checks nothing; add min, max or baseline");
  refuse_gate_if(gate.min && gate.max && *gate.min > *gate.max, "this gate's min is above its max, so it cannot pass");
  if (gate.baseline.empty() && (gate.max_regression != 0 || gate.baseline_optional)) {
    warn(Fault::kUsage, "{}: {} has no effect; it needs baseline", gate.origin,
         gate.baseline_optional ? "baseline_optional" : "max_regression");
  }
  if (gate.by.empty() && gate.min_rows != 1)
    warn(Fault::kUsage, "{}: min_rows has no effect; it needs by", gate.origin);
}

template <typename Entry>
std::string nearest_name(const std::string& name, std::span<const Entry> known) {
  std::vector<std::string> names;
  for (const Entry& entry : known) names.emplace_back(entry.name);
  for (const Entry& entry : known) std::ranges::move(split(entry.aliases, ' '), std::back_inserter(names));
  return nearest_word(name, names);
}

// Short names are all a slip apart, and f2 is no more l2 than it is r2.
std::string suggested_metric(const std::string& name) {
  constexpr std::size_t kLeastLetters = 3;
  const std::string_view meant = metric_meant_by(name);
  if (!meant.empty() || name.size() < kLeastLetters) return std::string(meant);
  return nearest_name(name.substr(0, name.find('=')), metric_types());
}

template <typename Entry>
[[noreturn]] void refuse_name(const std::string& place, std::string_view kind, const std::string& name,
                              std::span<const Entry> known, const std::string& meant) {
  std::vector<std::string> names;
  for (const Entry& entry : known) names.emplace_back(entry.name);
  fail(Fault::kUsage, "{}: the {} {} is not supported; {}use {}", place, kind, to_toml(text_value(name)),
       meant.empty() ? "" : "did you mean " + meant + "? Otherwise ", join_words(names, "or"));
}

// The metrics of these names, with `place` put before any fault.
std::vector<Metric> checked_metrics(std::span<const std::string> names, const Config& config,
                                    const std::string& place) {
  try {
    const Objective& objective = objective_named(config.train.objective);
    std::vector<Metric> metrics = parse_metrics(names, objective, config.train);
    // Whether the data has groups is known only once it is read.
    for (const Metric& metric : metrics) check_metric(metric, objective, true);
    return metrics;
  } catch (const Error& error) {
    fail(error.fault(), "{}: {}", place, error.what());
  }
}

void warn_of_unread_parameters(const Config& config, const Objective& objective, const std::vector<Metric>& metrics) {
  std::map<std::string, std::vector<std::string>> readers;
  for (const Objective& other : objectives()) {
    for (const std::string& name : split(other.parameters, ' ')) readers[name].emplace_back(other.name);
  }
  for (const auto& [name, names] : readers) {
    const auto reads = [&, &key = name](const Metric& metric) { return has_word(metric.type->parameters, key); };
    needs(objective.reads(name) || std::ranges::any_of(metrics, reads), config, name,
          "objective " + join_words(names, "or") + (name == "alpha" ? " (XGBoost's alpha is lambda_l1 here)" : ""));
  }
  const auto ranks = [](const Metric& metric) { return metric.at > 0; };
  needs(std::ranges::any_of(metrics, ranks), config, "eval_at", "the metric ndcg or map");
}

}  // namespace

void check_metric_name(const std::string& name, const std::string& place) {
  if (find_metric_type(name) == nullptr) refuse_name(place, "metric", name, metric_types(), suggested_metric(name));
}

void settle_boosting(Config& config) {
  if (config.train.boosting != Boosting::kGoss) return;
  config.train.boosting = Boosting::kGbdt;
  config.train.data_sample_strategy = SampleStrategy::kGoss;
  config.origins["train.data_sample_strategy"] = origin(config, "train.boosting");
}

void check_config(Config& config) {
  TrainParams& train = config.train;
  settle_boosting(config);
  check_sets(config);
  check_sampling(config);
  check_learner(config);
  check_device_and_output(config);
  for (const std::string& name : train.metric) {
    if (!is_no_metric(name)) check_metric_name(name, origin(config, "train.metric"));
  }
  for (const Gate& gate : config.gates) {
    check_gate(gate);
    check_metric_name(gate.metric, gate.origin);
  }
  if (train.objective.empty()) return;
  const Objective* objective = find_objective(lower_case(train.objective));
  if (objective == nullptr) {
    refuse_name(origin(config, "train.objective"), "objective", train.objective, objectives(),
                nearest_name(train.objective, objectives()));
  }
  train.objective = objective->name;
  check_objective_settings(config);
}

void check_objective_settings(const Config& config) {
  const TrainParams& train = config.train;
  const Objective& objective = objective_named(train.objective);
  std::vector<Metric> metrics = checked_metrics(train.metric, config, origin(config, "train.metric"));
  for (const Gate& gate : config.gates) {
    for (const Metric& metric : checked_metrics({&gate.metric, 1}, config, gate.origin)) metrics.push_back(metric);
  }
  warn_of_unread_parameters(config, objective, metrics);
  const bool constrained =
      std::ranges::any_of(train.monotone_constraints, [](const auto& entry) { return entry.second != 0; });
  refuse_if(constrained && has_word("regression_l1 quantile mape", objective.name), config,
            "train.monotone_constraints",
            fmt::format(
                "monotone_constraints cannot hold under objective {}, whose leaves are percentiles; use huber or fair",
                objective.name));
}

}  // namespace trainer
