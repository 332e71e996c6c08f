#include "engine/config/checks.h"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "engine/base/log.h"
#include "engine/config/field.h"
#include "engine/config/foreign.h"
#include "engine/config/presets.h"
#include "engine/config/words.h"
#include "engine/objective/metrics/metric.h"

namespace trainer {
namespace {

std::string origin(const Config& config, std::string_view key) {
  const auto found = config.origins.find(key);
  return found == config.origins.end() ? config.path : found->second;
}

// Whether the user gave the [train] key a value other than its default. Pasted parameter lists are full of defaults.
bool changed(const Config& config, const std::string& name) {
  if (!config.has("train." + name)) return false;
  TrainParams given = config.train;
  TrainParams defaults;
  return to_toml(current_value(*train_section(given).find(name))) !=
         to_toml(current_value(*train_section(defaults).find(name)));
}

// The checks go on after a fault, so that all are found.
class Review {
 public:
  Review(const Config& config, Faults& faults) : config_(config), faults_(faults), sound_(faults.lines().empty()) {}

  void attempt(const std::function<void()>& step) const { faults_.attempt(step); }

  void refuse_if(bool fault, std::string_view key, std::string_view message) const {
    if (fault) faults_.add(fmt::format("{}: {}", origin(config_, key), message));
  }

  void doubt_if(bool doubtful, const std::string& place, std::string_view message) const {
    if (doubtful && sound_) attempt([&] { warn(Fault::kUsage, "{}: {}", place, message); });
  }

  // Warns of each of the [train] keys in `names`, unless the condition that gives them an effect holds.
  void needs(bool holds, std::string_view names, std::string_view condition) const {
    if (holds) return;
    for (const std::string& name : split(names, ' ')) {
      doubt_if(changed(config_, name), origin(config_, "train." + name),
               fmt::format("{} has no effect; it needs {}", name, condition));
    }
  }

 private:
  const Config& config_;
  Faults& faults_;
  bool sound_;
};

bool searches(const Config& config, std::string_view names) {
  return std::ranges::any_of(config.search.ranges,
                             [&](const SearchRange& range) { return has_word(names, range.key); });
}

void check_sets(const Config& config, const Review& review) {
  const DataOptions& data = config.data;
  review.refuse_if(!data.features.empty() && !data.ignore.empty(), "data.ignore",
                   "features and ignore are both given; use one of them");
  review.refuse_if(!data.exposure.empty() && !data.init_score.empty(), "data.exposure",
                   "exposure and init_score both give an offset; add the exposure's logarithm to init_score");
  std::set<std::string> names = {"train"};
  if (data.valid_fraction > 0) names.insert("valid");
  for (const auto& [key, sets] : {std::pair{"data.valid", &data.valid}, std::pair{"data.test", &data.test}}) {
    for (const NamedTable& set : *sets) {
      review.refuse_if(
          !names.insert(set.name).second, key,
          set.name == "valid" && data.valid_fraction > 0
              ? "valid and valid_fraction both make the set valid; use one, or name the file's set as valid = "
                "{holdout = ..}"
              : fmt::format("two sets are named {}; give each its own name", set.name));
    }
  }
  const std::string& watched = config.train.early_stopping_set;
  review.refuse_if(
      std::ranges::find(data.test, watched, &NamedTable::name) != data.test.end(), "train.early_stopping_set",
      fmt::format("early_stopping_set is {}, but a test set never steers training; name one from data.valid", watched));
}

void check_ensemble(const Config& config, const Review& review) {
  const DataOptions& data = config.data;
  const TrainParams& train = config.train;
  const bool has_preset = train.preset != Preset::kOff;
  review.needs(has_preset || train.bags > 1 || data.valid_fraction > 0 || !data.valid.empty(), "refit",
               "data.valid, data.valid_fraction, bags or a preset");
  review.needs(train.bags == 1, "early_stopping_set", "bags = 1, as each bag is stopped on its own fold");
  review.doubt_if(config.has("data.time_features") && data.time_features && data.time.empty(),
                  origin(config, "data.time_features"), "time_features has no effect; it needs data.time");
  review.refuse_if(!train.input_model.empty() && (has_preset || derives_features(data)), "train.input_model",
                   "input_model keeps its own features, so it cannot go with a preset, data.text or "
                   "data.target_statistics; train afresh");
  for (const auto& [given, key] :
       {std::pair{!data.more_labels.empty(), "data.label"}, std::pair{!data.event.empty(), "data.event"},
        std::pair{train.linear_tree, "train.linear_tree"}}) {
    review.refuse_if(given && (has_preset || derives_features(data)), key,
                     "several labels, survival and linear leaves cannot go with a preset, data.text or "
                     "data.target_statistics; set train.preset = \"none\"");
  }
  review.refuse_if(data.valid_fraction + data.test_fraction >= 1, "data.test_fraction",
                   "valid_fraction and test_fraction leave no row to train on; lower one");
  for (const auto* sets : {&data.valid, &data.test}) {
    review.refuse_if(
        data.test_fraction > 0 && std::ranges::count(*sets, "test", &NamedTable::name) > 0, "data.test_fraction",
        "test and test_fraction both make the set test; use one, or name the file's set as test = {later = ..}");
  }
  review.refuse_if((has_preset || train.bags > 1) && data.valid.empty() &&
                       std::ranges::count(data.test, "valid", &NamedTable::name) > 0,
                   "data.test", "the held-out rows are the set valid; give the test set another name");
}

void check_sampling(const Config& config, const Review& review) {
  const TrainParams& train = config.train;
  const bool goss = train.data_sample_strategy == SampleStrategy::kGoss;
  const bool by_class = train.pos_bagging_fraction < 1 || train.neg_bagging_fraction < 1;
  const bool fraction = train.bagging_fraction < 1 || by_class;
  const bool bags = fraction && train.bagging_freq > 0;
  const bool draws_features = train.feature_fraction < 1 || train.feature_fraction_bynode < 1;
  review.refuse_if(goss && bags, "train.bagging_freq", "goss and bagging_fraction both sample rows; use one of them");
  review.refuse_if(goss && (train.top_rate <= 0 || train.other_rate <= 0 || train.top_rate + train.other_rate > 1),
                   "train.top_rate", "goss needs top_rate and other_rate above 0, and their sum at most 1");
  review.refuse_if(train.boosting == Boosting::kForest && !bags && !goss && !draws_features && !train.extra_trees,
                   "train.boosting",
                   "boosting = \"rf\" would grow one tree again and again; set bagging_fraction with bagging_freq, or "
                   "feature_fraction, below 1");

  constexpr std::string_view kFractions = "bagging_fraction pos_bagging_fraction neg_bagging_fraction";
  const bool frequency = train.bagging_freq > 0 || searches(config, "bagging_freq");
  review.needs(frequency, kFractions, "bagging_freq of 1 or more");
  review.needs(fraction || searches(config, kFractions), "bagging_freq", "bagging_fraction below 1");
  review.needs(!by_class, "bagging_fraction", "pos_bagging_fraction and neg_bagging_fraction left at 1");
  review.needs(frequency || goss, "bagging_seed", "bagging_fraction with bagging_freq, or goss");
  review.needs(goss || searches(config, "data_sample_strategy"), "top_rate other_rate",
               "data_sample_strategy = \"goss\"");
  review.needs(draws_features || searches(config, "feature_fraction feature_fraction_bynode"), "feature_fraction_seed",
               "feature_fraction or feature_fraction_bynode below 1");
}

void check_learner(const Config& config, const Review& review) {
  const TrainParams& train = config.train;
  review.needs(train.boosting == Boosting::kDart || searches(config, "boosting"),
               "drop_rate max_drop skip_drop uniform_drop xgboost_dart_mode drop_seed", "boosting = \"dart\"");
  review.needs(train.boosting != Boosting::kForest, "learning_rate", "a boosting type other than \"rf\"");
  review.needs(train.extra_trees || searches(config, "extra_trees"), "extra_seed", "extra_trees = true");
  review.needs(train.linear_tree, "linear_lambda", "linear_tree = true");
  review.needs(train.use_quantized_grad, "num_grad_quant_bins", "use_quantized_grad = true");
  review.needs(train.early_stopping_round > 0, "early_stopping_min_delta early_stopping_set",
               "early_stopping_round of 1 or more");
  review.needs(train.max_depth < train.num_leaves || searches(config, "num_leaves"), "max_depth",
               "num_leaves above it");
  const bool unmeasured = !train.metric.empty() && std::ranges::all_of(train.metric, is_no_metric);
  review.needs(!unmeasured, "early_stopping_round", "a metric to watch");
  review.refuse_if(train.is_unbalance && train.scale_pos_weight != 1, "train.is_unbalance",
                   "is_unbalance and scale_pos_weight both weight the classes; use one of them");
}

void check_several_labels(const Config& config, const Review& review) {
  const DataOptions& data = config.data;
  if (data.more_labels.empty()) return;
  const auto refuse_if = [&](bool given, std::string_view key) {
    review.refuse_if(given, key, fmt::format("{} needs a single label, and data.label lists several", key));
  };
  refuse_if(!data.event.empty(), "data.event");
  refuse_if(!data.positive.empty(), "data.positive");
  refuse_if(!config.train.decision.empty(), "[decision]");
  refuse_if(config.train.balanced_class_weight || !config.train.class_weight.empty(), "train.class_weight");
  refuse_if(config.train.pos_bagging_fraction < 1, "train.pos_bagging_fraction");
  refuse_if(config.train.neg_bagging_fraction < 1, "train.neg_bagging_fraction");
}

void check_device_and_output(const Config& config, const Review& review) {
  const DeviceOptions& device = config.device;
  review.refuse_if(!device.shares.empty() && std::ranges::max(device.shares) == 0, "device.shares",
                   "every share is 0; raise one");
  review.refuse_if(!device.shares.empty() && device.index.size() > 1 && device.shares.size() != device.index.size(),
                   "device.shares",
                   fmt::format("shares has {} entries and index has {}; give one share per device",
                               device.shares.size(), device.index.size()));
  review.refuse_if(config.output.model.empty() || config.output.model == "-", "output.model", "model must name a file");
}

void check_gate(const Gate& gate, const Review& review) {
  const auto refuse_gate_if = [&](bool fault, std::string_view message) {
    if (fault) review.attempt([&] { fail(Fault::kUsage, "{}: {}", gate.origin, message); });
  };
  refuse_gate_if(gate.metric.empty(), "this gate has no metric; add one, such as metric = \"auc\"");
  refuse_gate_if(!gate.min && !gate.max && gate.baseline.empty(), "this gate checks nothing; add min, max or baseline");
  refuse_gate_if(gate.min && gate.max && *gate.min > *gate.max, "this gate's min is above its max, so it cannot pass");
  review.doubt_if(gate.baseline.empty() && (gate.max_regression != 0 || gate.baseline_optional), gate.origin,
                  fmt::format("{} has no effect; it needs baseline",
                              gate.baseline_optional ? "baseline_optional" : "max_regression"));
  review.doubt_if(gate.by.empty() && gate.min_rows != 1, gate.origin, "min_rows has no effect; it needs by");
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

void warn_of_unread_parameters(const Objective& objective, const std::vector<Metric>& metrics, const Review& review) {
  std::map<std::string, std::vector<std::string>> readers;
  for (const Objective& other : objectives()) {
    for (const std::string& name : split(other.parameters, ' ')) readers[name].emplace_back(other.name);
  }
  for (const auto& [name, names] : readers) {
    const auto reads = [&, &key = name](const Metric& metric) { return has_word(metric.type->parameters, key); };
    review.needs(
        objective.reads(name) || std::ranges::any_of(metrics, reads), name,
        "objective " + join_words(names, "or") + (name == "alpha" ? " (XGBoost's alpha is lambda_l1 here)" : ""));
  }
  const auto ranks = [](const Metric& metric) { return metric.at > 0; };
  review.needs(std::ranges::any_of(metrics, ranks), "eval_at", "the metric ndcg or map");
}

void check_against_objective(const Config& config, const Review& review) {
  const TrainParams& train = config.train;
  const Objective& objective = objective_named(train.objective);
  std::vector<Metric> metrics;
  const auto add = [&](std::span<const std::string> names, const std::string& place) {
    if (!names.empty() && find_metric_type(names[0]) == nullptr) return;  // none, or refused already
    review.attempt([&] { std::ranges::copy(checked_metrics(names, config, place), std::back_inserter(metrics)); });
  };
  if (train.metric.empty()) add({}, origin(config, "train.objective"));
  for (const std::string& name : train.metric) add({&name, 1}, origin(config, "train.metric"));
  for (const Gate& gate : config.gates) add({&gate.metric, 1}, gate.origin);
  warn_of_unread_parameters(objective, metrics, review);
  review.refuse_if(
      !config.data.exposure.empty() && (objective.transform != Transform::kExp || objective.task != Task::kRegression),
      "data.exposure", fmt::format("exposure needs objective poisson, tweedie or gamma, not {}", objective.name));
  review.refuse_if(!config.data.event.empty() && objective.task != Task::kSurvival, "data.event",
                   fmt::format("event needs objective cox or aft, not {}", objective.name));
  const bool constrained =
      std::ranges::any_of(train.monotone_constraints, [](const auto& entry) { return entry.second != 0; });
  review.refuse_if(
      constrained && has_word("regression_l1 quantile mape", objective.name), "train.monotone_constraints",
      fmt::format(
          "monotone_constraints cannot hold under objective {}, whose leaves are percentiles; use huber or fair",
          objective.name));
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

void check_config(Config& config, Faults& faults) {
  const Review review(config, faults);
  TrainParams& train = config.train;
  settle_boosting(config);
  settle_preset(config);
  check_ensemble(config, review);
  check_sets(config, review);
  check_sampling(config, review);
  check_learner(config, review);
  check_several_labels(config, review);
  check_device_and_output(config, review);
  for (const std::string& name : train.metric) {
    if (!is_no_metric(name)) review.attempt([&] { check_metric_name(name, origin(config, "train.metric")); });
  }
  for (const Gate& gate : config.gates) {
    check_gate(gate, review);
    if (!gate.metric.empty()) review.attempt([&] { check_metric_name(gate.metric, gate.origin); });
  }
  if (train.objective.empty() && train.input_model.empty() &&
      !(config.data.event.empty() && config.data.exposure.empty())) {
    train.objective = config.data.event.empty() ? "poisson" : "cox";
    info("objective: {}, inferred from data.{}", train.objective, config.data.event.empty() ? "exposure" : "event");
  }
  if (train.objective.empty()) return;
  const Objective* objective = find_objective(lower_case(train.objective));
  if (objective == nullptr) {
    return review.attempt([&] {
      refuse_name(origin(config, "train.objective"), "objective", train.objective, objectives(),
                  nearest_name(train.objective, objectives()));
    });
  }
  train.objective = objective->name;
  check_against_objective(config, review);
}

void check_config(Config& config) {
  Faults faults;
  check_config(config, faults);
  faults.throw_if_any();
}

void explain_leaf_cap(const Config& config, bool has_xgboost_names, Faults& faults) {
  if (config.has("train.num_leaves") || searches(config, "num_leaves") || config.train.preset != Preset::kOff) return;
  int depth = config.train.max_depth;
  for (const SearchRange& range : config.search.ranges) {
    if (range.key != "max_depth") continue;
    depth = static_cast<int>(range.max);
    for (const std::string& choice : range.choices) depth = std::max(depth, std::stoi(choice));
  }
  const int leaves = config.train.num_leaves;
  if (std::cmp_less(depth, std::bit_width(static_cast<unsigned>(leaves)))) return;
  const std::string message =
      fmt::format("trees stop at the default num_leaves of {}; set num_leaves = {} to fill max_depth = {}", leaves,
                  full_tree_leaves(depth), depth);
  if (!has_xgboost_names) info("{}", message);
  Review(config, faults).doubt_if(has_xgboost_names, origin(config, "train.max_depth"), message + ", as XGBoost does");
}

void check_objective_settings(const Config& config) {
  Faults faults;
  check_against_objective(config, Review(config, faults));
  faults.throw_if_any();
}

}  // namespace trainer
