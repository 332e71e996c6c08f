// What a run found out about a model, and the files that say so.
#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/model/decision.h"
#include "engine/params/job_options.h"

namespace trainer {

struct TrainResult;

// One gate on one set, or on one slice of it.
struct GateResult {
  Gate gate;
  std::string metric;
  std::string set;
  std::optional<std::string> slice = {};  // the value of the column gate.by; empty text for missing cells
  std::size_t row_count = 0;
  double value = std::numeric_limits<double>::quiet_NaN();  // NaN: undefined
  bool higher_is_better = false;
  bool by_size = false;  // the sign does not count against the baseline
  std::optional<double> baseline_value = {};
  std::string skipped = {};  // why nothing could be checked; empty if something was

  // Names the value and the bound that it broke; empty if the gate passed.
  [[nodiscard]] std::string failure() const;
  [[nodiscard]] bool passed() const { return failure().empty(); }
  // Such as `auc on valid where region is "north"`.
  [[nodiscard]] std::string subject() const;
  // Such as "at least 0.92".
  [[nodiscard]] std::string bounds() const;
};

struct MetricValue {
  std::string name;
  double value = 0;     // NaN: undefined
  double constant = 0;  // the best that one prediction for every row could do
};

struct SetReport {
  std::string name;
  std::size_t row_count = 0;
  std::vector<MetricValue> metrics = {};
  bool beats_constant = true;
};

struct Report {
  std::string model_sha256;
  Decision decision;            // the model's
  std::vector<SetReport> sets;  // those that were measured, so not the training set
  std::vector<GateResult> gates;
  std::vector<std::string> warnings;
  std::shared_ptr<const TrainResult> training;  // null for eval
  double total_seconds = 0;

  [[nodiscard]] bool passed() const;
  [[nodiscard]] bool beats_constant() const;
};

// Six significant digits, or "undefined".
std::string format_metric(double value);

std::string metrics_json(const Report& report);
std::string junit_xml(const Report& report);
std::string markdown_summary(const Report& report);

}  // namespace trainer
