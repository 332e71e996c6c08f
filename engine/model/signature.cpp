#include "engine/model/signature.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

namespace trainer {

std::vector<std::string> input_columns(const Schema& schema) {
  std::vector<std::string> columns;
  std::unordered_set<std::string_view> seen;
  const auto add = [&](const std::string& column) {
    if (seen.insert(column).second) columns.push_back(column);
  };
  for (const Feature& feature : schema.features) add(feature.column);
  if (!schema.init_score.empty()) add(schema.init_score);
  return columns;
}

std::vector<std::string> result_names(const Model& model) {
  std::vector<std::string> names;
  if (model.has_several_classes()) {
    for (const std::string& name : model.schema.classes) names.push_back("p_" + name);
  } else if (!model.schema.more_labels.empty()) {
    names.push_back("prediction:" + model.schema.label);
    for (const std::string& label : model.schema.more_labels) names.push_back("prediction:" + label);
  } else {
    names.emplace_back("prediction");
  }
  for (const double quantile : model.quantiles) names.push_back(fmt::format("q_{}", quantile));
  if (model.decision.threshold) names.emplace_back("decision");
  if (model.decision.interval) names.insert(names.end(), {"lower", "upper"});
  return names;
}

void finish_results(const Model& model, std::span<double> results) {
  const std::span<double> outputs = results.subspan(model.quantiles.empty() ? 0 : 1, model.base_scores.size());
  if (!model.quantiles.empty()) std::shift_right(results.data(), outputs.data() + outputs.size(), 1);
  model.predict(outputs);
  if (!model.quantiles.empty()) results[0] = outputs[central_quantile(model.quantiles)];
  if (model.decision.threshold) results[1] = outputs[0] >= *model.decision.threshold ? 1 : 0;
  if (model.decision.interval) {
    const Bounds bounds = model.decision.interval->around(results[0], outputs);
    results[results.size() - 2] = bounds.lower;
    results.back() = bounds.upper;
  }
}

}  // namespace trainer
