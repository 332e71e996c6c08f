// Writes the features that a model's trees see.
#include <algorithm>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/columns/row_reader.h"
#include "engine/job/commands.h"
#include "engine/job/outputs.h"
#include "engine/model/formats/export_support.h"
#include "engine/model/model_file.h"
#include "engine/read/table.h"

namespace trainer {
namespace {

constexpr std::size_t kFeatureCellsPerTask = 8192;

// Categories get the type under which the LightGBM export lists them.
OutputColumn feature_column(const Feature& feature, bool codes) {
  if (!feature.categorical()) return {feature.name, "DOUBLE"};
  if (codes) return {feature.name, "INTEGER"};
  if (feature.categories.empty() || !categories_are_values(feature)) return {feature.name};
  if (parse_boolean(feature.categories.front())) return {feature.name, "BOOLEAN", true};
  const auto is_whole = [](const std::string& text) {
    return text.size() <= 18 && text.find_first_of(".e") == std::string::npos;
  };
  return {feature.name, std::ranges::all_of(feature.categories, is_whole) ? "BIGINT" : "DOUBLE", true};
}

void add_feature_cell(const Feature& feature, double value, bool codes, RowCells& cells) {
  if (feature.categorical() ? value == 0 : std::isnan(value)) {
    cells.add_text("");
  } else if (!feature.categorical()) {
    cells.add_number(value);
  } else if (const u32 code = static_cast<u32>(value) - 1; codes) {
    cells.add_numbers(std::span(&code, 1));
  } else {
    cells.add_text(feature.categories[code]);
  }
}

}  // namespace

void transform_with_model(const std::string& model, const PredictRequest& request, bool codes) {
  const Schema schema = load_model(model).schema;
  check_outputs({request.output}, {model}, request.table);
  OutputStyle style = output_style(request.output, request.output_format);
  style.verbatim = request.verbatim;
  RowReader reader(open_table(request.table, request.read, schema.missing), schema, {.keep = request.columns.keep});
  RowBatch batch;
  bool more = reader.next(batch);

  std::vector<OutputColumn> columns = kept_output(reader, request.columns.keep);
  const std::size_t kept_count = columns.size();
  for (const Feature& feature : schema.features) columns.push_back(feature_column(feature, codes));
  AtomicFile file(request.output);
  const std::unique_ptr<TableWriter> writer = make_table_writer(columns, style, file);
  const std::size_t width = schema.features.size();
  const std::size_t grain = kFeatureCellsPerTask / columns.size() + 1;
  for (; more; more = reader.next(batch)) {
    std::vector<std::unique_ptr<RowCells>> pieces((batch.row_count + grain - 1) / grain);
    parallel_ranges(batch.row_count, grain, [&](std::size_t begin, std::size_t end) {
      RowCells& cells = *(pieces[begin / grain] = writer->make_cells());
      for (std::size_t row = begin; row < end; ++row) {
        for (const std::string& cell : std::span(batch.kept).subspan(row * kept_count, kept_count))
          cells.add_text(cell);
        for (std::size_t feature = 0; feature < width; ++feature) {
          add_feature_cell(schema.features[feature], batch.features[row * width + feature], codes, cells);
        }
        cells.end_row();
      }
      cells.close();
    });
    for (const auto& cells : pieces) writer->write(*cells);
  }
  writer->finish();
  file.commit();
}

}  // namespace trainer
