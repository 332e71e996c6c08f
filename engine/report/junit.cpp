// Verdicts as JUnit XML: one test case for each gate, set and slice, or for each column's drift.
#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

#include "engine/report/drift.h"
#include "engine/report/escape.h"
#include "engine/report/report.h"

namespace trainer {
namespace {

struct TestCase {
  enum class Result { kPassed, kFailed, kSkipped };

  std::string group;
  std::string name;  // CI systems tell cases apart by it, so it holds nothing that changes between runs
  Result result = Result::kPassed;
  std::string message;
};

void add_test_case(pugi::xml_node suite, const TestCase& one) {
  pugi::xml_node test = suite.append_child("testcase");
  test.append_attribute("classname") = xml_letters(one.group).c_str();
  test.append_attribute("name") = xml_letters(one.name).c_str();
  test.append_attribute("time") = 0;
  const std::string message = xml_letters(one.message);
  if (one.result == TestCase::Result::kSkipped) {
    test.append_child("skipped").append_attribute("message") = message.c_str();
  } else if (one.result == TestCase::Result::kPassed) {
    test.append_child("system-out").text() = message.c_str();
  } else {
    pugi::xml_node failure = test.append_child("failure");
    failure.append_attribute("type") = "gate";
    failure.append_attribute("message") = message.c_str();
    failure.text() = message.c_str();
  }
}

std::string suite_xml(const char* name, const std::vector<TestCase>& cases) {
  pugi::xml_document document;
  pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  declaration.append_attribute("version") = "1.0";
  declaration.append_attribute("encoding") = "UTF-8";
  pugi::xml_node suites = document.append_child("testsuites");
  pugi::xml_node suite = suites.append_child("testsuite");
  suite.append_attribute("name") = name;
  for (pugi::xml_node node : {suites, suite}) {
    node.append_attribute("tests") = cases.size();
    node.append_attribute("failures") = std::ranges::count(cases, TestCase::Result::kFailed, &TestCase::result);
    node.append_attribute("errors") = 0;
  }
  suite.append_attribute("skipped") = std::ranges::count(cases, TestCase::Result::kSkipped, &TestCase::result);
  for (const TestCase& one : cases) add_test_case(suite, one);
  std::ostringstream xml;
  document.save(xml, "  ");
  return xml.str();
}

TestCase gate_case(const GateResult& gate) {
  std::string name = gate.subject();
  if (gate.gate.min) name += fmt::format(", min {}", *gate.gate.min);
  if (gate.gate.max) name += fmt::format(", max {}", *gate.gate.max);
  if (!gate.gate.baseline.empty()) name += ", against " + gate.gate.baseline;
  const std::string group = "gates." + gate.set;
  if (!gate.skipped.empty()) return {group, name, TestCase::Result::kSkipped, gate.skipped};
  if (!gate.passed()) return {group, name, TestCase::Result::kFailed, gate.failure()};
  return {group, name, TestCase::Result::kPassed, format_metric(gate.value) + " is " + gate.bounds()};
}

TestCase drift_case(const char* group, const ColumnDrift& drift) {
  using enum TestCase::Result;
  if (!drift.max_index) return {group, drift.name, kSkipped, drift.finding()};
  return {group, drift.name, drift.passed() ? kPassed : kFailed, drift.finding()};
}

}  // namespace

std::string junit_xml(const Report& report) {
  std::vector<TestCase> cases;
  std::ranges::transform(report.gates, std::back_inserter(cases), gate_case);
  return suite_xml("trainer gates", cases);
}

std::string drift_junit(const DriftReport& report) {
  std::vector<TestCase> cases;
  if (report.prediction) cases.push_back(drift_case("drift", *report.prediction));
  for (const ColumnDrift& column : report.columns) cases.push_back(drift_case("drift.columns", column));
  return suite_xml("trainer drift", cases);
}

}  // namespace trainer
