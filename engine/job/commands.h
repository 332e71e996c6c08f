// The whole commands, as every front end calls them. Each checks its outputs first, writes its files and logs, all in
// the calling thread's job (engine/base/context.h), whose thread count becomes the config's. Results are returned.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/config/config.h"
#include "engine/config/draft.h"
#include "engine/job/predict_table.h"
#include "engine/job/search.h"
#include "engine/job/train.h"
#include "engine/report/drift.h"
#include "engine/report/folds.h"
#include "engine/report/report.h"
#include "engine/report/trials.h"

namespace trainer {

// Trains, checks the gates, and writes the model and its reports. A rank that does not lead gets no report.
std::optional<Report> train_model(const Config& config, TrainOptions options);

PredictTimes predict_with_model(const std::string& model, const PredictRequest& request, const DeviceOptions& device);

// Writes the features in the place of predictions. With `codes`, a category is its place among the model's, from 0.
void transform_with_model(const std::string& model, const PredictRequest& request, bool codes);

// The text of a first config for the table.
std::string draft_config_for(const TableSpec& table, const ReadOptions& read, const DraftRequest& request);

struct EvalRequest {
  std::string model;
  TableSpec data;
  std::optional<std::string> label;  // in place of the model's
  bool weights = true;
  bool init_scores = true;
  std::optional<double> threshold;  // in place of the model's
  std::string summary;              // these three are files to write, if not empty
  std::string junit;
  std::string report;
};

// Measures a saved model by the config's metrics. The data stands in for whichever set a gate names.
Report evaluate_model(Config config, const EvalRequest& request);

struct DriftRequest {
  std::string model;
  TableSpec data;
  std::optional<double> max_psi;    // by default kLargeDrift, and what chance adds to it in samples of these sizes
  std::vector<std::string> ignore;  // columns that are measured, but not gated
  bool init_scores = true;          // without the model's init_score column, its predictions cannot be compared
  std::string summary;              // these three are files to write, if not empty
  std::string junit;
  std::string report;
};

// Compares a table with the rows that a saved model was trained on. The config says how to read it, and on what.
DriftReport measure_drift(const Config& config, const DriftRequest& request);

// Writes the out-of-fold predictions to output.predictions, if it is set.
CrossValidation cross_validate_config(const Config& config, u32 fold_count, const ProgressCallback& on_round = {});

// Writes the trials and the best config, also before it throws Stopped, and then trains that config. The result has a
// best trial.
Search tune_config(Config config, const TuneOptions& options = {});

struct ImportRequest {
  std::string file;
  std::string output;
  std::optional<std::vector<std::string>> features;  // the columns to read, in the order of the model's features
  std::optional<std::vector<std::string>> classes;   // their names, in the order of their numbers
  std::vector<std::string> category_columns;         // LightGBM: the features that were pandas categories
};

void import_model_file(const ImportRequest& request);

enum class ExportFormat : u8 { kLightgbm, kOnnx, kOnnxFloat, kJson, kC, kSqlite, kDuckdb, kPostgres };

struct ExportRequest {
  std::string model;
  ExportFormat format = ExportFormat::kJson;
  std::string output;
  bool with_decision = true;
  std::string name;  // of the model in C, or of the table in SQL
};

void export_model_file(const ExportRequest& request);

enum class ModelView : u8 { kSummary, kJson, kTree, kGraphviz };

// Only the last two views look at `tree`.
std::string inspect_model_file(const std::string& path, ModelView view, std::size_t tree);

// The Vulkan devices, then the host.
std::string describe_machine(bool json);

}  // namespace trainer
