// What cross-validation found, and its JSON.
#pragma once

#include <string>
#include <vector>

#include "engine/model/model.h"

namespace trainer {

// NaN where undefined; one undefined fold makes the mean so.
struct FoldMetric {
  std::string name;
  std::vector<double> values;  // by fold
  double mean = 0;
  double deviation = 0;  // the sample standard deviation
  double constant = 0;   // the mean over the folds for the best constant
};

struct HeldOutRow {
  u32 file_row = 0;
  u32 fold = 0;
  u32 place = 0;  // among the fold's rows
};

struct CrossValidation {
  std::string method;  // shuffled, stratified, grouped or chronological
  std::size_t row_count = 0;
  int iterations = 0;
  int best_iteration = 0;  // early stopping watches the mean over the folds, so they all keep this round
  std::vector<FoldMetric> metrics;
  std::string device;
  std::vector<std::string> warnings;

  Model outline;                            // the folds' models without their trees: classes and transform
  std::vector<std::vector<double>> scores;  // [fold][place][class], raw
  std::vector<HeldOutRow> rows;             // in file order
};

std::string cross_validation_json(const CrossValidation& result);

}  // namespace trainer
