#include "engine/report/html/page.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/report/html/chart.h"
#include "engine/report/html/sections.h"
#include "engine/report/html/style.h"
#include "engine/report/training.h"

namespace trainer {
namespace html {
namespace {

// The policy would stop any script or request, should text ever get into the page unescaped.
constexpr std::string_view kHead =
    "<meta charset='utf-8'><meta name='viewport' content='width=device-width, initial-scale=1'>\n"
    "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src 'unsafe-inline'; img-src "
    "data:\">\n"
    "<link rel='icon' href='data:,'>\n";

Html header(const Report& report, const std::string& title) {
  const TrainResult& training = *report.training;
  const auto fact = [](std::string_view name, std::string_view value) {
    return tag("div", tag("dt", text(name)) + tag("dd", text(value)));
  };
  const auto failures = std::ranges::count(report.gates, false, &GateResult::passed);
  Html verdict;
  if (failures > 0) {
    verdict = tag("strong", text(fmt::format("Rejected: {} of {} gates failed.", failures, report.gates.size())),
                  "data-state='bad'");
  } else if (!report.gates.empty()) {
    verdict = tag("strong", text("Passed its gates."), "data-state='good'");
  }
  const Html facts = fact("objective", training.model.objective) +
                     fact("training rows", whole(static_cast<double>(training.sets[0].row_count))) +
                     fact("features", whole(static_cast<double>(training.model.schema.features.size()))) +
                     fact("rounds kept", fmt::format("{} of {}", training.model.round_count(), training.iterations)) +
                     fact("time", fmt::format("{:.2f} s", report.total_seconds)) + fact("device", training.device);
  return tag("header", tag("h1", text(title)) + verdict + tag("dl", facts, "class='facts'") +
                           note("SHA-256 " + report.model_sha256));
}

Html gate_section(std::vector<GateResult> gates) {
  std::ranges::stable_sort(gates, {}, &GateResult::passed);
  std::vector<std::vector<Cell>> rows;
  for (const GateResult& gate : gates) {
    const Cell result = !gate.skipped.empty() ? Cell{"skipped: " + gate.skipped, "data-state='doubtful'"}
                        : gate.passed()       ? Cell{"passed", "data-state='good'"}
                                              : Cell{"failed", "data-state='bad'"};
    rows.push_back({result, {gate.subject()}, {format_metric(gate.value)}, {gate.bounds()}});
  }
  return section("Gates", table({"result", "gate", ">value", "must be"}, rows));
}

Html warning_section(const std::vector<std::string>& warnings) {
  Html items;
  for (const std::string& warning : warnings) items += tag("li", text(warning));
  return warnings.empty() ? items : section("Warnings", tag("ul", items));
}

Html metric_section(const std::vector<SetReport>& sets) {
  std::vector<std::vector<Cell>> rows;
  for (const SetReport& set : sets) {
    for (const MetricValue& metric : set.metrics) {
      rows.push_back({{set.name},
                      {whole(static_cast<double>(set.row_count))},
                      {metric.name},
                      {format_metric(metric.value)},
                      {format_metric(metric.constant)}});
    }
  }
  return section("Metrics", table({"set", ">rows", "metric", ">value", ">best constant"}, rows));
}

// One chart for each metric, with a line for each set.
Html curve_section(const TrainResult& training) {
  std::vector<LineChart> charts;
  for (const Curve& curve : training.history) {
    auto chart = std::ranges::find(charts, curve.metric, &LineChart::y_label);
    if (chart == charts.end()) chart = charts.insert(chart, {"round", curve.metric, {}, training.best_iteration});
    Series& series = chart->series.emplace_back(Series{curve.set, {}});
    for (const double value : curve.values)
      series.points.push_back({static_cast<double>(series.points.size() + 1), value});
  }
  // Without early stopping every round is kept, whichever was best.
  const char* kept = training.best_iteration < training.iterations ? "best" : "last";
  Html cards;
  for (LineChart& chart : charts) {
    chart.series.push_back({fmt::format("{} round: {}", kept, training.best_iteration), {}, Series::Look::kGuide});
    cards += card(chart.y_label, draw(chart));
  }
  return section("Learning curves", grid(cards));
}

Html parameter_section(const Model& model) {
  std::vector<std::vector<Cell>> rows;
  for (const Parameter& parameter : model.parameters) rows.push_back({{parameter.name}, {parameter.value}});
  return section("Parameters", table({"name", "value"}, rows));
}

Html page(const Report& report, const std::vector<Drift>& drifts) {
  const TrainResult& training = *report.training;
  const Model& model = training.model;
  const std::string title = "Model of " + model.schema.label;
  const Html head = Html{std::string(kHead)} + tag("title", text(title)) + tag("style", {std::string(kStyle)});
  const Html body = gate_section(report.gates) + warning_section(report.warnings) + metric_section(report.sets) +
                    curve_section(training) + fit_section(training) + feature_sections(model) +
                    drift_section(model, drifts) + column_section(model) + parameter_section(model);
  return tag("html", tag("head", head) + tag("body", header(report, title) + tag("main", body)), "lang='en'");
}

}  // namespace
}  // namespace html

std::string html_report(const Report& report, const std::vector<Drift>& drifts) {
  return "<!DOCTYPE html>\n" + html::page(report, drifts).markup + "\n";
}

}  // namespace trainer
