#include "engine/job/earlier_model.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/base/checksum.h"
#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/columns/derivation.h"
#include "engine/config/words.h"
#include "engine/model/model_file.h"
#include "engine/objective/objective.h"
#include "engine/predict/cpu/predictor.h"

namespace trainer {
namespace {

// Under other values, the new trees would pull toward another target than the old ones.
constexpr std::string_view kLossParameters = "alpha fair_c tweedie_variance_power";

void adopt_objective(const Model& model, Config& config) {
  TrainParams& params = config.train;
  const std::string& path = params.input_model;
  if (has_derived_features(model.schema)) {
    fail(Fault::kUsage,
         "input_model: {} has derived features, which would leak its training labels into more rounds; train afresh",
         path);
  }
  const Objective* objective = find_objective(model.objective);
  if (objective == nullptr || (objective->transform != model.transform && model.quantiles.empty())) {
    fail(Fault::kUsage, "input_model: {} has the objective {}, which cannot be trained here", path, model.objective);
  }
  if (params.objective.empty() && has_word("xgboost catboost", model.imported_from)) {
    fail(Fault::kUsage, "input_model: {} has another library's loss; set objective = \"{}\", with its parameters", path,
         objective->name);
  }
  if (params.objective.empty()) params.objective = objective->name;
  if (params.objective != objective->name) {
    fail(Fault::kUsage, "input_model: {} has the objective {}, not {}; use the model's", path, objective->name,
         params.objective);
  }
  for (const Parameter& parameter : model.parameters) {
    const std::string key = "train." + parameter.name;
    if (!has_word(kLossParameters, parameter.name) || !objective->reads(parameter.name) || config.has(key)) continue;
    set_key(config, key, parameter.value);
    info("{} = {}, as in {}", parameter.name, parameter.value, path);
  }
  if (params.quantiles != model.quantiles) {
    fail(Fault::kUsage, "input_model: {} predicts other quantiles; give alpha as `trainer inspect` shows it", path);
  }
  if (!objective->reads("sigmoid") || model.transform != Transform::kSigmoid) return;
  if (config.has("train.sigmoid") && params.sigmoid != model.sigmoid_slope) {
    fail(Fault::kUsage, "input_model: {} has sigmoid = {}, not {}; use the model's", path, model.sigmoid_slope,
         params.sigmoid);
  }
  params.sigmoid = model.sigmoid_slope;
}

// The model whose thresholds are the numbers of the last bins that go left.
Model restated_on_bins(Model model) {
  if (model.has_linear_leaves())
    fail(Fault::kUsage, "train.input_model has linear leaves, which cannot score a binned dataset");
  for (Tree& tree : model.trees) {
    for (Node& node : tree.nodes) {
      const Feature& feature = model.schema.features[node.feature];
      if (node.categorical()) continue;
      const bool on_edge = node.threshold == HUGE_VAL || std::ranges::binary_search(feature.edges, node.threshold);
      if (!on_edge || node.zero_is_missing || (!feature.has_missing_bin && node.missing_left != node.goes_left(0))) {
        fail(Fault::kUsage,
             "train.input_model splits \"{}\" inside a bin of the binned dataset; run `trainer bin` with that key set",
             feature.name);
      }
      node.threshold = feature.bin_of(node.threshold);
    }
  }
  return model;
}

std::vector<double> score_bins(const Model& original, const Dataset& data) {
  constexpr std::size_t kBatchValues = std::size_t{1} << 21;
  constexpr std::size_t kGrainRows = 256;
  const Model model = restated_on_bins(original);
  const std::vector<Feature>& features = model.schema.features;
  const std::size_t batch_rows = kBatchValues / (features.size() + 1) + 1;
  const std::size_t width = model.base_scores.size();
  const Predictor predictor(model);
  std::vector<double> scores(data.row_count * width);
  std::vector<double> bins;
  for (std::size_t first = 0; first < data.row_count; first += batch_rows) {
    const std::size_t count = min(batch_rows, data.row_count - first);
    bins.resize(count * features.size());
    parallel_ranges(count, kGrainRows, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row) {
        for (u32 feature = 0; feature < features.size(); ++feature) {
          const u32 bin = data.bin(first + row, feature);
          const bool missing = !features[feature].categorical() && bin == features[feature].missing_bin();
          bins[row * features.size() + feature] = missing ? std::numeric_limits<double>::quiet_NaN() : bin;
        }
      }
    });
    predictor.raw_scores({.values = bins, .count = count}, std::span(scores).subspan(first * width, count * width));
  }
  return scores;
}

}  // namespace

EarlierModel load_earlier_model(Config& config) {
  const std::string path = config.train.input_model;
  const std::string bytes = read_model_bytes(path);
  Model model = decode_model(bytes, path);
  if (model.average || config.train.boosting == Boosting::kForest) {
    fail(Fault::kUsage, "input_model: a random forest can neither continue a model nor be continued; use --resume");
  }
  adopt_objective(model, config);
  for (const Feature& feature : model.schema.features) {
    if (!feature.categorical() || feature.bin_count() <= kMaxCategoryBins) continue;
    fail(Fault::kUsage, "input_model: {} has more than {} categories in \"{}\", the limit for training", path,
         kMaxCategoryBins - 1, feature.name);
  }
  model.imported_from.clear();
  return {std::move(model), checksum(bytes)};
}

void adopt_schema(Model& model, const Schema& schema) {
  std::vector<u32> other_bins;
  for (const Feature& feature : model.schema.features) other_bins.push_back(feature.other_bin());
  for (Tree& tree : model.trees) {
    for (Node& node : tree.nodes) {
      if (!node.has_category(other_bins[node.feature])) continue;
      const u32 end = schema.features[node.feature].bin_count();
      for (u32 added = model.schema.features[node.feature].bin_count(); added < end; ++added) node.add_category(added);
    }
  }
  model.schema = schema;
}

std::vector<double> earlier_scores(const EarlierModel& earlier, const NamedSet& set) {
  const auto found = set.side_scores.find(earlier.score_key);
  if (found == set.side_scores.end() || found->second.size() != set.data.row_count * earlier.model.base_scores.size()) {
    return score_bins(earlier.model, set.data);
  }
  return {found->second.begin(), found->second.end()};
}

}  // namespace trainer
