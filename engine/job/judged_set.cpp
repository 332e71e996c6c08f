#include "engine/job/judged_set.h"

#include <map>

#include "engine/base/log.h"
#include "engine/dataset/ingest/totals.h"
#include "engine/job/choose_evaluator.h"
#include "engine/job/feature_rows.h"
#include "engine/job/train.h"
#include "engine/job/unseen.h"
#include "engine/read/table.h"

namespace trainer {
namespace {

template <typename T>
void append(std::vector<T>& values, const std::vector<T>& more) {
  values.insert(values.end(), more.begin(), more.end());
}

// Numbers a column's values as they come, and in byte order at the end.
class SliceBuilder {
 public:
  void add(const std::string& value) { rows_.push_back(numbers_.try_emplace(value, numbers_.size()).first->second); }

  Slice finish(const std::string& column) {
    Slice slice{column, {}, {}};
    std::vector<u32> places(numbers_.size());
    for (const auto& [value, number] : numbers_) {
      places[number] = static_cast<u32>(slice.values.size());
      slice.values.push_back(value);
    }
    slice.value_of_row = SharedArray<u32>(pick_rows(places, rows_));
    return slice;
  }

 private:
  std::map<std::string, u32> numbers_;
  std::vector<u32> rows_;
};

}  // namespace

std::vector<u32> JudgedSet::weighted_rows() const {
  std::vector<u32> rows;
  for (u32 row = 0; row < labels.size(); ++row) {
    if (weights.empty() || weights[row] > 0) rows.push_back(row);
  }
  return rows;
}

ScoredRows JudgedSet::under(const Model& model) const {
  ScoredRows rows = scored_rows(model, scores, labels, weights);
  rows.groups = groups;
  rows.more_labels = more_labels;
  return rows;
}

JudgedSet judged_set(const ScoredSet& scored) {
  const Dataset& data = scored.table.data;
  JudgedSet set{scored.table.name,
                scored.scores,
                {data.labels.begin(), data.labels.end()},
                {data.weights.begin(), data.weights.end()},
                {},
                scored.table.slices,
                scored.table.side_scores,
                {data.more_labels.begin(), data.more_labels.end()}};
  for (u32 group = 0; group + 1 < data.group_starts.size(); ++group)
    set.groups.resize(data.group_starts[group + 1], group);
  return set;
}

JudgedSet score_files(const Model& model, const Schema& schema, const TableRequest& request,
                      const DeviceOptions& device, bool warns_of_drift) {
  const std::unique_ptr<Evaluator> evaluator = choose_evaluator(model, {.table = request.table}, device);
  RowRequest rows = static_cast<const RowRequest&>(request);
  rows.sparse_features = sparse_features_for(model, *evaluator);
  TotalNames total_names;
  rows.side_scorers.push_back(&total_names);
  RowReader reader(open_table(request.table, request.read, schema.missing), schema, rows);
  JudgedSet set;
  std::vector<SliceBuilder> slices(request.keep.size());
  std::vector<double> scores;
  DriftWatch watch(model);
  std::vector<std::vector<double>> side_scores(rows.side_scorers.size());
  for (RowBatch batch; reader.next(batch);) {
    scores.resize(batch.row_count * model.output_count);
    evaluator->raw_scores(feature_rows(batch), scores);
    if (!batch.init_scores.empty()) {
      for (std::size_t place = 0; place < scores.size(); ++place)
        scores[place] += batch.init_scores[place / model.output_count];
    }
    if (warns_of_drift) watch.add(feature_rows(batch));
    append(set.scores, scores);
    append(set.labels, batch.labels);
    append(set.more_labels, batch.more_labels);
    append(set.weights, batch.weights);
    append(set.groups, batch.groups);
    for (std::size_t side = 0; side < side_scores.size(); ++side) append(side_scores[side], batch.side_scores[side]);
    for (std::size_t cell = 0; cell < batch.kept.size(); ++cell) slices[cell % slices.size()].add(batch.kept[cell]);
  }
  if (warns_of_drift) watch.warn_of(reader);
  Totals totals = schema.classes.empty() ? totals_by_label(set.labels) : Totals();
  totals.add(totals_by_name(side_scores.back()));
  side_scores.pop_back();
  if (totals.certain) {
    fail(Fault::kData, "{}: row {} is a row of totals, as {}; remove such rows, or list their start in data.comment",
         table_name(request.table), totals.rows.front() + 1, totals.sign);
  }
  for (std::size_t side = 0; side < side_scores.size(); ++side) {
    set.side_scores[request.side_scorers[side]->key()] = SharedArray<double>(std::move(side_scores[side]));
  }
  for (std::size_t place = 0; place < slices.size(); ++place)
    set.slices.push_back(slices[place].finish(request.keep[place]));
  return set;
}

double measure(const Metric& metric, const Model& model, const std::vector<double>& scores, const JudgedSet& set,
               std::span<const u32> rows) {
  const JudgedSet part{.name = set.name,
                       .scores = pick_rows(scores, rows, model.base_scores.size()),
                       .labels = pick_rows(set.labels, rows),
                       .weights = pick_rows(set.weights, rows),
                       .groups = pick_rows(set.groups, rows),
                       .slices = {},
                       .more_labels = pick_rows(set.more_labels, rows, model.schema.more_labels.size())};
  return compute_metric(metric, part.under(model));
}

}  // namespace trainer
