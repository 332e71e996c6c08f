// Reads a schema's features from batches of columns, for binning and for prediction alike.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/columns/category_finder.h"
#include "engine/columns/derived_reader.h"

namespace trainer {

// The columns that a file read under `schema` is likely to have, by which its header is recognised.
std::vector<std::string> expected_columns(const Schema& schema);

// One feature in one batch. Values are as a RowBatch holds them.
struct FeatureValues {
  u32 feature = 0;
  std::span<const double> values;
  bool sparse = false;  // there are values only for `rows`; the other rows hold `absent`
  std::span<const u32> rows;
  std::size_t unseen = 0;  // categorical: filled cells that fell in bin 0
  double absent = 0;       // or NaN
};

// The same, but it owns its values.
struct FeatureColumn {
  FeatureColumn() = default;
  explicit FeatureColumn(const FeatureValues& read)
      : values(read.values.begin(), read.values.end()),
        sparse(read.sparse),
        rows(read.rows.begin(), read.rows.end()),
        absent(read.absent) {}

  std::vector<double> values;
  bool sparse = false;
  std::vector<u32> rows;
  double absent = 0;
};

// What the feature's categories would call a cell that spells none of them. Empty if it is missing.
std::string category_spelling(const Feature& feature, const std::string& text);

// Of the rows read so far.
struct FeatureCounts {
  u64 missing = 0;
  u64 unseen = 0;  // categorical: filled cells that fell in bin 0
};

// Counts that several threads add to.
struct FeatureTally {
  explicit FeatureTally(std::size_t feature_count) : counts(feature_count) {}

  void add(u32 feature, FeatureCounts more) {
    if (more.missing > 0) std::atomic_ref(counts[feature].missing) += more.missing;
    if (more.unseen > 0) std::atomic_ref(counts[feature].unseen) += more.unseen;
  }

  std::vector<FeatureCounts> counts;
};

class FeatureReader {
 public:
  // `features` must outlive the reader.
  explicit FeatureReader(std::span<const Feature> features);

  // Visits the features in order. `columns` has the column of each in the batch's part.
  void read(const ColumnBatch& batch, std::span<const u32> columns,
            const std::function<void(const FeatureValues&)>& visit) const {
    read_some(all_, batch, columns, visit);
  }
  // The same for the `wanted` ones, which ascend, and include the input_features of each.
  void read_some(std::span<const u32> wanted, const ColumnBatch& batch, std::span<const u32> columns,
                 const std::function<void(const FeatureValues&)>& visit) const;

 private:
  // Returns how many were unseen.
  std::size_t read_categories(const ColumnBatch& batch, u32 column, u32 feature, const CodedTexts& texts,
                              std::vector<double>& bins) const;

  std::span<const Feature> features_;
  std::vector<u32> all_;
  std::vector<CategoryFinder> categories_;  // [feature]
  DerivedReader derived_{features_};
};

}  // namespace trainer
