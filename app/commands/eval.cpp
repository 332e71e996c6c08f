// trainer eval: measures a saved model on a labelled file, and applies a config's gates.
#include <algorithm>

#include "app/shared.h"
#include "app/verdict.h"
#include "engine/base/atomic_file.h"
#include "engine/base/checksum.h"
#include "engine/base/log.h"
#include "engine/base/read_file.h"
#include "engine/config/checks.h"
#include "engine/config/words.h"
#include "engine/dataset/load.h"
#include "engine/job/judge.h"
#include "engine/model/model_file.h"

namespace trainer {
namespace {

Config eval_config(const Arguments& arguments) {
  Config config = config_from(arguments);
  if (arguments.has("--metric")) config.train.metric = arguments.list("--metric");
  for (const std::string& name : arguments.list("--metric")) check_metric_name(name, "--metric");
  // The file stands in for whichever set a gate names.
  for (Gate& gate : config.gates) gate.on.clear();
  return config;
}

// Metrics such as quantile and ndcg depend on parameters, which the model remembers.
void adopt_metric_parameters(const Model& model, Config& config) {
  for (const Parameter& parameter : model.parameters) {
    const std::string key = "train." + parameter.name;
    const auto reads = [&](const MetricType& type) { return has_word(type.parameters, parameter.name); };
    if (!config.has(key) && std::ranges::any_of(metric_types(), reads)) set_key(config, key, parameter.value);
  }
}

// The model's own columns. The config fills in for those it does not name, as an imported model names none.
Schema columns_to_read(const Model& model, const Config& config, const Arguments& arguments) {
  Schema schema = model.schema;
  if (schema.label.empty()) schema.label = config.data.label;
  if (schema.group.empty()) schema.group = config.data.group;
  if (schema.weight.empty()) schema.weight = config.data.weight;
  schema.label = arguments.text("--label", schema.label);
  return schema;
}

BatchRequest request_for(const Config& config, const Arguments& arguments) {
  BatchRequest request;
  request.paths = {arguments.text("DATA")};
  request.read = config.data.read;
  request.labels = request.groups = true;
  request.weights = !arguments.has("--unweighted");
  request.init_scores = !arguments.has("--no-init-score");
  request.drop_unlabelled = config.data.drop_unlabelled;
  for (const Gate& gate : config.gates) {
    if (!gate.by.empty()) request.keep.push_back(gate.by);
  }
  return request;
}

int run_eval(const Arguments& arguments) {
  Config config = eval_config(arguments);
  const std::string model_path = arguments.text("MODEL");
  const std::string model_bytes = read_file(model_path);
  const Model model = decode_model(model_bytes, model_path);
  adopt_metric_parameters(model, config);
  const Schema schema = columns_to_read(model, config, arguments);
  const SetSource source{"eval", request_for(config, arguments), {}};

  std::vector<std::string> inputs = expand_paths(source.request.paths);
  inputs.insert(inputs.end(), {model_path, config.path});
  for (const Gate& gate : config.gates) inputs.push_back(gate.baseline);
  check_outputs({arguments.text("--summary"), arguments.text("--junit")}, inputs);

  Judge judge(config.gates);
  judge.prepare({&source, 1}, schema);
  JudgedSet set = score_files(model, schema, source.request, config.device);
  set.name = source.name;
  if (set.labels.size() * model.trees_per_round != set.scores.size()) {
    fail(Fault::kUsage, "{} does not name its label column; give it with --label", model_path);
  }
  if (set.weighted_rows().empty()) fail(Fault::kData, "{} has no rows to measure", arguments.text("DATA"));
  Report report = judge.report(model, config.train, {&set, 1});
  report.model_sha256 = sha256_hex(model_bytes);

  if (arguments.has("--summary")) write_file(arguments.text("--summary"), markdown_summary(report));
  if (arguments.has("--junit")) write_file(arguments.text("--junit"), junit_xml(report));
  print_result(metrics_json(report));
  return announce_gates(report);
}

}  // namespace

Command eval_command() {
  return {.name = "eval",
          .summary = "Measure a model on a labelled file, and print the metrics as JSON",
          .flags = {operand("MODEL", "The model file"),
                    operand("DATA", "The labelled table; - reads standard input"),
                    {"--metric", Takes::kList, "NAME,..",
                     "What to measure; by default the config's metrics, or the model's loss"},
                    {"--config", Takes::kFile, "CONFIG", "Apply this config's gates, metrics and ways of reading data"},
                    {"--label", Takes::kText, "COL", "The label column, if it is not the one the model remembers"},
                    {.name = "--unweighted", .help = "Do without the model's weight column"},
                    {.name = "--no-init-score", .help = "Do without the model's init_score column"},
                    {"--summary", Takes::kFile, "FILE", "Also write a Markdown summary"},
                    {"--junit", Takes::kFile, "FILE", "Also write the gates as JUnit XML"}},
          .reads_config = true,
          .computes = true,
          .run = run_eval};
}

}  // namespace trainer
