#include "engine/dataset/survey.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "engine/base/text.h"
#include "engine/base/words.h"
#include "engine/columns/cells.h"
#include "engine/dataset/ingest/classes.h"
#include "engine/dataset/ingest/sample.h"
#include "engine/dataset/ingest/totals.h"
#include "engine/params/data_options.h"

namespace trainer {
namespace {

constexpr std::size_t kExampleCount = 5;

std::vector<std::pair<std::string, std::size_t>> frequencies_of(const ColumnSample& sample) {
  std::vector<std::pair<std::string, std::size_t>> frequencies(sample.texts.begin(), sample.texts.end());
  std::ranges::sort(frequencies);
  if (sample.type != CellType::kNumber) return frequencies;
  std::map<double, std::size_t> counts;
  if (sample.zeros() > 0) counts[0] = sample.zeros();
  for (const double value : sample.values) ++counts[value];
  for (const auto& [value, count] : counts) frequencies.emplace_back(number_text(value), count);
  return frequencies;
}

bool is_code_name(const std::string& name) {
  std::string folded = folded_name(name);
  std::erase_if(folded, [](char c) { return c == '_' || c == '-' || c == '.'; });
  return ends_with_id(name) || has_word("zip zipcode postcode postalcode plz", folded) || folded.ends_with("zip") ||
         folded.ends_with("zipcode");
}

// 02134, but not the month 03 or the time of day 0930.
bool has_padded_codes(const std::vector<std::string>& texts) {
  const auto is_padded = [](const std::string& text) { return text.size() > 2 && text[0] == '0' && is_digit(text[1]); };
  const auto is_clock = [](const std::string& text) { return text.size() == 4 && text <= "2400" && text[2] < '6'; };
  return std::ranges::any_of(texts, is_padded) && !std::ranges::all_of(texts, [&](const std::string& text) {
           return is_missing_number(text) || is_clock(text);
         });
}

ColumnSurvey describe(const std::string& name, const ColumnSample& sample) {
  ColumnSurvey column;
  column.name = name;
  column.type = classify(name, sample);
  column.free_text = column.type == ColumnType::kIdentifier && holds_sentences(sample);
  column.is_doubtful = column.type == ColumnType::kMixed || !sample.doubt.cause.empty();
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
  if (distinct <= kSurveyFewValues) column.frequencies = frequencies_of(sample);
  if (column.whole_numbers && column.type == ColumnType::kNumeric) {
    column.holds_days = sample.zeros() == 0 && distinct > 1 &&
                        std::ranges::all_of(sample.values, [](double value) { return is_date(number_text(value)); });
    column.holds_codes = !column.holds_days && is_code_name(name);
  }
  return column;
}

void add_examples(const ColumnBatch& batch, u32 place, CellType type, ColumnSurvey& column) {
  std::vector<std::string> texts = read_texts(batch, place).values;
  column.holds_codes =
      column.holds_codes || (column.whole_numbers && column.type == ColumnType::kNumeric && has_padded_codes(texts));
  std::vector<std::string>& examples = column.examples;
  for (std::string& text : texts) {
    if (examples.size() == kExampleCount) return;
    const bool missing = type == CellType::kText ? text.empty() : is_missing_number(text);
    if (!missing && std::ranges::count(examples, text) == 0) examples.push_back(std::move(text));
  }
}

void add_missing_words(const ColumnBatch& batch, u32 place, std::vector<std::string>& spellings) {
  const std::vector<std::string>& words = batch.part().prior(place).notation.missing_words;
  if (words.empty()) return;
  for (const std::string& text : read_texts(batch, place).values) {
    if (std::ranges::count(words, folded_name(text)) == 0 || std::ranges::binary_search(spellings, text)) continue;
    spellings.insert(std::ranges::lower_bound(spellings, text), text);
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

ColumnSurvey as_label(ColumnSurvey column) {
  if (column.type != ColumnType::kCategorical || column.frequencies.empty()) return column;
  std::vector<std::string> names;
  std::vector<std::size_t> counts;
  for (const auto& [name, count] : column.frequencies) {
    names.push_back(name);
    counts.push_back(count);
  }
  const std::vector<u32> meant = classes_meant(names, counts);
  std::map<std::string, std::size_t> classes;
  for (std::size_t code = 0; code < names.size(); ++code) {
    (meant[code] == kNone ? column.missing_count : classes[names[meant[code]]]) += counts[code];
  }
  column.frequencies.assign(classes.begin(), classes.end());
  column.distinct_count = classes.size();
  return column;
}

// Types come from the sample that training takes by default; missing cells are counted in every row.
Survey survey_table(const TableParts& table) {
  ColumnSource source(table, {});
  std::vector<SampledColumn> columns;
  for (const std::string& name : source.column_names()) columns.push_back({source.bind(name, Role::kNamed), {}});

  const RowList all = rows_besides(totals_by_name(source), source.row_count());
  Survey survey{source.heading().description, all.count, std::vector<ColumnSurvey>(columns.size())};
  survey.hint = source.heading().hint;
  survey.has_queries = source.heading().has_queries;
  std::vector<CellType> types(columns.size());
  sample_columns(source, choose_sample(all, BinOptions().bin_construct_sample_cnt, 0), columns,
                 [&](std::size_t i, const ColumnSample& sample) {
                   survey.columns[i] = describe(columns[i].column.name, sample);
                   types[i] = sample.type;
                 });
  std::mutex mutex;
  source.scan(all, [&](const Piece& piece) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const u32 place = piece.column(columns[i].column);
      if (piece.first == 0) add_examples(piece.batch, place, types[i], survey.columns[i]);
      const std::size_t missing = count_missing(piece.batch, place, types[i]);
      const std::lock_guard lock(mutex);
      survey.columns[i].missing_count += missing;
      add_missing_words(piece.batch, place, survey.columns[i].missing_words);
    }
  });
  return survey;
}

}  // namespace trainer
