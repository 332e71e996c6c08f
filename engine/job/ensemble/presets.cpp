#include "engine/job/ensemble/presets.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/config/presets.h"
#include "engine/derive/proposals.h"
#include "engine/grow/constraints.h"

namespace trainer {
namespace {

using Keys = std::vector<std::vector<u32>>;

// A fit that takes this many rounds at a rate of 0.1 has more to learn than its leaves can hold.
constexpr double kLongFitRounds = 200;

constexpr double kTinyTableRows = 1000;
constexpr std::size_t kSmallTableRows = 5000;
constexpr std::size_t kLargeTableRows = 80'000;

// The large errors are those of rows outside the commonest class. Where those are few, some share a level by chance.
constexpr std::size_t kLeastRareRows = 200;

constexpr double kHastyRate = 0.15;
constexpr int kHastyPatience = 20;

// For `good`, and then for `best`.
constexpr std::array<std::size_t, 2> kSumCounts = {16, 32};
constexpr std::array kLeastPairGains = {0.003,
                                        0.0};  // the share of the loss that pairs must save for triples to be tried

// A preset's value for a key, which yields to the config's.
template <typename T>
void prefer(const Config& config, std::string_view key, T& field, std::type_identity_t<T> value) {
  if (!config.has(fmt::format("train.{}", key))) field = value;
}

void suit_to_table(const Fitter& fitter, TrainParams& params) {
  const Config& config = fitter.job().config;
  const std::size_t class_count = fitter.job().loaded.schema.classes.size();
  const std::size_t rows = fitter.rows().training.places.size();
  const std::size_t work = rows * (class_count > 2 ? class_count : 1);
  const double careful = work > 80'000 ? 0.1 : (work > 10'000 ? 0.05 : 0.03);
  const double hasty = rows > kLargeTableRows ? kHighestPresetRate : kHastyRate;
  prefer(config, "learning_rate", params.learning_rate, chooses_in_haste(config) ? hasty : careful);
  prefer(config, "early_stopping_round", params.early_stopping_round, chooses_in_haste(config) ? kHastyPatience : 50);
  prefer(config, "num_leaves", params.num_leaves, rows < kSmallTableRows ? 16 : 40);
  const std::size_t leaf_rows = std::clamp<std::size_t>(rows / 40, 1, class_count > 0 ? 20 : 8);
  prefer(config, "min_data_in_leaf", params.min_data_in_leaf, static_cast<int>(leaf_rows));
  prefer(config, "min_data_per_group", params.min_data_per_group,
         static_cast<int>(std::clamp<std::size_t>(rows / 20, 1, 100)));
  // A few rows are soon told apart, and leaves with no doubt left in them would grow without bound.
  prefer(config, "lambda_l2", params.lambda_l2,
         max(class_count > 2 ? 0.1 : 1, kTinyTableRows / static_cast<double>(rows)));
  // The others cost time each round, and are measured at the end anyway.
  params.metric.resize(min<std::size_t>(params.metric.size(), 1));
}

// What is derived from a monotone feature would not be monotone in it.
std::vector<u32> monotone_features(const PreparedJob& job) {
  TrainParams params = job.config.train;
  params.interaction_constraints.clear();
  std::erase_if(params.monotone_constraints, [&](const auto& entry) { return names_derived_feature(entry.first); });
  const std::vector<FeatureRules> rules = feature_rules(params, job.loaded.schema);
  std::vector<u32> features;
  for (u32 feature = 0; feature < rules.size(); ++feature) {
    if (rules[feature].monotone != 0) features.push_back(feature);
  }
  return features;
}

void add_listed_statistic(const Fitter& fitter, Proposer& proposer, const std::vector<std::string>& names,
                          FeaturePlan& plan) {
  const Schema& schema = fitter.job().loaded.schema;
  const std::vector<u32> monotone = monotone_features(fitter.job());
  std::vector<u32> keys;
  for (const std::string& name : names) {
    std::optional<u32> feature = schema.find_feature(name);
    if (!feature) feature = schema.find_feature(fitter.pool().spelling_of(name));
    if (!feature || schema.features[*feature].derived) {
      fail(Fault::kUsage,
           "data.target_statistics names {}, which is no feature: it has a role, is ignored, or holds ids, text or "
           "dates; name a category, a column of whole numbers or a part of a date",
           in_quotes(name));
    }
    if (std::ranges::count(monotone, *feature) > 0) {
      fail(Fault::kUsage, "a statistic of {} would break its monotone constraint; drop one of them", in_quotes(name));
    }
    keys.push_back(*feature);
  }
  if (!proposer.is_nearly_unique(keys)) return proposer.add_statistic(plan, keys);
  warn(Fault::kData,
       "{} gets no target statistic, as most rows have a level to themselves and the model would hold their labels",
       quoted_list(names));
}

Candidate with_statistics(Candidate candidate, const char* name, const Keys& statistics, const Proposer& proposer) {
  candidate.name += fmt::format(" + {}", name);
  for (const std::vector<u32>& keys : statistics) proposer.add_statistic(candidate.features, keys);
  return candidate;
}

Candidate with_features(Candidate candidate, const char* name, const std::vector<Derivable>& more) {
  if (!more.empty()) candidate.name += fmt::format(" + {}", name);
  for (const Derivable& what : more) {
    if (std::ranges::count(candidate.features.derived, what) == 0) candidate.features.derived.push_back(what);
  }
  return candidate;
}

class Chooser {
 public:
  Chooser(Fitter& fitter, Preset preset)
      : fitter_(fitter),
        config_(fitter.job().config),
        preset_(preset),
        proposer_(fitter.pool(), monotone_features(fitter.job())),
        // No group of features that may interact has a derived one.
        derives_(fitter.pool().has_cells() && config_.train.interaction_constraints.empty()),
        finds_statistics_(derives_ && config_.data.target_statistics.choice <= TargetStatistics::Choice::kAuto) {}

  std::vector<Tryout> run() {
    try_columns();
    const Model& pilot = leader().members.front().model;
    const Keys pairs = finds_pairs() ? proposer_.promising_pairs(pilot, errors()) : Keys();
    const std::size_t effort = preset_ == Preset::kBest ? 1 : 0;
    if (derives_) oblique_ = proposer_.oblique_features(pilot, kSumCounts[effort]);
    try_combinations(pairs, kLeastPairGains[effort]);
    if (preset_ == Preset::kBest) {
      try_members();
    } else if (fitter_.rows().training.places.size() < kSmallTableRows) {
      try_out("trying extra trees", {as_bare(base_)});
    }
    for (Tryout& fit : fits_) {
      std::vector<Derivable> own = fit.candidate.features.derived;
      std::erase_if(own, [&](const Derivable& what) { return std::ranges::count(oblique_, what) > 0; });
      fit.is_finalist = own == base_.features.derived;
    }
    return std::move(fits_);
  }

 private:
  [[nodiscard]] const Tryout& leader() const { return best_fit(fits_); }

  [[nodiscard]] bool finds_pairs() const {
    const Schema& schema = fitter_.job().loaded.schema;
    if (!finds_statistics_ || !schema.group.empty()) return false;
    const auto rare = count_rare_rows(schema, fitter_.rows().judged.set.data);
    return !rare || *rare >= kLeastRareRows;
  }

  // A GPU takes a wave for each level, and a stage lasts as long as its deepest trees. The few leaves at the end of a
  // long chain add nothing to a blend. A config that names its leaves gets no limit that it did not ask for.
  void limit_depth(TrainParams& params) const {
    if (preset_ != Preset::kBest || config_.has("train.num_leaves")) return;
    const int full_depth = std::bit_width<u32>(params.num_leaves - 1);
    prefer(config_, "max_depth", params.max_depth, full_depth + (params.extra_trees ? 5 : 3));
  }

  void try_out(const std::string& stage, std::vector<Candidate> candidates) {
    if (candidates.empty() || fitter_.stages().ran_out()) return;
    for (Candidate& candidate : candidates) limit_depth(candidate.params);
    std::ranges::move(fitter_.try_out(stage, std::move(candidates)), std::back_inserter(fits_));
  }

  [[nodiscard]] HeldOutErrors errors() const {
    const PoolSet& judged = fitter_.rows().judged;
    const Dataset& data = judged.set.data;
    const Tryout& fit = leader();
    HeldOutErrors result{{judged.places.begin(), judged.places.end()},
                         predictions_of(scored_rows(fit.members.front().model, fit.scores, data.labels, data.weights))};
    const std::size_t width = result.errors.size() / data.row_count;
    if (fit.members.front().model.has_several_classes()) {
      for (std::size_t row = 0; row < data.row_count; ++row)
        --result.errors[row * width + static_cast<std::size_t>(data.labels[row])];
      return result;
    }
    for (std::size_t row = 0; row < data.row_count; ++row)
      result.errors[row] = result.errors[row * width] - data.labels[row];
    result.errors.resize(data.row_count);
    return result;
  }

  void try_columns() {
    std::vector<Candidate> candidates = {first_candidate(fitter_)};
    Keys large;
    if (finds_statistics_) {
      for (const u32 feature : proposer_.large_categories()) large.push_back({feature});
    }
    if (!large.empty()) candidates.push_back(with_statistics(candidates.back(), "statistics", large, proposer_));
    std::vector<Derivable> words;
    if (derives_ && !(config_.has("data.text") && config_.data.text.empty())) {
      for (const u32 feature : proposer_.wordy_categories()) words.push_back({Derivable::Kind::kWords, {feature}});
    }
    if (!words.empty()) candidates.push_back(with_features(candidates.back(), "words", words));
    try_out("trying the columns", std::move(candidates));
  }

  [[nodiscard]] Candidate as_extra(Candidate candidate) const {
    candidate = with_features(std::move(candidate), "sums", oblique_);
    candidate.name += ", extra trees";
    TrainParams& params = candidate.params;
    prefer(config_, "extra_trees", params.extra_trees, true);
    prefer(config_, "num_leaves", params.num_leaves, 64);
    prefer(config_, "min_data_in_leaf", params.min_data_in_leaf, min(params.min_data_in_leaf, 3));
    prefer(config_, "feature_fraction_bynode", params.feature_fraction_bynode, 0.3);
    prefer(config_, "bagging_fraction", params.bagging_fraction, 1);
    return candidate;
  }

  [[nodiscard]] Candidate as_oblique(Candidate candidate) const {
    prefer(config_, "feature_fraction_bynode", candidate.params.feature_fraction_bynode, 0.3);
    return with_features(std::move(candidate), "sums", oblique_);
  }

  // Pairs and sums are each tried alone, and together if both help.
  void try_combinations(const Keys& pairs, double least_gain) {
    base_ = leader().candidate;
    const double loss = leader().loss;
    const std::size_t first = fits_.size();
    std::vector<Candidate> candidates;
    if (!pairs.empty()) candidates.push_back(with_statistics(base_, "pairs", pairs, proposer_));
    // Random thresholds suit many classes best, as each class's trees overfit soonest.
    has_extra_ = fitter_.job().loaded.schema.classes.size() > 2;
    if (!oblique_.empty() || has_extra_) candidates.push_back(has_extra_ ? as_extra(base_) : as_oblique(base_));
    try_out("trying combinations", std::move(candidates));
    if (pairs.empty() || fits_.size() == first || !(fits_[first].loss < loss - least_gain * std::abs(loss))) return;

    base_ = fits_[first].candidate;
    candidates.clear();
    if (fits_.size() > first + 1 && fits_.back().loss < loss) {
      candidates.push_back(has_extra_ ? as_extra(base_) : as_oblique(base_));
    } else {
      has_extra_ = false;
    }
    const Keys triples = proposer_.agreeing_triples(fits_[first].members.front().model, errors(), pairs);
    if (!triples.empty()) candidates.push_back(with_statistics(base_, "triples", triples, proposer_));
    try_out("trying more combinations", std::move(candidates));
    if (!triples.empty() && fits_.back().loss < fits_[first].loss) base_ = fits_.back().candidate;
  }

  // To err unlike the others, it also draws its columns by tree, and splits one category from the rest.
  [[nodiscard]] Candidate resized(Candidate candidate) const {
    TrainParams& params = candidate.params;
    prefer(config_, "feature_fraction", params.feature_fraction, 0.6);
    prefer(config_, "feature_fraction_bynode", params.feature_fraction_bynode, 0.8);
    prefer(config_, "max_cat_to_onehot", params.max_cat_to_onehot, 32);
    if (leader().members.front().best_round * params.learning_rate > kLongFitRounds * 0.1) {
      candidate.name += ", deep";
      prefer(config_, "num_leaves", params.num_leaves, 3 * params.num_leaves);
      return candidate;
    }
    candidate.name += ", shallow";
    prefer(config_, "num_leaves", params.num_leaves, 6);
    prefer(config_, "learning_rate", params.learning_rate, params.learning_rate * 1.5);
    prefer(config_, "lambda_l2", params.lambda_l2, 5 * params.lambda_l2);
    prefer(config_, "min_data_in_leaf", params.min_data_in_leaf, min(params.min_data_in_leaf, 5));
    return candidate;
  }

  [[nodiscard]] bool can_share_trees() const {
    return fitter_.job().loaded.schema.classes.size() > 2 && !config_.has("train.multi_strategy") &&
           config_.train.data_sample_strategy != SampleStrategy::kGoss && config_.train.monotone_constraints.empty();
  }

  // One shape for all classes cannot follow the noise of any one of them.
  [[nodiscard]] Candidate as_shared(Candidate candidate) const {
    candidate = as_extra(std::move(candidate));
    candidate.name += ", shared";
    candidate.params.multi_strategy = MultiStrategy::kSharedTree;
    return candidate;
  }

  // Without sums to choose from, random thresholds need more of the columns.
  [[nodiscard]] Candidate as_bare(const Candidate& base) const {
    Candidate bare = as_extra(base);
    bare.name = base.name + ", extra trees";
    bare.features = base.features;
    prefer(config_, "feature_fraction_bynode", bare.params.feature_fraction_bynode, 0.8);
    prefer(config_, "num_leaves", bare.params.num_leaves, 2 * base.params.num_leaves);
    return bare;
  }

  void try_members() {
    // The slowest come first, so that threads end together.
    std::vector<Candidate> candidates;
    if (!oblique_.empty()) candidates.push_back(has_extra_ ? as_oblique(base_) : as_extra(base_));
    candidates.push_back(as_bare(base_));
    candidates.push_back(resized(base_));
    if (can_share_trees()) candidates.push_back(as_shared(base_));
    for (std::size_t number = 0; number < candidates.size(); ++number) {
      candidates[number].features.draw = static_cast<u32>(number + 1);
    }
    try_out("trying unlike members", std::move(candidates));
  }

  Fitter& fitter_;
  const Config& config_;
  Preset preset_;
  Proposer proposer_;
  bool derives_;
  bool finds_statistics_;
  std::vector<Tryout> fits_;
  Candidate base_;  // the features that have proved themselves, sums aside
  std::vector<Derivable> oblique_;
  bool has_extra_ = false;  // such a member of those features has been tried
};

}  // namespace

bool chooses_in_haste(const Config& config) {
  const TrainParams& params = config.train;
  return params.preset != Preset::kOff && params.refit && params.boosting == Boosting::kGbdt &&
         params.early_stopping_round > 0 && !config.has("train.learning_rate") && !config.has("train.num_iterations");
}

TrainParams typical_run(const Config& config) {
  TrainParams params = config.train;
  if (!chooses_in_haste(config)) return params;
  const bool is_best = params.preset == Preset::kBest;
  params.early_stopping_round = 0;
  params.num_iterations = is_best ? 900 : 500;
  prefer(config, "num_leaves", params.num_leaves, is_best ? 64 : 40);
  if (is_best) prefer(config, "max_depth", params.max_depth, 11);
  return params;
}

Candidate first_candidate(Fitter& fitter) {
  const PreparedJob& job = fitter.job();
  Candidate candidate{"columns", job.config.train, {}};
  if (candidate.params.preset != Preset::kOff) suit_to_table(fitter, candidate.params);
  const std::vector<Feature>& features = job.loaded.schema.features;
  for (u32 feature = 0; feature < features.size(); ++feature) {
    if (features[feature].derived && fitter.pool().has_cells())
      candidate.features.derived.push_back({Derivable::Kind::kWords, {feature}});
  }
  const TargetStatistics& statistics = job.config.data.target_statistics;
  const bool all = statistics.choice == TargetStatistics::Choice::kAuto && candidate.params.preset == Preset::kOff;
  if (!fitter.pool().has_cells() && derives_features(job.config.data)) {
    fail(Fault::kUsage,
         "data.text and data.target_statistics need the cells that a binned dataset lacks; name the table in "
         "data.train");
  }
  Proposer proposer(fitter.pool(), monotone_features(job));
  for (const u32 feature : all ? proposer.large_categories() : std::vector<u32>()) {
    proposer.add_statistic(candidate.features, {feature});
  }
  for (const auto& names : statistics.keys) add_listed_statistic(fitter, proposer, names, candidate.features);
  // Only a group that names a statistic may use it, so the category keeps its own splits.
  if (!candidate.params.interaction_constraints.empty()) candidate.features.unused.clear();
  return candidate;
}

std::vector<Tryout> try_candidates(Fitter& fitter, Preset preset) {
  if (preset == Preset::kOff) return fitter.try_out("training", {first_candidate(fitter)});
  return Chooser(fitter, preset).run();
}

const Tryout& best_fit(std::span<const Tryout> fits) { return *std::ranges::min_element(fits, {}, &Tryout::loss); }

}  // namespace trainer
