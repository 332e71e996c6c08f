#include "engine/job/embedded/ready_model.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "engine/base/context.h"
#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"
#include "engine/columns/class_finder.h"
#include "engine/columns/memory_part.h"
#include "engine/columns/row_reader.h"
#include "engine/job/feature_rows.h"
#include "engine/job/unseen.h"
#include "engine/model/formats/export.h"
#include "engine/model/model_file.h"
#include "engine/model/signature.h"
#include "engine/predict/complete_scores.h"
#include "engine/predict/cpu/explainer.h"
#include "engine/predict/cpu/predictor.h"
#include "engine/predict/cpu/row_predictor.h"
#include "engine/read/table.h"

namespace trainer {
namespace {

// Reads one row at a time for one thread at a time. Binding the columns takes far longer than a row does.
class CellReader {
 public:
  CellReader(const Schema& schema, const std::vector<std::string>& columns) {
    const JobScope scope(job_);
    set_silent(true);
    set_thread_count(1);
    row_->table.name = "the cells";
    for (const std::string& name : columns) row_->table.columns.push_back({name, {}});
    ReadOptions options;
    options.missing = schema.missing;
    reader_.emplace(passing_row(row_, options), schema, RowRequest{.init_scores = true});
  }

  const RowBatch& read(const char* const* cells) {
    const JobScope scope(job_);
    for (MemoryColumn& column : row_->table.columns) {
      const std::string_view text = *cells != nullptr ? *cells : "";
      if (!is_utf8(text)) {
        fail(Fault::kData, "the cells: column {}: {} is not UTF-8; convert it", in_quotes(column.name),
             in_quotes(text));
      }
      column.cells.clear();
      column.cells.add_text(text);
      ++cells;
    }
    row_->is_fresh = true;
    reader_->next(batch_);
    return batch_;
  }

 private:
  JobContext job_;
  std::shared_ptr<PassingRow> row_ = std::make_shared<PassingRow>();
  std::optional<RowReader> reader_;
  RowBatch batch_;
};

}  // namespace

// What only some calls need is made by the first of them.
struct ReadyModel::State {
  State(std::string file, const std::string& name) : bytes(std::move(file)), model(decode_model(bytes, name)) {
    for (const Feature& feature : model.schema.features) features.push_back(feature.name);
  }

  // Fills out[row][width] for one batch.
  void answer(const RowBatch& batch, Answer wanted, std::span<double> out) {
    const FeatureRows rows = feature_rows(batch);
    std::call_once(has_predictor, [&] { predictor.emplace(model); });
    if (wanted == Answer::kLeaves) {
      std::vector<u32> leaves(out.size());
      predictor->find_leaves(rows, leaves);
      std::ranges::copy(leaves, out.begin());
      return;
    }
    const std::size_t output_count = model.base_scores.size();
    std::vector<double> scores(rows.count * output_count);
    predictor->raw_scores(rows, scores);
    if (wanted == Answer::kContributions) {
      std::call_once(has_explainer, [&] { explainer.emplace(model); });
      explainer->explain(rows, out);
    }
    complete_scores(model, batch.init_scores, scores, wanted == Answer::kContributions ? out : out.first(0));
    if (wanted == Answer::kRaw) std::ranges::copy(scores, out.begin());
    for (std::size_t row = 0; wanted == Answer::kResults && row < rows.count; ++row) {
      const std::span<double> own = out.subspan(row * results.size(), results.size());
      std::copy_n(&scores[row * output_count], output_count, own.begin());
      finish_results(model, own);
    }
  }

  void predict_row(std::span<const double> row, double init_score, double* out) {
    std::call_once(has_row_predictor, [&] { row_predictor.emplace(model); });
    const std::span<double> scores(out, model.base_scores.size());
    row_predictor->raw_scores(row, scores);
    for (double& score : scores) score += init_score;
    finish_results(model, {out, results.size()});
  }

  std::unique_ptr<CellReader> take_reader() {
    const std::lock_guard lock(mutex);
    if (idle_readers.empty()) return std::make_unique<CellReader>(model.schema, columns);
    std::unique_ptr<CellReader> reader = std::move(idle_readers.back());
    idle_readers.pop_back();
    return reader;
  }

  const std::string bytes;
  const Model model;
  const std::vector<std::string> columns = input_columns(model.schema);
  const std::vector<std::string> results = result_names(model);
  const std::vector<u32> used = used_features(model);
  const ClassFinder classes{model.schema.classes};
  std::vector<std::string> features;

  std::once_flag has_predictor;
  std::optional<Predictor> predictor;
  std::once_flag has_explainer;
  std::optional<Explainer> explainer;
  std::once_flag has_row_predictor;
  std::optional<RowPredictor> row_predictor;
  std::mutex mutex;
  std::vector<std::unique_ptr<CellReader>> idle_readers;
};

ReadyModel::ReadyModel(std::string bytes, const std::string& name)
    : state_(std::make_unique<State>(std::move(bytes), name)) {}

ReadyModel::~ReadyModel() = default;

const std::string& ReadyModel::bytes() const { return state_->bytes; }
std::string ReadyModel::json() const { return export_json(state_->model); }
const std::vector<std::string>& ReadyModel::columns() const { return state_->columns; }
const std::vector<std::string>& ReadyModel::features() const { return state_->features; }
const std::vector<std::string>& ReadyModel::classes() const { return state_->model.schema.classes; }
const std::vector<std::string>& ReadyModel::results() const { return state_->results; }

std::optional<std::size_t> ReadyModel::find_class(std::string_view label) const {
  const u32 number = state_->classes.find(canonical_category(normal_form(label), Decimal::kPoint));
  return number == kNone ? std::nullopt : std::optional<std::size_t>(number);
}

std::size_t ReadyModel::width(Answer answer) const {
  const Model& model = state_->model;
  if (answer == Answer::kResults) return state_->results.size();
  if (answer == Answer::kRaw) return model.base_scores.size();
  if (answer == Answer::kContributions) return contribution_count(model);
  return answer == Answer::kLeaves ? model.trees.size() : model.schema.features.size();
}

void ReadyModel::answer(const TableSpec& table, Answer answer, std::span<double> out) const {
  const Model& model = state_->model;
  RowReader reader(open_table(table, {}, model.schema.missing), model.schema,
                   {.init_scores = answer < Answer::kLeaves,
                    .sparse_features = answer == Answer::kFeatures ? std::nullopt : std::optional(state_->used)});
  const std::size_t row_width = width(answer);
  DriftWatch watch(model);
  std::size_t row_count = 0;
  for (RowBatch batch; reader.next(batch); row_count += batch.row_count) {
    const std::span<double> part = out.subspan(row_count * row_width, batch.row_count * row_width);
    watch.add(feature_rows(batch));
    if (answer == Answer::kFeatures) {
      std::ranges::copy(batch.features, part.begin());
    } else {
      state_->answer(batch, answer, part);
    }
  }
  watch.warn_of(reader);
}

void ReadyModel::predict_cells(const char* const* cells, double* results) const {
  const auto give_back = [this](CellReader* reader) {
    std::unique_ptr<CellReader> owner(reader);
    const std::lock_guard lock(state_->mutex);
    state_->idle_readers.push_back(std::move(owner));
  };
  const std::unique_ptr<CellReader, decltype(give_back)> reader(state_->take_reader().release(), give_back);
  const RowBatch& row = reader->read(cells);
  state_->predict_row(row.features, row.init_scores.empty() ? 0 : row.init_scores.front(), results);
}

void ReadyModel::predict_features(const double* features, double* results) const {
  state_->predict_row({features, state_->features.size()}, 0, results);
}

}  // namespace trainer
