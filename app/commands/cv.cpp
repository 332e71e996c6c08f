// trainer cv: cross-validates a config, and writes the out-of-fold predictions if asked.
#include <nlohmann/json.hpp>

#include "app/shared.h"
#include "engine/base/atomic_file.h"
#include "engine/base/log.h"
#include "engine/job/cross_validation.h"
#include "engine/job/prediction_csv.h"
#include "engine/report/report.h"

namespace trainer {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;
constexpr int kDefaultFolds = 5;
constexpr std::size_t kBatchRows = 1 << 16;

void write_predictions(const CrossValidation& result, const std::string& path) {
  AtomicFile file(path);
  PredictionWriter writer(result.outline, {.keep = {"row", "fold"}}, file);
  const std::size_t width = result.outline.trees_per_round;
  for (std::size_t first = 0; first < result.rows.size(); first += kBatchRows) {
    std::vector<double> scores;
    std::vector<std::string> kept;
    for (const HeldOutRow& row : std::span(result.rows).subspan(first, min(kBatchRows, result.rows.size() - first))) {
      const auto own = std::span(result.scores[row.fold]).subspan(row.place * width, width);
      scores.insert(scores.end(), own.begin(), own.end());
      kept.push_back(std::to_string(u64{row.file_row} + 1));
      kept.push_back(std::to_string(row.fold + 1));
    }
    writer.write({.raw_scores = scores, .kept = kept});
  }
  file.commit();
}

std::string result_json(const CrossValidation& result) {
  Json json;
  json["format_version"] = kFormatVersion;
  json["warnings"] = warnings();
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
  }
  json["device"] = result.device;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

int run_cv(const Arguments& arguments) {
  const Config config = config_from(arguments);
  const std::string path = arguments.text("--output", config.output.predictions);
  if (path == "-") fail(Fault::kUsage, "cv prints its metrics on standard output; name a file for the predictions");
  if (!path.empty()) prepare_outputs(config, {path});
  check_outputs({path}, {config.train.input_model});

  const CrossValidation result = cross_validate(config, arguments.number("--folds", kDefaultFolds));
  if (!path.empty()) write_predictions(result, path);
  for (const FoldMetric& metric : result.metrics) {
    info("{}: mean {}, standard deviation {}", metric.name, format_metric(metric.mean),
         format_metric(metric.deviation));
  }
  print_result(result_json(result));
  return 0;
}

}  // namespace

Command cv_command() {
  return {
      .name = "cv",
      .summary = "Cross-validate a config and print each metric's mean and spread",
      .flags = {operand("CONFIG", "The TOML file that describes the job"),
                {.name = "--folds", .takes = Takes::kNumber, .value_name = "K", .help = "How many folds; 5 if absent"},
                {.name = "--output",
                 .takes = Takes::kFile,
                 .value_name = "FILE",
                 .help = "Write the out-of-fold predictions here, in place of output.predictions",
                 .letter = 'o'}},
      .reads_config = true,
      .computes = true,
      .run = run_cv};
}

}  // namespace trainer
