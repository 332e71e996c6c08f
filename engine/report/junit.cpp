// The gates as JUnit XML: one test case for each gate, set and slice.
#include <fmt/core.h>

#include <algorithm>

#include "engine/report/escape.h"
#include "engine/report/report.h"

namespace trainer {
namespace {

std::string test_case(const GateResult& gate) {
  // CI systems tell cases apart by name, so the bounds that never change between runs are part of it.
  std::string name = gate.subject();
  if (gate.gate.min) name += fmt::format(", min {}", *gate.gate.min);
  if (gate.gate.max) name += fmt::format(", max {}", *gate.gate.max);
  if (!gate.gate.baseline.empty()) name += ", against " + gate.gate.baseline;

  std::string verdict;
  if (!gate.skipped.empty()) {
    verdict = fmt::format("<skipped message=\"{}\"/>", escape_xml(gate.skipped));
  } else if (gate.passed()) {
    verdict = fmt::format("<system-out>{} is {}</system-out>", format_metric(gate.value), escape_xml(gate.bounds()));
  } else {
    verdict = fmt::format(R"(<failure type="gate" message="{0}">{0}</failure>)", escape_xml(gate.failure()));
  }
  return fmt::format("    <testcase classname=\"gates.{}\" name=\"{}\" time=\"0\">\n      {}\n    </testcase>\n",
                     escape_xml(gate.set), escape_xml(name), verdict);
}

}  // namespace

std::string junit_xml(const Report& report) {
  const auto failures = std::ranges::count(report.gates, false, &GateResult::passed);
  const auto skips = std::ranges::count_if(report.gates, [](const GateResult& gate) { return !gate.skipped.empty(); });
  const std::string counts = fmt::format(R"(tests="{}" failures="{}" errors="0")", report.gates.size(), failures);
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite name=\"trainer gates\" {0} "
      "skipped=\"{1}\">\n",
      counts, skips);
  for (const GateResult& gate : report.gates) xml += test_case(gate);
  return xml + "  </testsuite>\n</testsuites>\n";
}

}  // namespace trainer
