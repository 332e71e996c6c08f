#include "engine/job/predict_table.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "engine/base/stopwatch.h"
#include "engine/columns/row_reader.h"
#include "engine/job/feature_rows.h"
#include "engine/job/unseen.h"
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
    const std::size_t row_cells = model_.trees_per_round + leaf_count_ + contribution_count_;
    return (kCellsAtOnce / row_cells / kBlockRows + 1) * kBlockRows;
  }

  // Valid until the next call.
  PredictedRows score(const RowBatch& batch, std::size_t begin, std::size_t end) {
    const FeatureRows rows = feature_rows(batch).slice(begin, end);
    scores_.resize(rows.count * model_.trees_per_round);
    leaves_.resize(rows.count * leaf_count_);
    contributions_.resize(rows.count * contribution_count_);
    evaluator_.raw_scores(rows, scores_);
    if (!leaves_.empty()) evaluator_.find_leaves(rows, leaves_);
    if (!contributions_.empty()) evaluator_.explain(rows, contributions_);
    if (!contributions_.empty() && model_.sums_in_floats()) move_rounding_to_bias();
    if (!batch.init_scores.empty()) add_init_scores(std::span(batch.init_scores).subspan(begin));
    return {scores_, std::span(batch.kept).subspan(begin * kept_count_), leaves_, contributions_};
  }

 private:
  // Contributions know nothing of a score's rounding to float32, but must sum to it.
  void move_rounding_to_bias() {
    const std::size_t feature_count = model_.schema.features.size();
    for (std::size_t place = 0; place < scores_.size(); ++place) {
      double* first = &contributions_[place * (feature_count + 1)];
      first[feature_count] = scores_[place] - std::accumulate(first, first + feature_count, 0.0);
    }
  }

  // The bias takes it too, so that contributions still sum to the raw score.
  void add_init_scores(std::span<const double> init_scores) {
    const std::size_t class_width = model_.schema.features.size() + 1;
    for (std::size_t place = 0; place < scores_.size(); ++place) {
      const double init_score = init_scores[place / model_.trees_per_round];
      scores_[place] += init_score;
      if (!contributions_.empty()) contributions_[(place + 1) * class_width - 1] += init_score;
    }
  }

  const Model& model_;
  Evaluator& evaluator_;
  std::size_t kept_count_;  // these three are per row
  std::size_t leaf_count_;
  std::size_t contribution_count_;
  std::vector<double> scores_;
  std::vector<u32> leaves_;
  std::vector<double> contributions_;
};

// A kept column keeps the type that its table states.
std::vector<OutputColumn> kept_output(const RowReader& reader, const std::vector<std::string>& names) {
  std::vector<OutputColumn> columns;
  for (const std::string& name : names) columns.push_back({name});
  for (std::size_t place = 0; place < reader.kept_columns().size(); ++place) {
    const ColumnStyle& style = reader.kept_columns()[place];
    if (style.typed) columns[place] = {style.name, style.sql_type, style.likely_type == CellType::kNumber};
  }
  return columns;
}

}  // namespace

PredictTimes predict_table(const Model& model, Evaluator& evaluator, const PredictRequest& request) {
  const Stopwatch whole;
  OutputStyle style = output_style(request.output, request.output_format);
  style.verbatim = request.verbatim;
  RowReader reader(open_table(request.table, request.read, model.schema.missing), model.schema,
                   {.init_scores = request.init_scores,
                    .keep = request.columns.keep,
                    .sparse_features = sparse_features_for(model, evaluator)});
  PredictionColumns columns = request.columns;
  if (!reader.kept_columns().empty()) columns.keep.clear();
  for (const ColumnStyle& kept : reader.kept_columns()) columns.keep.push_back(kept.name);
  RowBatch batch;
  // Reading before the header is written leaves standard output empty for most bad files.
  bool more = reader.next(batch);

  AtomicFile file(request.output);
  PredictionWriter writer(model, columns, kept_output(reader, columns.keep), style, file);
  BatchScorer scorer(model, evaluator, columns);
  DriftWatch watch(model);
  PredictTimes times;
  for (; more; more = reader.next(batch)) {
    for (std::size_t begin = 0; begin < batch.row_count; begin += scorer.rows_at_once()) {
      const Stopwatch scoring;
      const PredictedRows rows = scorer.score(batch, begin, std::min(batch.row_count, begin + scorer.rows_at_once()));
      times.score_seconds += scoring.seconds();
      const Stopwatch writing;
      writer.write(rows);
      times.write_seconds += writing.seconds();
    }
    watch.add(feature_rows(batch));
    times.row_count += batch.row_count;
  }
  times.read_seconds = whole.seconds() - times.score_seconds - times.write_seconds;
  watch.warn_of(reader);
  writer.finish();
  file.commit();
  return times;
}

}  // namespace trainer
