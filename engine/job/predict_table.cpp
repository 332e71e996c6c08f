#include "engine/job/predict_table.h"

#include <algorithm>
#include <vector>

#include "engine/base/log.h"
#include "engine/base/stopwatch.h"
#include "engine/columns/row_reader.h"
#include "engine/job/feature_rows.h"
#include "engine/job/unseen.h"
#include "engine/predict/complete_scores.h"
#include "engine/predict/cpu/conditions.h"
#include "engine/predict/cpu/explainer.h"
#include "engine/read/table.h"

namespace trainer {
namespace {

// With --leaf or --contrib a row's output can be thousands of times its input, so batches are cut further.
constexpr std::size_t kCellsAtOnce = std::size_t{1} << 22;

class BatchScorer {
 public:
  BatchScorer(const Model& model, Evaluator& evaluator, const PredictionColumns& columns)
      : model_(model),
        evaluator_(evaluator),
        kept_count_(columns.keep.size()),
        leaf_count_(columns.leaves ? model.trees.size() : 0),
        contribution_count_(columns.explains() ? contribution_count(model) : 0) {}

  [[nodiscard]] std::size_t rows_at_once() const {
    const std::size_t row_cells = model_.output_count + leaf_count_ + contribution_count_;
    return (kCellsAtOnce / row_cells / kBlockRows + 1) * kBlockRows;
  }

  // Valid until the next call.
  PredictedRows score(const RowBatch& batch, std::size_t begin, std::size_t end) {
    const FeatureRows rows = feature_rows(batch).slice(begin, end);
    scores_.resize(rows.count * model_.output_count);
    leaves_.resize(rows.count * leaf_count_);
    contributions_.resize(rows.count * contribution_count_);
    evaluator_.raw_scores(rows, scores_);
    if (!leaves_.empty()) evaluator_.find_leaves(rows, leaves_);
    if (!contributions_.empty()) evaluator_.explain(rows, contributions_);
    complete_scores(model_, std::span(batch.init_scores).subspan(batch.init_scores.empty() ? 0 : begin), scores_,
                    contributions_);
    return {scores_, std::span(batch.kept).subspan(begin * kept_count_), leaves_, contributions_,
            std::span(batch.faults).subspan(batch.faults.empty() ? 0 : begin)};
  }

 private:
  const Model& model_;
  Evaluator& evaluator_;
  std::size_t kept_count_;  // these three are per row
  std::size_t leaf_count_;
  std::size_t contribution_count_;
  std::vector<double> scores_;
  std::vector<u32> leaves_;
  std::vector<double> contributions_;
};

}  // namespace

std::vector<OutputColumn> kept_output(const RowReader& reader, const std::vector<std::string>& names) {
  std::vector<OutputColumn> columns;
  for (const ColumnStyle& style : reader.kept_columns()) {
    columns.push_back({style.name});
    if (style.typed) columns.back() = {style.name, style.sql_type, style.likely_type == CellType::kNumber};
  }
  // A table without parts has bound none of them.
  for (std::size_t place = 0; reader.kept_columns().empty() && place < names.size(); ++place) {
    columns.push_back({names[place]});
  }
  return columns;
}

PredictTimes predict_table(const Model& model, Evaluator& evaluator, const PredictRequest& request) {
  const Stopwatch whole;
  OutputStyle style = output_style(request.output, request.output_format);
  style.verbatim = request.verbatim;
  RowReader reader(open_table(request.table, request.read, model.schema.missing), model.schema,
                   {.init_scores = request.init_scores,
                    .keep = request.columns.keep,
                    .sparse_features = request.columns.errors ? std::nullopt : sparse_features_for(model, evaluator),
                    .faults_by_row = request.columns.errors});
  PredictionColumns columns = request.columns;
  if (!reader.kept_columns().empty()) columns.keep.clear();
  for (const ColumnStyle& kept : reader.kept_columns()) columns.keep.push_back(kept.name);
  RowBatch batch;
  // Reading before the header is written leaves standard output empty for most bad files. A live pipe gets its
  // header without a row.
  const bool has_rows = reader.next(batch, false);

  AtomicFile file(request.output);
  PredictionWriter writer(model, columns, kept_output(reader, columns.keep), style, file);
  BatchScorer scorer(model, evaluator, columns);
  DriftWatch watch(model);
  PredictTimes times;
  u64 fault_count = 0;
  for (bool more = has_rows || reader.next(batch); more; more = reader.next(batch)) {
    for (std::size_t begin = 0; begin < batch.row_count; begin += scorer.rows_at_once()) {
      const Stopwatch scoring;
      const PredictedRows rows = scorer.score(batch, begin, std::min(batch.row_count, begin + scorer.rows_at_once()));
      times.score_seconds += scoring.seconds();
      const Stopwatch writing;
      writer.write(rows);
      times.write_seconds += writing.seconds();
    }
    watch.add(feature_rows(batch));
    fault_count += std::ranges::count_if(batch.faults, [](const std::string& fault) { return !fault.empty(); });
    times.row_count += batch.row_count;
  }
  times.read_seconds = whole.seconds() - times.score_seconds - times.write_seconds;
  watch.warn_of(reader);
  if (fault_count > 0) {
    warn(Fault::kData, "{} of {} rows have no prediction; the column error says why", fault_count, times.row_count);
  }
  writer.finish();
  file.commit();
  return times;
}

}  // namespace trainer
