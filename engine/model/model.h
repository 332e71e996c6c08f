// A trained or imported model: everything that prediction needs, and nothing about where it was made.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "engine/columns/schema.h"
#include "engine/model/decision.h"
#include "engine/model/reference.h"
#include "engine/model/transform.h"
#include "engine/model/tree.h"

namespace trainer {

struct FeatureColumn;

// Rows as tree.h describes them. Those of a RowBatch are {batch.features, batch.row_count}.
struct FeatureRows {
  std::span<const double> values;  // [row][feature]
  std::size_t count = 0;
  // The CPU also takes them in place of `values`: one for each feature, from this row on.
  const FeatureColumn* columns = nullptr;
  std::size_t first_row = 0;

  [[nodiscard]] std::size_t width() const { return count == 0 ? 0 : values.size() / count; }
  [[nodiscard]] FeatureRows slice(std::size_t begin, std::size_t end) const {
    return {values.subspan(begin * width(), (end - begin) * width()), end - begin, columns, first_row + begin};
  }
};

struct Parameter {
  std::string name;
  std::string value;

  bool operator==(const Parameter&) const = default;
};

// A row's raw score for class c is base_scores[c] + s, where s adds the leaf values of that class's trees
// to zero in tree order, and is then divided by the number of rounds if `average` is set. An init_score
// is added last.
struct Model {
  Schema schema;
  std::string objective;  // LightGBM's name for it
  Transform transform = Transform::kIdentity;
  double sigmoid_slope = 1;
  u32 output_count = 1;             // 1, or the number of classes, labels or quantiles
  bool average = false;             // random forest mode
  std::vector<double> base_scores;  // [output_count]
  std::vector<Tree> trees;          // [round][output]; a shared tree is here once for each output
  std::vector<Parameter> parameters;
  std::vector<double> quantiles;  // ascending, one for each output, if alpha was a list; else empty
  Decision decision;
  Reference reference;
  std::string imported_from;  // "lightgbm", "xgboost" or "catboost": no bins or summaries; else empty

  [[nodiscard]] std::size_t round_count() const { return trees.size() / output_count; }
  // Whether s is rounded to float32 after each tree, as XGBoost does. Its models then predict as they do there.
  [[nodiscard]] bool sums_in_floats() const { return imported_from == "xgboost"; }
  // What each sum of leaf values is divided by.
  [[nodiscard]] double divisor() const { return average && !trees.empty() ? static_cast<double>(round_count()) : 1; }
  [[nodiscard]] double raw_score(std::size_t class_number, double leaf_sum) const {
    return base_scores[class_number] + leaf_sum / divisor();
  }
  // Turns one row's raw scores into predictions, in place: calibrated, if the model has a calibrator.
  void predict(std::span<double> scores) const { decision.predict(transform, sigmoid_slope, scores); }
  [[nodiscard]] bool has_linear_leaves() const;
  // Whether each output is one class's.
  [[nodiscard]] bool has_several_classes() const {
    return base_scores.size() > 1 && schema.classes.size() == base_scores.size();
  }
  // Of one row's raw scores, the place of the output that `prediction` comes from: with several classes, the likeliest.
  [[nodiscard]] std::size_t leading_output(std::span<const double> raw) const;
  // One number for the row's prediction: the number of the class where there are several, and else a raw score.
  [[nodiscard]] double leading_score(std::span<const double> raw) const;
  // By the plain walk. Predictor gives the same digits much faster.
  [[nodiscard]] std::vector<double> raw_scores(std::span<const double> row) const;
};

// The first thing that keeps `model` from being sound, or an empty string. Prediction relies on soundness.
std::string find_flaw(const Model& model);

}  // namespace trainer
