#include "engine/derive/proposals.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "engine/base/parallel.h"
#include "engine/model/importance.h"

namespace trainer {
namespace {

// Up to this many levels a tree can try them all, and up to the next its own splits on them still hold up.
constexpr std::size_t kMostSmallLevels = 8;
constexpr std::size_t kMostNativeLevels = 32;
constexpr std::size_t kLeastWordyLevels = 100;
constexpr std::size_t kMostCategories = 64;
constexpr std::size_t kMostKeyFeatures = 24;
constexpr std::size_t kMostPairs = 12;
constexpr std::size_t kMostSparsePairs = 28;
constexpr std::size_t kMostTriples = 8;
// A whole-number column with more values than this is an amount, unless its own levels prove to matter.
constexpr u32 kMostCodeLevels = 1000;
// One of a few hundred pairs passes this by chance in one table of twenty, and a trial then turns it down.
constexpr double kLeastAgreement = 3.5;
constexpr std::size_t kMostScreenedRows = 60'000;
constexpr std::size_t kMostLinearInputs = 64;
// With fewer bins, a feature's splits are no staircase.
constexpr std::size_t kLeastObliqueBins = 6;

std::size_t count_used(const Codes& codes) {
  std::vector<bool> used(codes.count);
  for (const u32 code : codes.of_row) used[code] = true;
  return static_cast<std::size_t>(std::ranges::count(used, true));
}

// The sum of the products of errors that share a level, in standard deviations of that sum under chance. Each level
// counts as in a split's gain, over its own squares, so that one huge level does not drown the rest.
double agreement(const Codes& codes, std::span<const double> errors) {
  constexpr double kPriorErrors = 3;
  struct Sums {
    double errors = 0;
    double squares = 0;
    double products = 0;
    double variance = 0;
  };
  const std::size_t width = errors.size() / codes.of_row.size();
  std::vector<Sums> levels(codes.count * width);
  double mean_square = 0;
  for (std::size_t row = 0; row < codes.of_row.size(); ++row) {
    for (std::size_t output = 0; output < width; ++output) {
      const double error = errors[row * width + output];
      Sums& sums = levels[codes.of_row[row] * width + output];
      sums.products += sums.errors * error;
      sums.variance += sums.squares * error * error;
      sums.errors += error;
      sums.squares += error * error;
      mean_square += error * error;
    }
  }
  mean_square /= static_cast<double>(errors.size());
  double products = 0;
  double variance = 0;
  for (const Sums& sums : levels) {
    if (sums.variance == 0) continue;
    const double weight = 1 / (sums.squares + kPriorErrors * mean_square);
    products += weight * sums.products;
    variance += weight * weight * sums.variance;
  }
  return variance > 0 ? products / std::sqrt(variance) : 0;
}

// A sample, centred, and small enough for its fourth powers.
HeldOutErrors standard_errors(const HeldOutErrors& all) {
  const std::size_t width = all.errors.size() / all.places.size();
  HeldOutErrors sample;
  double largest = 0;
  for (std::size_t row = 0; row < all.places.size(); row += all.places.size() / kMostScreenedRows + 1) {
    sample.places.push_back(all.places[row]);
    for (std::size_t output = 0; output < width; ++output) {
      largest = max(largest, std::abs(sample.errors.emplace_back(finite_sum(all.errors[row * width + output]))));
    }
  }
  std::vector<double> means(width);
  for (std::size_t place = 0; place < sample.errors.size() && largest > 0; ++place) {
    means[place % width] += (sample.errors[place] /= largest) / static_cast<double>(sample.places.size());
  }
  for (std::size_t place = 0; place < sample.errors.size(); ++place) sample.errors[place] -= means[place % width];
  return sample;
}

bool rises(const Tree& tree, const Node& node) {
  const auto value = [&](i32 child) { return child < 0 ? tree.leaves[~child].value : tree.nodes[child].value; };
  return value(node.right) > value(node.left);
}

}  // namespace

Proposer::Proposer(Pool& pool, std::vector<u32> barred) : pool_(pool), barred_(std::move(barred)) {}

bool Proposer::is_open(u32 feature) const {
  const std::vector<Feature>& features = pool_.schema().features;
  return feature < features.size() && !features[feature].derived && std::ranges::count(barred_, feature) == 0;
}

bool Proposer::is_nearly_unique(std::span<const u32> keys) {
  pool_.read_codes(keys);
  const Codes codes = pool_.codes_at(keys, pool_.sets().front().places);
  std::vector<u32> counts(codes.count);
  for (const u32 code : codes.of_row) ++counts[code];
  return 2 * static_cast<std::size_t>(std::ranges::count(counts, 1U)) > codes.of_row.size();
}

void Proposer::add_statistic(FeaturePlan& plan, std::vector<u32> keys) const {
  const Feature& first = pool_.schema().features[keys.front()];
  if (keys.size() == 1 && first.categories.size() > kMostNativeLevels) plan.unused.push_back(keys.front());
  Derivable statistic{Derivable::Kind::kStatistics, std::move(keys)};
  if (std::ranges::count(plan.derived, statistic) == 0) plan.derived.push_back(std::move(statistic));
}

std::vector<u32> Proposer::large_categories() {
  const std::vector<Feature>& features = pool_.schema().features;
  std::vector<u32> large;
  for (u32 feature = 0; feature < features.size(); ++feature) {
    if (is_open(feature) && features[feature].categories.size() > kMostSmallLevels) large.push_back(feature);
  }
  std::ranges::stable_sort(large, std::greater(), [&](u32 feature) { return features[feature].categories.size(); });
  large.resize(min(large.size(), kMostCategories));
  std::ranges::sort(large);
  pool_.read(large);
  std::erase_if(large, [&](u32 feature) { return is_nearly_unique({&feature, 1}); });
  return large;
}

std::vector<u32> Proposer::wordy_categories() const {
  const std::vector<Feature>& features = pool_.schema().features;
  std::vector<u32> wordy;
  for (u32 feature = 0; feature < features.size() && wordy.size() < kMostSmallLevels; ++feature) {
    const std::vector<std::string>& levels = features[feature].categories;
    const auto phrases =
        std::ranges::count_if(levels, [](const std::string& level) { return level.find(' ') != std::string::npos; });
    if (is_open(feature) && levels.size() >= kLeastWordyLevels && 2 * phrases > std::ssize(levels))
      wordy.push_back(feature);
  }
  return wordy;
}

std::vector<u32> Proposer::most_used(const Model& model) const {
  const std::vector<Importance> importances = feature_importances(model);
  std::vector<double> gains(importances.size());
  for (u32 feature = 0; feature < gains.size(); ++feature) {
    gains[feature] += importances[feature].gain;
    for (const u32 input : input_features(model.schema.features[feature])) gains[input] += importances[feature].gain;
  }
  std::vector<u32> used;
  for (u32 feature = 0; feature < gains.size(); ++feature) {
    if (is_open(feature) && gains[feature] > 0) used.push_back(feature);
  }
  std::ranges::stable_sort(used, std::greater(), [&](u32 feature) { return gains[feature]; });
  return used;
}

std::vector<u32> Proposer::keys_of(const Model& model) {
  std::vector<u32> keys = most_used(model);
  const std::vector<Feature>& features = pool_.schema().features;
  // An edge lies midway between two values, so this spares reading most columns of fractions.
  std::erase_if(keys, [&](u32 feature) {
    return std::ranges::any_of(features[feature].edges, [](double edge) { return 2 * edge != std::floor(2 * edge); });
  });
  keys.resize(min(keys.size(), kMostKeyFeatures));
  pool_.read(keys);
  std::erase_if(keys, [&](u32 feature) {
    const auto is_fraction = [&](u32 place) {
      const double value = pool_.numbers(feature)[place];
      return std::isinf(value) || std::floor(value) < value;
    };
    return !features[feature].categorical() && std::ranges::any_of(pool_.sets().front().places, is_fraction);
  });
  pool_.read_codes(keys);
  std::ranges::sort(keys);
  return keys;
}

std::vector<std::vector<u32>> Proposer::agreeing(std::vector<std::vector<u32>> candidates, const HeldOutErrors& errors,
                                                 std::size_t most, double least_agreement) {
  // Each class adds a feature to each.
  most = max<std::size_t>(2 * most / (errors.errors.size() / errors.places.size() + 1), 2);
  std::vector<std::pair<double, std::vector<u32>>> scored(candidates.size());
  parallel_for(candidates.size(), [&](std::size_t number) {
    const std::span<const u32> keys = candidates[number];
    const Codes codes = pool_.codes_at(keys, errors.places);
    const double score = agreement(codes, errors.errors);
    if (score < least_agreement) return;
    // A key that follows from the others adds nothing to them.
    const std::size_t level_count = count_used(codes);
    for (std::size_t left_out = 0; keys.size() > 1 && left_out < keys.size(); ++left_out) {
      std::vector<u32> others(keys.begin(), keys.end());
      others.erase(others.begin() + static_cast<std::ptrdiff_t>(left_out));
      if (50 * level_count < 51 * count_used(pool_.codes_at(others, errors.places))) return;
    }
    if (level_count > kMostSmallLevels) scored[number] = {-score, candidates[number]};
  });
  std::ranges::sort(scored);
  candidates.clear();
  for (auto& [score, keys] : scored) {
    if (!keys.empty() && candidates.size() < most && !is_nearly_unique(keys)) candidates.push_back(std::move(keys));
  }
  return candidates;
}

std::vector<std::vector<u32>> Proposer::promising_pairs(const Model& model, const HeldOutErrors& errors) {
  const HeldOutErrors sample = standard_errors(errors);
  std::vector<u32> keys = keys_of(model);
  const auto is_numeric = [&](u32 key) { return !pool_.schema().features[key].categorical(); };
  std::vector<std::vector<u32>> candidates;
  for (const u32 key : keys) {
    if (is_numeric(key)) candidates.push_back({key});
  }
  std::vector<std::vector<u32>> found = agreeing(std::exchange(candidates, {}), sample, kMostPairs, kLeastAgreement);
  std::erase_if(keys, [&](u32 key) {
    return is_numeric(key) && std::ranges::count(found, std::vector{key}) == 0 &&
           count_used(pool_.codes_at({&key, 1}, pool_.sets().front().places)) > kMostCodeLevels;
  });
  const auto is_large = [&](u32 key) { return pool_.schema().features[key].categories.size() > kMostNativeLevels; };
  std::vector<std::vector<u32>> sparse;
  for (std::size_t first = 0; first < keys.size(); ++first) {
    for (std::size_t second = first + 1; second < keys.size(); ++second) {
      (is_large(keys[first]) && is_large(keys[second]) ? sparse : candidates).push_back({keys[first], keys[second]});
    }
  }
  std::ranges::move(agreeing(std::move(candidates), sample, kMostPairs, kLeastAgreement), std::back_inserter(found));
  std::ranges::move(agreeing(std::move(sparse), sample, kMostSparsePairs, -kLeastAgreement), std::back_inserter(found));
  return found;
}

std::vector<std::vector<u32>> Proposer::agreeing_triples(const Model& model, const HeldOutErrors& errors,
                                                         std::span<const std::vector<u32>> pairs) {
  std::set<std::vector<u32>> candidates;
  for (const u32 key : keys_of(model)) {
    for (std::vector<u32> keys : pairs) {
      if (keys.size() != 2 || std::ranges::count(keys, key) > 0) continue;
      keys.insert(std::ranges::lower_bound(keys, key), key);
      candidates.insert(std::move(keys));
    }
  }
  return agreeing({candidates.begin(), candidates.end()}, standard_errors(errors), kMostTriples, kLeastAgreement);
}

std::vector<Derivable> Proposer::oblique_features(const Model& model, std::size_t most) const {
  const std::vector<Feature>& features = pool_.schema().features;
  const auto has_steps = [&](u32 feature) {
    return is_open(feature) && features[feature].edges.size() + 1 >= kLeastObliqueBins;
  };
  // A split under a split on another feature is a step of a slanted boundary, which runs one way if both rise.
  std::map<Derivable, double> steps;
  for (const Tree& tree : model.trees) {
    for (const Node& node : tree.nodes) {
      for (const i32 child : {node.left, node.right}) {
        if (child < 0 || !has_steps(node.feature)) continue;
        const Node& next = tree.nodes[child];
        if (next.feature == node.feature || !has_steps(next.feature)) continue;
        const auto kind = rises(tree, node) == rises(tree, next) ? Derivable::Kind::kSum : Derivable::Kind::kDifference;
        steps[{kind, {min(node.feature, next.feature), max(node.feature, next.feature)}}] +=
            std::sqrt(max(next.gain, 0.0));
      }
    }
  }
  std::vector<Derivable> found;
  for (const auto& [what, weight] : steps) found.push_back(what);
  std::ranges::stable_sort(found, std::greater(), [&](const Derivable& what) { return steps.at(what); });
  found.resize(min(found.size(), most));

  std::vector<u32> inputs = most_used(model);
  std::erase_if(inputs, [&](u32 feature) { return features[feature].categorical(); });
  inputs.resize(min(inputs.size(), kMostLinearInputs));
  if (inputs.size() > 2) found.push_back({Derivable::Kind::kLinear, std::move(inputs)});
  return found;
}

}  // namespace trainer
