// Streams a table of any length as raw feature values, under a model's schema, in constant memory.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "engine/columns/schema.h"
#include "engine/params/data_options.h"

namespace trainer {

struct BatchRequest {
  Paths paths;
  ReadOptions read;
  // Each of these reads the column that the schema names, if it names one; its absence is then an error.
  bool labels = false;
  bool weights = false;
  bool groups = false;
  bool init_scores = false;
  bool drop_unlabelled = false;
  std::vector<std::string> keep;
};

// Rows in file order, those of weight 0 included. Arrays that were not asked for are empty.
struct Batch {
  std::size_t row_count = 0;
  // [row][feature]. Numeric: NaN is missing. Categorical: the bin number, with 0 for missing or unseen.
  std::vector<double> features;
  std::vector<double> labels;  // as in a Dataset
  std::vector<double> weights;
  std::vector<double> init_scores;
  std::vector<u32> groups;        // numbered from 0 in order of first appearance in the whole table
  std::vector<std::string> kept;  // [row][kept column], as UTF-8 without its quoting
};

// Of the rows read so far.
struct FeatureCounts {
  u64 missing = 0;
  u64 unseen = 0;  // categorical: filled cells that fell in bin 0
};

class BatchReader {
 public:
  // Opens the first file and binds its columns. `schema` must outlive the reader.
  BatchReader(const Schema& schema, const BatchRequest& request);
  BatchReader(const BatchReader&) = delete;
  BatchReader& operator=(const BatchReader&) = delete;
  ~BatchReader();

  // Fills `batch` with some megabytes of rows, parsed on all threads; false at the end.
  bool next(Batch& batch);
  [[nodiscard]] const std::vector<FeatureCounts>& counts() const;  // by feature

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace trainer
