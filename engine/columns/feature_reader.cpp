#include "engine/columns/feature_reader.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/columns/cells.h"

namespace trainer {

std::vector<std::string> expected_columns(const Schema& schema) {
  std::vector<std::string> names = {schema.label};
  for (const Feature& feature : schema.features) names.push_back(feature.column);
  const auto is_number = [](const Feature& feature) {
    return feature.column.size() > 1 && feature.column[0] == '#' && is_digit(feature.column[1]);
  };
  if (std::ranges::all_of(schema.features, is_number)) names.emplace_back(kColumnsGoByNumber);
  return names;
}

std::string category_spelling(const Feature& feature, const std::string& text) {
  constexpr double kExactBelow = 0x1p53;
  if (feature.match == CategoryMatch::kText) return text;
  const std::optional<double> number = parse_number(text, Decimal::kPoint);
  if (!number || std::abs(*number) >= kExactBelow) return is_missing_number(text) ? "" : text;
  return number_text((feature.match == CategoryMatch::kCode ? std::trunc(*number) : *number) + 0.0);
}

FeatureReader::FeatureReader(std::span<const Feature> features) : features_(features) {
  for (std::size_t feature = 0; feature < features.size(); ++feature) {
    all_.push_back(static_cast<u32>(feature));
    categories_.emplace_back(features[feature].categories);
  }
}

std::size_t FeatureReader::read_categories(const ColumnBatch& batch, u32 column, u32 feature, const CodedTexts& texts,
                                           std::vector<double>& bins) const {
  const Feature& wanted = features_[feature];
  const CategoryFinder& known = categories_[feature];
  std::vector<u32> bin_of_code;
  // A sparse column's first text is that of its absent cells.
  if (wanted.absent_is_missing && batch.column(column).sparse) bin_of_code.push_back(0);
  for (const std::string& text : std::span(texts.values).subspan(bin_of_code.size())) {
    u32 bin = known.find(text);
    const std::string spelling = bin == kNone ? category_spelling(wanted, text) : text;
    if (bin == kNone && !spelling.empty()) {
      if (wanted.match == CategoryMatch::kCode && !parse_number(spelling, Decimal::kPoint)) {
        fail(Fault::kData, "{}: {} is {}, but the model was saved without its names for that column; give their codes",
             batch.place(texts.first_row_with(bin_of_code.size())), in_quotes(wanted.column), in_quotes(text));
      }
      if (spelling != text) bin = known.find(spelling);
      if (bin == kNone) bin = known.find_exact(kOtherCategory);
    }
    bin_of_code.push_back(bin == kNone && spelling.empty() ? 0 : bin);
  }
  bins.resize(texts.codes.size());
  std::size_t unseen = 0;
  for (std::size_t row = 0; row < bins.size(); ++row) {
    const u32 bin = bin_of_code[texts.codes[row]];
    bins[row] = bin == kNone ? 0 : bin;
    unseen += bin == kNone ? 1 : 0;
  }
  return unseen;
}

void FeatureReader::read_some(std::span<const u32> wanted, const ColumnBatch& batch, std::span<const u32> columns,
                              const std::function<void(const FeatureValues&)>& visit) const {
  std::vector<double> values;
  // The parts of a date follow each other, so its column is parsed once.
  std::vector<double> instants;
  u32 instants_column = kNone;
  DerivedReader::Rows derived(derived_, batch, columns);
  for (const u32 number : wanted) {
    const Feature& feature = features_[number];
    const u32 column = columns[number];
    if (feature.derived) {
      derived.read(number, values);
      visit({number, values, false, {}, 0});
      continue;
    }
    if (feature.categorical()) {
      const std::size_t unseen = read_categories(batch, column, number, derived.texts_of(number), values);
      visit({number, values, false, {}, unseen});
      continue;
    }
    if (feature.date_part == DatePart::kNotDate) {
      parse_cells(batch, column, CellType::kNumber, Role::kFeature, values);
    } else {
      if (column != instants_column) parse_cells(batch, column, CellType::kDate, Role::kFeature, instants);
      instants_column = column;
      values = instants;
      for (double& value : values) value = date_part_of(value, feature.date_part);
    }
    const ColumnCells cells = batch.column(column);
    const bool lacking = cells.sparse && (feature.absent_is_missing || batch.part().zero_is_missing());
    const double absent = lacking ? std::numeric_limits<double>::quiet_NaN() : 0;
    derived.note(number, values, absent);
    visit({number, values, cells.sparse, cells.rows, 0, absent});
  }
}

}  // namespace trainer
