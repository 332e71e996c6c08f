// The report as metrics.json. The library prints NaN, an undefined value, as null.
#include <nlohmann/json.hpp>

#include <array>
#include "engine/report/report.h"
#include "engine/report/training.h"

namespace trainer {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;

Json gate_json(const GateResult& result) {
  const Gate& gate = result.gate;
  Json json;
  json["metric"] = result.metric;
  json["on"] = result.set;
  if (!gate.by.empty()) json["by"] = gate.by;
  if (result.slice) {
    json["slice"] = *result.slice;
    json["rows"] = result.row_count;
  }
  json["value"] = result.value;
  if (gate.min) json["min"] = *gate.min;
  if (gate.max) json["max"] = *gate.max;
  if (!gate.baseline.empty()) {
    json["baseline"] = gate.baseline;
    json["baseline_value"] = result.baseline_value ? Json(*result.baseline_value) : Json();
    json["max_regression"] = gate.max_regression;
  }
  if (!result.skipped.empty()) json["skipped"] = result.skipped;
  json["passed"] = result.passed();
  return json;
}

Json decision_summary(const Decision& decision) {
  Json json;
  if (decision.calibrates()) json["calibrate"] = decision.curves.empty() ? "platt" : "isotonic";
  if (decision.threshold) json["threshold"] = *decision.threshold;
  if (decision.interval) json["coverage"] = decision.interval->coverage;
  return json;
}

Json recipe_json(const Choices& choices) {
  constexpr std::array kPresets = {"none", "good", "best"};
  Json json;
  json["preset"] = kPresets.at(static_cast<std::size_t>(choices.preset));
  json["folds"] = choices.fold_count;
  json["metric"] = choices.metric;
  json["tried"] = Json::array();
  for (const ChoiceTrial& trial : choices.trials) {
    json["tried"].push_back({{"name", trial.name}, {"value", trial.value}, {"weight", trial.weight}});
  }
  json["features"] = choices.features;
  for (const ChosenMember& member : choices.members) {
    json["members"].push_back({{"name", member.name},
                               {"weight", member.weight},
                               {"rounds", member.round_count},
                               {"learning_rate", member.learning_rate},
                               {"num_leaves", member.leaf_count}});
  }
  json["sharpness"] = choices.sharpness;
  json["refit"] = choices.refitted;
  if (choices.refitted) json["refit_rows"] = choices.refit_row_count;
  json["measured_before_refit"] = choices.before_refit;
  return json;
}

void add_training(Json& json, const TrainResult& training, double total_seconds) {
  json["objective"] = training.model.objective;
  json["iterations"] = training.iterations;
  json["best_iteration"] = training.best_iteration;
  json["resumed_from"] = training.resumed_from;
  if (training.choices) json["recipe"] = recipe_json(*training.choices);
  json["history"] = Json::object();
  for (const Curve& curve : training.history) json["history"][curve.set][curve.metric] = curve.values;
  json["device"] = training.device;
  json["devices"] = training.device_count;
  json["ranks"] = training.rank_count;
  if (training.rank_count > 1) {
    json["traffic"] = {{"exchanges", training.exchange_count}, {"sent_bytes", training.sent_bytes}};
  }
  json["streamed"] = training.streamed;
  json["peak_device_bytes"] = training.peak_device_bytes;
  Json& seconds = json["seconds"];
  seconds["read"] = training.seconds.read;
  seconds["bin"] = training.seconds.bin;
  seconds["boost"] = training.seconds.boost;
  seconds["total"] = total_seconds;
}

}  // namespace

std::string metrics_json(const Report& report) {
  Json json;
  json["format_version"] = kFormatVersion;
  json["model_sha256"] = report.model_sha256;
  json["passed"] = report.passed();
  json["warnings"] = report.warnings;
  json["gates"] = Json::array();
  for (const GateResult& gate : report.gates) json["gates"].push_back(gate_json(gate));
  json["data"] = Json::object();
  json["metrics"] = Json::object();
  json["constant"] = Json::object();
  if (report.training != nullptr) json["data"]["train"]["rows"] = report.training->sets[0].row_count;
  for (const SetReport& set : report.sets) {
    json["data"][set.name]["rows"] = set.row_count;
    json["metrics"][set.name] = Json::object();
    json["constant"][set.name] = Json::object();
    for (const MetricValue& metric : set.metrics) {
      json["metrics"][set.name][metric.name] = metric.value;
      json["constant"][set.name][metric.name] = metric.constant;
    }
  }
  if (!report.decision.empty()) json["decision"] = decision_summary(report.decision);
  if (report.training != nullptr) add_training(json, *report.training, report.total_seconds);
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace trainer
