#include "engine/columns/feature_reader.h"

#include <algorithm>

#include "engine/columns/cells.h"

namespace trainer {

std::vector<std::string> expected_columns(const Schema& schema) {
  std::vector<std::string> names = {schema.label};
  for (const Feature& feature : schema.features) names.push_back(feature.column);
  return names;
}

FeatureReader::FeatureReader(std::span<const Feature> features) : features_(features), category_bins_(features.size()) {
  for (std::size_t feature = 0; feature < features.size(); ++feature) {
    u32 bin = 0;
    for (const std::string& category : features[feature].categories) category_bins_[feature].emplace(category, ++bin);
  }
}

std::size_t FeatureReader::read_categories(const ColumnBatch& batch, u32 column, u32 feature,
                                           std::vector<double>& bins) const {
  const CodedTexts texts = read_texts(batch, column);
  std::vector<u32> bin_of_code(texts.values.size());
  std::ranges::transform(texts.values, bin_of_code.begin(), [&](const std::string& text) {
    const auto known = category_bins_[feature].find(text);
    if (known != category_bins_[feature].end()) return known->second;
    return text.empty() ? 0 : kNone;
  });
  bins.resize(texts.codes.size());
  std::size_t unseen = 0;
  for (std::size_t row = 0; row < bins.size(); ++row) {
    const u32 bin = bin_of_code[texts.codes[row]];
    bins[row] = bin == kNone ? 0 : bin;
    unseen += bin == kNone ? 1 : 0;
  }
  return unseen;
}

void FeatureReader::read(const ColumnBatch& batch, std::span<const u32> columns,
                         const std::function<void(const FeatureValues&)>& visit) const {
  std::vector<double> values;
  // The parts of a date follow each other, so its column is parsed once.
  std::vector<double> instants;
  u32 instants_column = kNone;
  for (u32 number = 0; number < features_.size(); ++number) {
    const Feature& feature = features_[number];
    const u32 column = columns[number];
    if (feature.categorical()) {
      const std::size_t unseen = read_categories(batch, column, number, values);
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
    visit({number, values, cells.sparse, cells.rows, 0});
  }
}

}  // namespace trainer
