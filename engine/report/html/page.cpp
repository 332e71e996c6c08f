#include "engine/report/html/page.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/model/describe.h"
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

Html fact(std::string_view name, std::string_view value) {
  return tag("div", tag("dt", text(name)) + tag("dd", text(value)));
}

std::string document(const std::string& title, const Html& verdict, const Html& facts, const std::string& sha256,
                     const Html& body) {
  const Html head = Html{std::string(kHead)} + tag("title", text(title)) + tag("style", {std::string(kStyle)});
  const Html header =
      tag("header", tag("h1", text(title)) + verdict + tag("dl", facts, "class='facts'") + note("SHA-256 " + sha256));
  const Html page = tag("html", tag("head", head) + tag("body", header + tag("main", body)), "lang='en'");
  return "<!DOCTYPE html>\n" + page.markup + "\n";
}

Html verdict_of(const Report& report) {
  const auto failures = std::ranges::count(report.gates, false, &GateResult::passed);
  Html verdict;
  if (failures > 0) {
    verdict = tag("strong", text(fmt::format("Rejected: {} of {} gates failed.", failures, report.gates.size())),
                  "data-state='bad'");
  } else if (!report.gates.empty()) {
    verdict = tag("strong", text("Passed its gates."), "data-state='good'");
  }
  if (report.beats_constant()) return verdict;
  return verdict + tag("p", text("The model is no better than a constant."), "data-state='doubtful'");
}

Html facts_of(const Report& report, const Model& model) {
  const TrainResult* training = report.training.get();
  Html facts = fact("objective", model.objective);
  if (training != nullptr) facts += fact("training rows", whole(static_cast<double>(training->sets[0].row_count)));
  facts += fact("features", whole(static_cast<double>(model.schema.features.size())));
  if (!model.decision.empty()) facts += fact("decision", describe_decision(model.decision));
  if (training == nullptr) return facts + fact("rounds", whole(static_cast<double>(model.round_count())));
  if (training->choices && training->choices->refitted) facts += fact("refit", refit_note(*training->choices));
  const std::string of_all = training->choices ? "" : fmt::format(" of {}", training->iterations);
  return facts + fact("rounds kept", fmt::format("{}{}", model.round_count(), of_all)) +
         fact("time", fmt::format("{:.2f} s", report.total_seconds)) + fact("device", training->device);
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
  std::vector<Curve> curves = training.history;
  for (const Curve& curve : training.training_curves) {
    if (!std::ranges::all_of(curve.values, [](double value) { return std::isnan(value); })) curves.push_back(curve);
  }
  for (const Curve& curve : curves) {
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
  if (curves.size() == training.history.size()) return section("Learning curves", grid(cards));
  return section("Learning curves", note("The curve of train is from a sample of its rows.") + grid(cards));
}

Html parameter_section(const Model& model) {
  std::vector<std::vector<Cell>> rows;
  for (const Parameter& parameter : model.parameters) rows.push_back({{parameter.name}, {parameter.value}});
  return section("Parameters", table({"name", "value"}, rows));
}

Html drift_table(const DriftReport& report) {
  std::vector<std::vector<Cell>> rows;
  for (const ColumnDrift* one : report.ranked()) {
    const bool is_prediction = report.prediction && one == &*report.prediction;
    const auto share = [&](double value) { return Cell{is_prediction ? "" : percent(value)}; };
    const Cell result = one->passed() ? Cell{"passed", "data-state='good'"} : Cell{"failed", "data-state='bad'"};
    rows.push_back({one->max_index ? result : Cell{"ignored"},
                    {is_prediction ? "(the prediction)" : one->name},
                    {fmt::format("{:.3f}", one->index)},
                    {one->max_index ? fmt::format("{:.3f}", *one->max_index) : ""},
                    share(one->missing),
                    share(one->unseen),
                    share(one->out_of_range)});
  }
  return section("Checks",
                 table({"result", "column", ">PSI", ">at most", ">missing", ">unseen", ">out of range"}, rows));
}

}  // namespace
}  // namespace html

std::string html_report(const Report& report, const Model& model, std::span<const ShownSet> sets) {
  using namespace html;
  Html body = html::gate_section(report.gates) + warning_section(report.warnings) + metric_section(report.sets);
  std::vector<NamedSet> tables;
  if (report.training != nullptr) {
    body += curve_section(*report.training);
    for (const ScoredSet& scored : report.training->scored) tables.push_back(scored.table);
  }
  body += fit_section(model, sets) + feature_sections(model) + drift_section(drift_of_sets(model, tables)) +
          column_section(model) + parameter_section(model);
  const std::string title = model.schema.label.empty() ? "Imported model" : "Model of " + model.schema.label;
  return document(title, verdict_of(report), facts_of(report, model), report.model_sha256, body);
}

std::string drift_html(const DriftReport& report) {
  using namespace html;
  constexpr std::size_t kMostCards = 9;
  const std::vector<const ColumnDrift*> ranked = report.ranked();
  const std::size_t failures = report.failure_count();
  const Html verdict =
      failures == 0
          ? tag("strong", text("No drift."), "data-state='good'")
          : tag("strong", text(fmt::format("{} of {} checks failed.", failures, ranked.size())), "data-state='bad'");
  Html cards;
  for (const Drift* one : std::span(ranked).first(std::min(ranked.size(), kMostCards)))
    cards += drift_card(*one, "now");
  const Html facts = fact("rows", whole(static_cast<double>(report.row_count))) +
                     fact("columns", whole(static_cast<double>(report.columns.size())));
  return document("Drift", verdict, facts, report.model_sha256,
                  warning_section(report.warnings) + drift_table(report) + section("Largest changes", grid(cards)));
}

}  // namespace trainer
