// The report in brief, for a pull request or a job summary.
#include <fmt/core.h>

#include <algorithm>

#include "engine/model/describe.h"
#include "engine/report/drift.h"
#include "engine/report/escape.h"
#include "engine/report/report.h"
#include "engine/report/training.h"

namespace trainer {
namespace {

// A comment on GitHub holds 65,536 letters, and a gate by a column can have thousands of slices.
constexpr std::size_t kMostLines = 50;

std::string omitted(std::size_t count) {
  return count > kMostLines ? fmt::format("\n{} more are in the metrics file.\n", count - kMostLines) : "";
}

std::string headline(const Report& report) {
  const auto failures = std::ranges::count(report.gates, false, &GateResult::passed);
  if (failures > 0) return fmt::format("Model rejected: {} of {} gates failed", failures, report.gates.size());
  const std::string doubt = report.beats_constant() ? "" : ", but is no better than a constant";
  if (!report.gates.empty()) return "Model passed its gates" + doubt;
  return (report.training == nullptr ? "Model evaluated" : "Model trained") + doubt;
}

std::string facts(const Report& report) {
  std::string text;
  if (const TrainResult* training = report.training.get()) {
    text = fmt::format("Objective {} on {} rows and {} features; {} of {} rounds kept; {:.2f} s on {}.\n\n",
                       markdown_code(training->model.objective), training->sets[0].row_count,
                       training->model.schema.features.size(), training->best_iteration, training->iterations,
                       report.total_seconds, markdown_code(training->device));
    if (training->choices && training->choices->refitted)
      text += markdown_code(refit_note(*training->choices)) + "\n\n";
  }
  if (!report.decision.empty()) text += fmt::format("Decision: {}.\n\n", describe_decision(report.decision));
  return text + fmt::format("SHA-256 `{}`\n", report.model_sha256);
}

std::string metric_table(const Report& report) {
  if (report.sets.empty()) return "";
  std::string text = "\n| Set | Rows | Metric | Value (best constant) |\n|---|--:|---|--:|\n";
  for (const SetReport& set : report.sets) {
    for (const MetricValue& metric : set.metrics) {
      text += fmt::format("| {} | {} | {} | {} ({}) |\n", markdown_code(set.name), set.row_count,
                          markdown_code(metric.name), format_metric(metric.value), format_metric(metric.constant));
    }
  }
  return text;
}

std::string verdict(const GateResult& gate) {
  if (!gate.skipped.empty()) return "skipped";
  return gate.passed() ? "passed" : "**failed**";
}

std::string gate_table(std::vector<GateResult> gates) {
  if (gates.empty()) return "";
  std::ranges::stable_sort(gates, {}, &GateResult::passed);
  std::string text = "\n| Gate | Value | Must be | Result |\n|---|--:|---|---|\n";
  for (std::size_t place = 0; place < std::min(gates.size(), kMostLines); ++place) {
    const GateResult& gate = gates[place];
    text += fmt::format("| {} | {} | {} | {} |\n", markdown_code(gate.subject()), format_metric(gate.value),
                        gate.bounds(), verdict(gate));
  }
  return text + omitted(gates.size());
}

std::string warning_list(const std::vector<std::string>& warnings) {
  if (warnings.empty()) return "";
  std::string text = "\n**Warnings**\n\n";
  for (std::size_t place = 0; place < std::min(warnings.size(), kMostLines); ++place) {
    text += fmt::format("- {}\n", markdown_code(warnings[place]));
  }
  return text + omitted(warnings.size());
}

}  // namespace

std::string markdown_summary(const Report& report) {
  return fmt::format("### {}\n\n", headline(report)) + facts(report) + metric_table(report) + gate_table(report.gates) +
         warning_list(report.warnings);
}

std::string drift_markdown(const DriftReport& report) {
  const std::vector<const ColumnDrift*> ranked = report.ranked();
  const std::size_t failures = report.failure_count();
  std::string text =
      failures == 0 ? "### No drift" : fmt::format("### Drift: {} of {} checks failed", failures, ranked.size());
  text += fmt::format("\n\n{} rows against the model with SHA-256 `{}`\n", report.row_count, report.model_sha256);
  text += "\n| Column | PSI | At most | Missing | Unseen | Out of range | Result |\n|---|--:|--:|--:|--:|--:|---|\n";
  for (const ColumnDrift* one : std::span(ranked).first(std::min(ranked.size(), kMostLines))) {
    const bool is_prediction = report.prediction && one == &*report.prediction;
    const auto share = [&](double value) { return is_prediction ? "" : fmt::format("{:.1f}%", 100 * value); };
    const char* result = one->passed() ? "passed" : "**failed**";
    text += fmt::format("| {} | {:.3f} | {} | {} | {} | {} | {} |\n",
                        is_prediction ? "the prediction" : markdown_code(one->name), one->index,
                        one->max_index ? fmt::format("{:.3f}", *one->max_index) : "", share(one->missing),
                        share(one->unseen), share(one->out_of_range), one->max_index ? result : "ignored");
  }
  return text + omitted(ranked.size()) + warning_list(report.warnings);
}

}  // namespace trainer
