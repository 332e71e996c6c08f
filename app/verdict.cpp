#include "app/verdict.h"

#include <algorithm>

#include "app/shared.h"
#include "engine/base/log.h"

namespace trainer {

constexpr int kMostLines = 20;

int announce_gates(const Report& report) {
  int failures = 0;
  for (const GateResult& gate : report.gates) {
    if (!gate.passed() && ++failures <= kMostLines) print_error_line("gate failed: ", gate.failure());
  }
  if (failures > kMostLines) print_error_line("gate failed: ", fmt::format("{} more", failures - kMostLines));
  if (failures > 0) return kExitGateFailed;
  const auto checked = std::ranges::count_if(report.gates, [](const GateResult& gate) { return gate.skipped.empty(); });
  if (checked > 0) info("gates passed: {}", checked);
  return 0;
}

int announce_drift(const DriftReport& report) {
  int failures = 0;
  for (const ColumnDrift* drift : report.ranked()) {
    if (drift->passed() || ++failures > kMostLines) continue;
    const bool is_prediction = report.prediction && drift == &*report.prediction;
    const std::string subject = is_prediction ? "the prediction" : fmt::format("column \"{}\"", drift->name);
    print_error_line("gate failed: ", fmt::format("{} has drifted: {}", subject, drift->finding()));
  }
  if (failures > kMostLines) print_error_line("gate failed: ", fmt::format("{} more", failures - kMostLines));
  if (failures > 0) return kExitGateFailed;
  info("no drift in {} rows and {} columns", report.row_count, report.columns.size());
  return 0;
}

}  // namespace trainer
