// A model's scores on one set, with all that metrics and gates need of its rows.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/columns/row_reader.h"
#include "engine/config/config.h"
#include "engine/dataset/named_set.h"
#include "engine/model/model.h"
#include "engine/objective/metrics/metric.h"

namespace trainer {

struct ScoredSet;

// Optional arrays are empty when absent.
struct JudgedSet {
  std::string name;
  std::vector<double> scores;  // [row][class], raw, with any init_score
  std::vector<double> labels;
  std::vector<double> weights;
  std::vector<u32> groups;
  std::vector<Slice> slices;
  SideScores side_scores = {};
  std::vector<double> more_labels = {};  // as in a Dataset

  // The rows that count: those of weight 0 do not.
  [[nodiscard]] std::vector<u32> weighted_rows() const;
  // All the rows, with `scores` taken as the model's.
  [[nodiscard]] ScoredRows under(const Model& model) const;
};

JudgedSet judged_set(const ScoredSet& scored);

struct TableRequest : RowRequest {
  TableSpec table;
  ReadOptions read;
};

// Reads the columns under `schema`, whose features must be the model's. The kept columns become slices.
JudgedSet score_files(const Model& model, const Schema& schema, const TableRequest& request,
                      const DeviceOptions& device, bool warns_of_drift = false);

// Rows of `width` values each, in the order given. An empty array stays empty.
template <typename T>
std::vector<T> pick_rows(const std::vector<T>& values, std::span<const u32> rows, std::size_t width = 1) {
  std::vector<T> picked;
  if (values.empty()) return picked;
  picked.reserve(rows.size() * width);
  for (const u32 row : rows) {
    for (std::size_t place = 0; place < width; ++place) picked.push_back(values[row * width + place]);
  }
  return picked;
}

// The metric over `rows` of the set, had `model` given these scores [row][class]. NaN where undefined.
double measure(const Metric& metric, const Model& model, const std::vector<double>& scores, const JudgedSet& set,
               std::span<const u32> rows);

}  // namespace trainer
