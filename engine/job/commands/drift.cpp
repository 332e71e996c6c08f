// Compares a table, which needs no label, with the rows that a model was trained on.
#include <algorithm>
#include <list>
#include <numeric>

#include "engine/base/atomic_file.h"
#include "engine/base/checksum.h"
#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"
#include "engine/columns/row_reader.h"
#include "engine/job/choose_evaluator.h"
#include "engine/job/commands.h"
#include "engine/job/feature_rows.h"
#include "engine/job/outputs.h"
#include "engine/model/model_file.h"
#include "engine/read/table.h"
#include "engine/report/html/page.h"

namespace trainer {
namespace {

void check_measurable(const Model& model, const DriftRequest& request) {
  if (model.reference.empty()) {
    fail(Fault::kData, "{} does not know how its training rows were distributed, as it {}; train it with this program",
         request.model, model.imported_from.empty() ? "comes from an earlier release" : "was imported");
  }
  for (const std::string& name : request.ignore) {
    if (name == "prediction" || std::ranges::count(model.schema.features, name, &Feature::column) > 0) continue;
    fail(Fault::kUsage, "--ignore names {}, which the model does not read; `trainer inspect` lists its columns",
         in_quotes(name));
  }
}

DriftReport count_rows(const Model& model, const Config& config, const TableSpec& table, bool init_scores) {
  const std::unique_ptr<Evaluator> evaluator = choose_evaluator(model, {.table = table}, config.device);
  RowRequest request{.init_scores = init_scores};
  if (evaluator->takes_columns()) {
    std::vector<u32>& all = request.sparse_features.emplace(model.schema.features.size());
    std::iota(all.begin(), all.end(), 0U);
  }
  RowReader reader(open_table(table, config.data.read, model.schema.missing), model.schema, request);
  const std::size_t width = model.base_scores.size();
  DriftCounter counter(model);
  std::vector<double> scores;
  u64 row_count = 0;
  for (RowBatch batch; reader.next(batch); row_count += batch.row_count) {
    const FeatureRows rows = feature_rows(batch);
    scores.resize(rows.count * width);
    evaluator->raw_scores(rows, scores);
    for (std::size_t place = 0; place < batch.init_scores.size() * width; ++place) {
      scores[place] += batch.init_scores[place / width];
    }
    counter.add(rows, scores);
  }
  if (row_count == 0) fail(Fault::kData, "{} has no rows to compare", table_name(table));
  std::vector<u64> missing;
  for (const FeatureCounts& counts : reader.counts()) missing.push_back(counts.missing);
  return counter.report(missing);
}

void set_bound(ColumnDrift& drift, const DriftRequest& request) {
  if (std::ranges::count(request.ignore, drift.name) > 0) return;
  drift.max_index = request.max_psi.value_or(kLargeDrift + drift.chance);
}

}  // namespace

DriftReport measure_drift(const Config& config, const DriftRequest& request) {
  set_thread_count(config.device.threads);
  const std::string model_bytes = read_model_bytes(request.model);
  const Model model = decode_model(model_bytes, request.model);
  check_measurable(model, request);
  check_outputs({request.summary, request.junit, request.report}, {request.model, config.path}, request.data);

  DriftReport report = count_rows(model, config, request.data, request.init_scores);
  if (!request.init_scores && !model.schema.init_score.empty()) report.prediction.reset();
  for (ColumnDrift& column : report.columns) set_bound(column, request);
  if (report.prediction) set_bound(*report.prediction, request);
  report.model_sha256 = sha256_hex(model_bytes);
  report.warnings = warnings();

  std::list<AtomicFile> files;
  if (!request.summary.empty()) files.emplace_back(request.summary).write(drift_markdown(report));
  if (!request.junit.empty()) files.emplace_back(request.junit).write(drift_junit(report));
  if (!request.report.empty()) files.emplace_back(request.report).write(drift_html(report));
  commit_together(files);
  return report;
}

}  // namespace trainer
