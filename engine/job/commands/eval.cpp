// Measures a saved model on a labelled file, and applies a config's gates.
#include <algorithm>

#include "engine/base/atomic_file.h"
#include "engine/base/checksum.h"
#include "engine/base/parallel.h"
#include "engine/base/words.h"
#include "engine/job/commands.h"
#include "engine/job/judge.h"
#include "engine/job/outcome.h"
#include "engine/job/outputs.h"
#include "engine/job/side_files.h"
#include "engine/model/model_file.h"
#include "engine/read/table.h"

namespace trainer {
namespace {

// Metrics such as quantile and ndcg depend on parameters, which the model remembers.
void adopt_metric_parameters(const Model& model, Config& config) {
  for (const Parameter& parameter : model.parameters) {
    const std::string key = "train." + parameter.name;
    const auto reads = [&](const MetricType& type) { return has_word(type.parameters, parameter.name); };
    if (!config.has(key) && std::ranges::any_of(metric_types(), reads)) set_key(config, key, parameter.value);
  }
}

// The model's own columns. The config fills in for those it does not name, as an imported model names none.
Schema columns_to_read(const Model& model, const Config& config, const EvalRequest& request) {
  Schema schema = model.schema;
  if (schema.label.empty()) schema.label = config.data.label;
  if (schema.group.empty()) schema.group = config.data.group;
  if (schema.weight.empty()) schema.weight = config.data.weight;
  schema.label = request.label.value_or(schema.label);
  return schema;
}

TableRequest request_for(const Config& config, const EvalRequest& eval) {
  TableRequest request;
  request.table = eval.data;
  request.read = config.data.read;
  request.labels = request.groups = true;
  request.weights = eval.weights;
  request.init_scores = eval.init_scores;
  request.drop_unlabelled = config.data.drop_unlabelled;
  for (const Gate& gate : config.gates) {
    if (!gate.by.empty()) request.keep.push_back(gate.by);
  }
  return request;
}

}  // namespace

Report evaluate_model(Config config, const EvalRequest& request) {
  set_thread_count(config.device.threads);
  for (Gate& gate : config.gates) gate.on.clear();
  const std::string& model_path = request.model;
  const std::string model_bytes = read_model_bytes(model_path);
  Model model = decode_model(model_bytes, model_path);
  if (request.threshold) set_threshold(model, *request.threshold);
  adopt_metric_parameters(model, config);
  const Schema schema = columns_to_read(model, config, request);

  std::vector<std::string> inputs = {model_path, config.path};
  for (const Gate& gate : config.gates) inputs.push_back(gate.baseline);
  check_outputs({request.summary, request.junit, request.report}, inputs, request.data);

  const Judge judge(config.gates);
  const std::string name = "eval";
  judge.prepare({name}, schema);
  TableRequest rows = request_for(config, request);
  rows.side_scorers = judge.side_scorers();
  warn_of_side_files(request.data, schema);
  JudgedSet set = score_files(model, schema, rows, config.device, true);
  set.name = name;
  if (set.labels.size() * model.output_count != set.scores.size()) {
    fail(Fault::kUsage, "{} does not name its label column; give it with --label", model_path);
  }
  if (set.weighted_rows().empty()) fail(Fault::kData, "{} has no rows to measure", table_name(request.data));
  Report report = judge.report(model, config.train, {&set, 1});
  report.model_sha256 = sha256_hex(model_bytes);

  std::list<AtomicFile> files;
  if (!request.summary.empty()) files.emplace_back(request.summary).write(markdown_summary(report));
  if (!request.junit.empty()) files.emplace_back(request.junit).write(junit_xml(report));
  if (!request.report.empty()) files.emplace_back(request.report).write(html_page(report, model, {&set, 1}));
  commit_together(files);
  return report;
}

}  // namespace trainer
