#include "engine/dataset/survey.h"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "engine/columns/cells.h"
#include "engine/dataset/ingest/sample.h"
#include "engine/params/data_options.h"

namespace trainer {
namespace {

constexpr std::size_t kExampleCount = 5;

ColumnSurvey describe(const std::string& name, const ColumnSample& sample) {
  ColumnSurvey column;
  column.name = name;
  column.type = classify(name, sample);
  std::size_t distinct = sample.texts.size();
  if (sample.type != CellType::kText) {
    distinct = sample.zeros() > 0 ? 1 : 0;
    for (std::size_t i = 0; i < sample.values.size(); ++i) {
      distinct += i == 0 || sample.values[i] != sample.values[i - 1] ? 1 : 0;
    }
  }
  column.distinct_count = min(distinct, kSurveyDistinctLimit);
  column.whole_numbers = sample.type == CellType::kNumber && sample.filled() > 0 &&
                         std::ranges::all_of(sample.values, [](double value) { return value == std::floor(value); });
  return column;
}

void add_examples(const ColumnBatch& batch, u32 place, CellType type, std::vector<std::string>& examples) {
  for (std::string& text : read_texts(batch, place).values) {
    if (examples.size() == kExampleCount) return;
    const bool missing = type == CellType::kText ? text.empty() : is_missing_number(text);
    if (!missing && std::ranges::count(examples, text) == 0) examples.push_back(std::move(text));
  }
}

std::size_t count_missing(const ColumnBatch& batch, u32 place, CellType type) {
  if (type == CellType::kText) {
    const CodedTexts texts = read_texts(batch, place);
    return static_cast<std::size_t>(
        std::ranges::count_if(texts.codes, [&](u32 code) { return texts.values[code].empty(); }));
  }
  std::vector<double> values;
  const std::size_t failed = try_cells(batch, place, type, values);
  return static_cast<std::size_t>(std::ranges::count_if(values, [](double value) { return std::isnan(value); })) -
         failed;
}

}  // namespace

// Types come from the sample that training takes by default; missing cells are counted in every row.
Survey survey_table(const TableParts& table) {
  ColumnSource source(table, {});
  std::vector<SampledColumn> columns;
  for (const std::string& name : source.column_names()) columns.push_back({source.bind(name, Role::kNamed), {}});

  Survey survey{source.heading().description, source.row_count(), std::vector<ColumnSurvey>(columns.size())};
  std::vector<CellType> types(columns.size());
  const RowList all(source.row_count());
  sample_columns(source, choose_sample(all, BinOptions().bin_construct_sample_cnt, 0), columns,
                 [&](std::size_t i, const ColumnSample& sample) {
                   survey.columns[i] = describe(columns[i].column.name, sample);
                   types[i] = sample.type;
                 });
  std::mutex mutex;
  source.scan(all, [&](const Piece& piece) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const u32 place = piece.column(columns[i].column);
      if (piece.first == 0) add_examples(piece.batch, place, types[i], survey.columns[i].examples);
      const std::size_t missing = count_missing(piece.batch, place, types[i]);
      const std::lock_guard lock(mutex);
      survey.columns[i].missing_count += missing;
    }
  });
  return survey;
}

}  // namespace trainer
