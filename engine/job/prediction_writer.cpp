#include "engine/job/prediction_writer.h"

#include <fmt/core.h>
#include <array>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/predict/cpu/explainer.h"

namespace trainer {
namespace {

constexpr std::size_t kCellsPerTask = 8192;

}  // namespace

PredictionWriter::PredictionWriter(const Model& model, PredictionColumns columns, std::vector<OutputColumn> kept,
                                   OutputStyle style, AtomicFile& file)
    : model_(model), columns_(std::move(columns)), reasons_(model, columns_.reasons), kept_count_(kept.size()) {
  add_own_columns(kept);
  if (columns_.errors) kept.push_back({"error"});
  column_count_ = kept.size();
  table_ = make_table_writer(kept, style, file);
}

void PredictionWriter::add_own_columns(std::vector<OutputColumn>& columns) const {
  const auto text = [&](std::string name) { columns.push_back({std::move(name)}); };
  const auto number = [&](std::string name) { columns.push_back({std::move(name), "DOUBLE"}); };
  std::vector<std::string> suffixes = {""};
  if (model_.has_several_classes()) {
    text("prediction");
    suffixes.clear();
    for (const std::string& name : model_.schema.classes) {
      number("p_" + name);
      suffixes.push_back(":" + name);
    }
  } else if (!model_.schema.more_labels.empty()) {
    if (columns_.reasons > 0)
      fail(Fault::kUsage, "--reasons needs a model of one label; --contrib explains each of several");
    suffixes = {":" + model_.schema.label};
    for (const std::string& label : model_.schema.more_labels) suffixes.push_back(":" + label);
    for (const std::string& suffix : suffixes) number("prediction" + suffix);
  } else {
    number("prediction");
  }
  if (model_.quantiles.size() > 1) suffixes.clear();
  for (const double quantile : model_.quantiles) {
    number(fmt::format("q_{}", quantile));
    if (model_.quantiles.size() > 1) suffixes.push_back(":" + columns.back().name);
  }
  if (model_.decision.threshold) text("decision");
  if (model_.decision.interval) {
    number("lower");
    number("upper");
  }
  for (std::size_t place = 1; place <= reasons_.count(); ++place) {
    text(fmt::format("reason_{}", place));
    number(fmt::format("reason_{}_contrib", place));
  }
  if (columns_.raw) {
    for (const std::string& suffix : suffixes) number("raw" + suffix);
  }
  if (columns_.leaves) {
    for (std::size_t tree = 0; tree < model_.trees.size(); ++tree)
      columns.push_back({fmt::format("leaf_{}", tree), "INTEGER"});
  }
  if (columns_.contributions) {
    for (const std::string& suffix : suffixes) {
      for (const Feature& feature : model_.schema.features) number("contrib_" + feature.name + suffix);
      number("bias" + suffix);
    }
  }
}

void PredictionWriter::append_row(const PredictedRows& rows, std::size_t row, std::vector<double>& outputs,
                                  RowCells& cells) const {
  const auto part = [row](auto values, std::size_t width) { return values.subspan(row * width, width); };
  for (const std::string& cell : part(rows.kept, kept_count_)) cells.add_text(cell);
  if (columns_.errors && !rows.faults[row].empty()) {
    for (std::size_t column = kept_count_; column + 1 < column_count_; ++column) cells.add_text("");
    cells.add_text(rows.faults[row]);
    return cells.end_row();
  }
  const std::span<const double> raw = part(rows.raw_scores, model_.output_count);
  if (model_.has_several_classes()) cells.add_text(model_.schema.classes[model_.leading_output(raw)]);
  outputs.assign(raw.begin(), raw.end());
  model_.predict(outputs);
  if (!model_.quantiles.empty()) cells.add_number(outputs[central_quantile(model_.quantiles)]);
  cells.add_numbers(outputs);
  if (model_.decision.threshold) cells.add_text(decided_class(model_, outputs[0]));
  if (model_.decision.interval) {
    const auto [lower, upper] = model_.decision.interval->around(outputs[central_quantile(model_.quantiles)], outputs);
    cells.add_numbers(std::array{lower, upper});
  }
  if (reasons_.count() > 0) {
    for (const Reason& reason : reasons_.find(raw, part(rows.contributions, contribution_count(model_)))) {
      cells.add_text(reason.column);
      cells.add_number(reason.contribution);
    }
  }
  if (columns_.raw) cells.add_numbers(raw);
  if (columns_.leaves) cells.add_numbers(part(rows.leaves, model_.trees.size()));
  if (columns_.contributions) cells.add_numbers(part(rows.contributions, contribution_count(model_)));
  if (columns_.errors) cells.add_text("");
  cells.end_row();
}

void PredictionWriter::write(const PredictedRows& rows) {
  const std::size_t row_count = rows.raw_scores.size() / model_.output_count;
  const std::size_t grain = kCellsPerTask / (column_count_ + 3) + 1;
  std::vector<std::unique_ptr<RowCells>> pieces((row_count + grain - 1) / grain);
  parallel_ranges(row_count, grain, [&](std::size_t begin, std::size_t end) {
    RowCells& cells = *(pieces[begin / grain] = table_->make_cells());
    std::vector<double> outputs;
    for (std::size_t row = begin; row < end; ++row) append_row(rows, row, outputs, cells);
    cells.close();
  });
  for (const auto& cells : pieces) table_->write(*cells);
}

}  // namespace trainer
