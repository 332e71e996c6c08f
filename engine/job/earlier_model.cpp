#include "engine/job/earlier_model.h"

#include <algorithm>
#include <limits>

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/model/model_file.h"
#include "engine/objective/objective.h"
#include "engine/predict/cpu/predictor.h"

namespace trainer {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::size_t kBatchValues = std::size_t{1} << 21;
constexpr std::size_t kGrainRows = 256;

// Whether all values of one bin go the same way, so that a binned row can be scored.
bool follows_bins(const Node& node, const Feature& feature) {
  if (node.categorical()) return true;
  const bool on_edge = node.threshold == kInfinity || std::ranges::binary_search(feature.edges, node.threshold);
  return on_edge && !node.zero_is_missing && (feature.has_missing_bin || node.missing_left == node.goes_left(0));
}

void check_trees(const Model& model, const std::string& path) {
  for (const Tree& tree : model.trees) {
    for (const Node& node : tree.nodes) {
      const Feature& feature = model.schema.features[node.feature];
      if (follows_bins(node, feature)) continue;
      fail(Fault::kUsage,
           "input_model: {} splits \"{}\" inside a bin, as imported models do; give its raw predictions as a "
           "data.init_score column instead",
           path, feature.name);
    }
  }
}

double value_in_bin(const Feature& feature, u32 bin) {
  if (feature.categorical()) return bin;
  if (bin == feature.missing_bin()) return std::numeric_limits<double>::quiet_NaN();
  return bin < feature.edges.size() ? feature.edges[bin] : kInfinity;
}

}  // namespace

Model load_earlier_model(TrainParams& params) {
  const std::string& path = params.input_model;
  Model model = load_model(path);
  if (model.average || params.boosting == Boosting::kForest) {
    fail(Fault::kUsage, "input_model: a random forest can neither continue a model nor be continued; use --resume");
  }
  const Objective* objective = find_objective(model.objective);
  if (objective == nullptr || (objective->transform != model.transform && model.quantiles.empty())) {
    fail(Fault::kUsage, "input_model: {} has the objective {}, which cannot be trained here", path, model.objective);
  }
  if (params.objective.empty()) params.objective = objective->name;
  if (params.objective != objective->name) {
    fail(Fault::kUsage, "input_model: {} has the objective {}, not {}; use the model's", path, objective->name,
         params.objective);
  }
  if (params.quantiles != model.quantiles) {
    fail(Fault::kUsage, "input_model: {} predicts other quantiles; give alpha as `trainer inspect` shows it", path);
  }
  if (objective->reads("sigmoid") && model.transform == Transform::kSigmoid && params.sigmoid != model.sigmoid_slope) {
    fail(Fault::kUsage, "input_model: {} has sigmoid = {}, not {}; use the model's", path, model.sigmoid_slope,
         params.sigmoid);
  }
  check_trees(model, path);
  return model;
}

std::vector<double> score_binned_rows(const Model& model, const Dataset& data) {
  const std::vector<Feature>& features = model.schema.features;
  const std::size_t batch_rows = kBatchValues / (features.size() + 1) + 1;
  const Predictor predictor(model);
  std::vector<double> scores(data.row_count * model.trees_per_round);
  std::vector<double> values;
  for (std::size_t first = 0; first < data.row_count; first += batch_rows) {
    const std::size_t count = min(batch_rows, data.row_count - first);
    values.resize(count * features.size());
    parallel_ranges(count, kGrainRows, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row) {
        for (u32 feature = 0; feature < features.size(); ++feature) {
          values[row * features.size() + feature] = value_in_bin(features[feature], data.bin(first + row, feature));
        }
      }
    });
    predictor.raw_scores({.values = values, .count = count},
                         std::span(scores).subspan(first * model.trees_per_round, count * model.trees_per_round));
  }
  return scores;
}

}  // namespace trainer
