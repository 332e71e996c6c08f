// Trains, judges the model, and writes it with its reports.
#include <algorithm>
#include <list>

#include "engine/base/atomic_file.h"
#include "engine/base/checksum.h"
#include "engine/base/file_lock.h"
#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/base/stopwatch.h"
#include "engine/job/commands.h"
#include "engine/job/judge.h"
#include "engine/job/outputs.h"
#include "engine/model/model_file.h"

namespace trainer {
namespace {

void check_train_outputs(const Config& config) {
  const OutputOptions& output = config.output;
  const std::vector<std::string> reports = {output.metrics, output.report, output.summary, output.junit};
  std::vector<std::string> all = reports;
  all.push_back(output.model);
  if (!config.gates.empty()) all.push_back(output.rejected());
  if (output.checkpoint_every > 0) all.push_back(output.checkpoint());
  prepare_outputs(config, all);
  // The new model may replace an earlier one that it reads; a report may not.
  std::vector<std::string> models = {config.train.input_model};
  for (const Gate& gate : config.gates) models.push_back(gate.baseline);
  check_outputs(reports, models);
}

// Nothing is replaced until everything has been written, so a full disk leaves the last run's files together.
void write_outputs(const Config& config, const Report& report, std::span<const JudgedSet> sets,
                   const std::string& model_path, const std::string& model_bytes) {
  const OutputOptions& output = config.output;
  std::list<AtomicFile> files;
  if (!model_path.empty()) files.emplace_back(model_path).write(model_bytes);
  if (!output.metrics.empty()) files.emplace_back(output.metrics).write(metrics_json(report));
  if (!output.summary.empty()) files.emplace_back(output.summary).write(markdown_summary(report));
  if (!output.junit.empty()) files.emplace_back(output.junit).write(junit_xml(report));
  if (!output.report.empty()) files.emplace_back(output.report).write(html_page(report, report.training->model, sets));
  commit_together(files);
}

void log_metrics(const Report& report) {
  for (const SetReport& set : report.sets) {
    std::string values;
    for (const MetricValue& metric : set.metrics)
      values +=
          fmt::format(" {} {} (constant {})", metric.name, format_metric(metric.value), format_metric(metric.constant));
    if (!values.empty()) info("{}:{}", set.name, values);
  }
}

}  // namespace

std::optional<Report> train_model(const Config& config, TrainOptions options) {
  const Stopwatch stopwatch;
  set_thread_count(config.device.threads);
  Team& team = options.ranks != nullptr ? *options.ranks : Team::alone();
  if (!team.leads()) {
    run_training(config, options);  // it reads no baseline and writes nothing
    return std::nullopt;
  }
  check_train_outputs(config);
  // Before anything is read: the model may also be the baseline, or the one to continue.
  const FileLock lock(config.output.model);
  const Judge judge(config.gates);
  options.side_scorers = judge.side_scorers();

  options.on_loaded = [&](const JobSets& data, const TrainParams& /*params*/) {
    judge.prepare(data.others, data.schema);
  };
  const auto training = std::make_shared<const TrainResult>(run_training(config, options));
  const TrainResult& result = *training;

  std::vector<JudgedSet> sets;
  for (const ScoredSet& scored : result.scored) sets.push_back(judged_set(scored));
  Report report = judge.report(result.model, result.params, sets);
  const std::string model_bytes = encode_model(result.model);
  report.model_sha256 = sha256_hex(model_bytes);
  report.training = training;
  report.total_seconds = stopwatch.seconds();

  const std::string model_path = report.passed() ? config.output.model : config.output.rejected();
  write_outputs(config, report, sets, model_path, model_bytes);
  log_metrics(report);
  info("wrote {} with {} rounds, in {:.2f} s{}", model_path, result.model.round_count(), report.total_seconds,
       report.passed() ? "" : "; " + config.output.model + " is unchanged");
  return report;
}

}  // namespace trainer
