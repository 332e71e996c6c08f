#include "engine/report/folds.h"

#include <nlohmann/json.hpp>

namespace trainer {

std::string cross_validation_json(const CrossValidation& result) {
  using Json = nlohmann::ordered_json;
  constexpr int kFoldsFormatVersion = 1;
  Json json;
  json["format_version"] = kFoldsFormatVersion;
  json["warnings"] = result.warnings;
  json["folds"] = result.scores.size();
  json["method"] = result.method;
  json["rows"] = result.row_count;
  json["iterations"] = result.iterations;
  json["best_iteration"] = result.best_iteration;
  for (const FoldMetric& metric : result.metrics) {
    Json& entry = json["metrics"][metric.name];
    entry["mean"] = metric.mean;
    entry["std"] = metric.deviation;
    entry["folds"] = metric.values;
    entry["constant"] = metric.constant;
  }
  json["device"] = result.device;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace trainer
