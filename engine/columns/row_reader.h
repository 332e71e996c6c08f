// Streams a table of any length as raw feature values, under a model's schema, in constant memory.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/columns/feature_reader.h"
#include "engine/columns/side_scorer.h"

namespace trainer {

struct RowRequest {
  // Each of these reads the column that the schema names, if it names one; its absence is then an error.
  bool labels = false;
  bool weights = false;
  bool groups = false;
  bool init_scores = false;
  bool drop_unlabelled = false;
  std::vector<std::string> keep = {};  // "*" stands for all columns of the first part
  std::vector<SideScorer*> side_scorers = {};
  // If set, a sparse part gives only these features, as RowBatch::columns. They ascend.
  std::optional<std::vector<u32>> sparse_features = {};
  // A row that cannot be read gets a message and missing features, and the reading goes on. Not with sparse_features.
  bool faults_by_row = false;
};

// Rows in file order, those of weight 0 included. Arrays that were not asked for are empty.
struct RowBatch {
  std::size_t row_count = 0;
  // [row][feature]. Numeric: NaN is missing. Categorical: the bin number, with 0 for missing or unseen.
  std::vector<double> features;
  std::vector<FeatureColumn> columns;  // [feature], in place of those
  std::vector<double> labels;          // as in a Dataset
  std::vector<double> more_labels;     // likewise
  std::vector<double> weights;
  std::vector<double> init_scores;
  std::vector<u32> groups;                       // numbered from 0 in order of first appearance in the whole table
  std::vector<std::string> kept;                 // [row][kept column], as UTF-8 without its quoting
  std::vector<std::vector<double>> side_scores;  // [scorer][row][score]
  std::vector<std::string> faults;               // [row]; empty text for a sound row
};

class RowReader {
 public:
  // Opens the first part and binds its columns. `schema` must outlive the reader.
  RowReader(TableParts table, const Schema& schema, const RowRequest& request);
  RowReader(const RowReader&) = delete;
  RowReader& operator=(const RowReader&) = delete;
  ~RowReader();

  // Fills `batch` with some megabytes of rows, parsed on all threads; false at the end. From a live pipe it takes the
  // rows that have come, and waits only if there are none and it `may_wait`.
  bool next(RowBatch& batch, bool may_wait = true);
  [[nodiscard]] const std::vector<FeatureCounts>& counts() const;  // by feature
  // Of the entries so far, if the table is indexed.
  [[nodiscard]] IndexRange indices_seen() const;
  [[nodiscard]] const std::vector<ColumnStyle>& kept_columns() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace trainer
