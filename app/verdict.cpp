#include "app/verdict.h"

#include <algorithm>

#include "app/shared.h"
#include "engine/base/log.h"

namespace trainer {

int announce_gates(const Report& report) {
  constexpr int kMostLines = 20;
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

}  // namespace trainer
