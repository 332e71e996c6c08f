// How far other rows' features and predictions are from those of training, by the population stability index (PSI):
// the sum over some bands of (q - p) ln(q / p), for the shares p in training and q now.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/dataset/named_set.h"
#include "engine/model/model.h"

namespace trainer {

// Sampling this many rows adds about 0.001 to an index, and 0.1 is the least that anyone acts on.
inline constexpr u64 kDriftSampleRows = 20'000;
// The customary readings of the index.
inline constexpr double kModerateDrift = 0.1;
inline constexpr double kLargeDrift = 0.25;

// About a tenth of the training rows, or one frequent category.
struct DriftBand {
  std::string label;
  double train_share = 0;
  double other_share = 0;
};

struct Drift {
  std::string name;  // of the feature or column
  std::string set = {};
  double index = 0;
  double chance = 0;  // the index that samples of these sizes all but never reach without drift
  std::vector<DriftBand> bands = {};
};

// For every feature and set, largest first. Large sets are sampled.
std::vector<Drift> drift_of_sets(const Model& model, std::span<const NamedSet> sets);

// Whether the feature is time itself, or a part of a date: later rows differ in it as a matter of course.
bool moves_with_time(const Schema& schema, const Feature& feature);

struct ColumnDrift : Drift {
  double missing = 0;  // these three are shares of the rows
  double unseen = 0;
  double out_of_range = 0;
  std::optional<double> max_index = {};  // none: it is not gated

  [[nodiscard]] bool passed() const { return !max_index || index <= *max_index; }
  // Such as "PSI 8.1, above 0.26; 100.0% of the rows are out of the training range".
  [[nodiscard]] std::string finding() const;
};

struct DriftReport {
  std::string model_sha256;
  u64 row_count = 0;
  std::optional<ColumnDrift> prediction;
  std::vector<ColumnDrift> columns;  // in the model's order
  std::vector<std::string> warnings;

  // The prediction and the columns: those that failed first, and then by falling index.
  [[nodiscard]] std::vector<const ColumnDrift*> ranked() const;
  [[nodiscard]] std::size_t failure_count() const;
};

// Counts a table's rows as they stream by. The model must have a reference, and outlive it.
class DriftCounter {
 public:
  explicit DriftCounter(const Model& model);

  void add(const FeatureRows& rows, std::span<const double> raw_scores);
  // `missing` is by feature: a category's missing cells are among those of its bin 0. Nothing is gated yet.
  [[nodiscard]] DriftReport report(std::span<const u64> missing) const;

 private:
  const Model& model_;
  u64 row_count_ = 0;
  std::vector<std::vector<u64>> counts_;  // [feature][slot], as drift.cpp lays them out
  std::vector<u64> score_counts_;
  std::vector<u64> zero_counts_;  // [feature], of derived ones: text that is empty, or has no known word
};

std::string drift_json(const DriftReport& report);
std::string drift_junit(const DriftReport& report);
std::string drift_markdown(const DriftReport& report);

}  // namespace trainer
