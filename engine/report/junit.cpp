// The gates as JUnit XML: one test case for each gate, set and slice.
#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

#include "engine/report/escape.h"
#include "engine/report/report.h"

namespace trainer {
namespace {

void add_test_case(pugi::xml_node suite, const GateResult& gate) {
  // CI systems tell cases apart by name, so the bounds that never change between runs are part of it.
  std::string name = gate.subject();
  if (gate.gate.min) name += fmt::format(", min {}", *gate.gate.min);
  if (gate.gate.max) name += fmt::format(", max {}", *gate.gate.max);
  if (!gate.gate.baseline.empty()) name += ", against " + gate.gate.baseline;

  pugi::xml_node test = suite.append_child("testcase");
  test.append_attribute("classname") = xml_letters("gates." + gate.set).c_str();
  test.append_attribute("name") = xml_letters(name).c_str();
  test.append_attribute("time") = 0;
  if (!gate.skipped.empty()) {
    test.append_child("skipped").append_attribute("message") = xml_letters(gate.skipped).c_str();
  } else if (gate.passed()) {
    test.append_child("system-out").text() = xml_letters(format_metric(gate.value) + " is " + gate.bounds()).c_str();
  } else {
    const std::string message = xml_letters(gate.failure());
    pugi::xml_node failure = test.append_child("failure");
    failure.append_attribute("type") = "gate";
    failure.append_attribute("message") = message.c_str();
    failure.text() = message.c_str();
  }
}

}  // namespace

std::string junit_xml(const Report& report) {
  pugi::xml_document document;
  pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  declaration.append_attribute("version") = "1.0";
  declaration.append_attribute("encoding") = "UTF-8";
  pugi::xml_node suites = document.append_child("testsuites");
  pugi::xml_node suite = suites.append_child("testsuite");
  suite.append_attribute("name") = "trainer gates";
  for (pugi::xml_node node : {suites, suite}) {
    node.append_attribute("tests") = report.gates.size();
    node.append_attribute("failures") = std::ranges::count(report.gates, false, &GateResult::passed);
    node.append_attribute("errors") = 0;
  }
  suite.append_attribute("skipped") =
      std::ranges::count_if(report.gates, [](const GateResult& gate) { return !gate.skipped.empty(); });
  for (const GateResult& gate : report.gates) add_test_case(suite, gate);
  std::ostringstream xml;
  document.save(xml, "  ");
  return xml.str();
}

}  // namespace trainer
