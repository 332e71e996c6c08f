// From a table of any length to a table of predictions, in constant memory.
#pragma once

#include <optional>
#include <string>

#include "engine/job/prediction_writer.h"
#include "engine/params/data_options.h"
#include "engine/predict/evaluator.h"

namespace trainer {

struct PredictRequest {
  TableSpec table = {};
  ReadOptions read = {};
  PredictionColumns columns = {};
  std::optional<double> threshold = {};  // in place of the model's
  bool init_scores = true;               // add the model's init_score column, if it has one
  std::string output = "-";
  std::string output_format = {};  // such as "csv.gz"; by default as the output is named
  bool verbatim = false;
};

struct PredictTimes {
  u64 row_count = 0;
  double prepare_seconds = 0;
  double read_seconds = 0;
  double score_seconds = 0;  // from rows in host memory to results there
  double write_seconds = 0;
};

class RowReader;

// The output's first columns, for the `names` that the reader was asked to keep. Each keeps the type that its table
// states.
std::vector<OutputColumn> kept_output(const RowReader& reader, const std::vector<std::string>& names);

// A file named as the output is replaced only if every row was scored.
PredictTimes predict_table(const Model& model, Evaluator& evaluator, const PredictRequest& request);

}  // namespace trainer
