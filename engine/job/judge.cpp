#include "engine/job/judge.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/base/log.h"
#include "engine/config/words.h"
#include "engine/report/html/page.h"
#include "shaders/common/losses.h"

namespace trainer {
namespace {

bool applies(const Gate& gate, const std::string& set) {
  return gate.on.empty() || std::ranges::find(gate.on, set) != gate.on.end();
}

void check_set_names(const Gate& gate, const std::vector<std::string>& names) {
  if (names.empty()) {
    fail(Fault::kUsage, "{}: the gate on {} has no set to check; add data.valid, data.valid_fraction or data.test",
         gate.origin, gate.metric);
  }
  for (const std::string& name : gate.on) {
    if (std::ranges::find(names, name) != names.end()) continue;
    fail(Fault::kUsage, "{}: on is \"{}\", which is no validation or test set; use {}", gate.origin, name,
         join_words(names, "or"));
  }
}

struct Part {
  std::optional<std::string> slice;
  std::vector<u32> rows;
};

// The whole set, or each large enough slice of it.
std::vector<Part> parts_to_check(const Gate& gate, const JudgedSet& set) {
  if (gate.by.empty()) return {{std::nullopt, set.weighted_rows()}};
  const auto slice = std::ranges::find(set.slices, gate.by, &Slice::column);
  if (slice == set.slices.end()) fail(Fault::kData, "{}: the set {} has no column {}", gate.origin, set.name, gate.by);
  std::vector<Part> parts;
  for (const std::string& value : slice->values) parts.push_back({value, {}});
  for (const u32 row : set.weighted_rows()) parts[slice->value_of_row[row]].rows.push_back(row);
  std::erase_if(parts, [&](const Part& part) { return std::cmp_less(part.rows.size(), gate.min_rows); });
  return parts;
}

void add_metric(SetReport& report, const Metric& metric, const Model& model, const JudgedSet& set) {
  if (std::ranges::find(report.metrics, metric.name, &MetricValue::name) != report.metrics.end()) return;
  check_metric(metric, objective_named(model.objective), !set.groups.empty() || set.labels.empty());
  if (metric.type->judges == Judges::kIntervals && !model.decision.interval && model.quantiles.size() < 2) {
    fail(Fault::kUsage, "metric {} needs intervals, and the model has none; train it with decision.coverage",
         metric.name);
  }
  const ScoredRows rows = set.under(model);
  report.metrics.push_back({metric.name, compute_metric(metric, rows), constant_metric(metric, rows)});
}

// By the first metric and by the objective's own loss. Other metrics may be ones that the model was never meant for.
void compare_with_constant(SetReport& report, std::vector<Metric> metrics, const Model& model, const JudgedSet& set) {
  if (!(label_variance(set.under(model)) > 0)) return;
  const Objective& objective = objective_named(model.objective);
  std::erase_if(metrics, [](const Metric& metric) { return !can_beat_constant(metric); });
  for (const Metric& metric : metrics) {
    if (&metric != metrics.data() && metric.type != find_metric_type(objective.metric)) continue;
    const MetricValue& result = *std::ranges::find(report.metrics, metric.name, &MetricValue::name);
    const double gain = metric.higher_is_better() ? result.value - result.constant : result.constant - result.value;
    if (!(gain <= 1e-12 * std::abs(result.constant))) continue;
    report.beats_constant = false;
    const bool miscalibrated = metric.code() == kMetricLogloss || metric.code() == kMetricBrier;
    warn(Fault::kData, "the model is no better than a constant on {}: {} is {}, and the best constant's is {}{}",
         report.name, metric.name, format_metric(result.value), format_metric(result.constant),
         miscalibrated && !model.decision.calibrates()
             ? "; class weights and too many rounds both distort probabilities, and decision.calibrate corrects them"
             : "");
    return;
  }
}

}  // namespace

Judge::Judge(std::vector<Gate> gates) : gates_(std::move(gates)), baselines_(gates_) {}

void Judge::prepare(const std::vector<std::string>& set_names, const Schema& schema) const {
  for (const Gate& gate : gates_) {
    check_set_names(gate, set_names);
    if (find_metric_type(gate.metric)->labels == LabelRange::kRelevance && schema.group.empty()) {
      fail(Fault::kUsage, "{}: the metric {} ranks rows within queries; name their column in data.group", gate.origin,
           gate.metric);
    }
    baselines_.check_comparable(gate, schema);
  }
}

void Judge::prepare(std::span<const NamedSet> sets, const Schema& schema) const {
  std::vector<std::string> names;
  for (const NamedSet& set : sets) names.push_back(set.name);
  prepare(names, schema);
  for (const Gate& gate : gates_) {
    for (const NamedSet& set : sets) {
      if (baselines_.model(gate) == nullptr || !applies(gate, set.name)) continue;
      static_cast<void>(baselines_.scores(gate, set.name, set.side_scores));
    }
  }
}

std::vector<GateResult> Judge::check(const Gate& gate, const Metric& metric, const Model& model,
                                     const JudgedSet& set) const {
  GateResult blank{.gate = gate,
                   .metric = metric.name,
                   .set = set.name,
                   .higher_is_better = metric.higher_is_better(),
                   .by_size = metric.type->better == Better::kNearerZero};
  // "A bias of at most 2%" is not met by -30%.
  if (blank.by_size && !gate.min && gate.max > 0) blank.gate.min = -*gate.max;
  std::vector<double> baseline_scores;
  if (baselines_.model(gate) != nullptr) {
    const SharedArray<double>& scores = baselines_.scores(gate, set.name, set.side_scores);
    baseline_scores.assign(scores.begin(), scores.end());
  }
  std::vector<GateResult> results;
  for (const Part& part : parts_to_check(gate, set)) {
    GateResult& result = results.emplace_back(blank);
    result.slice = part.slice;
    result.row_count = part.rows.size();
    result.value = measure(metric, model, set.scores, set, part.rows);
    if (const Model* baseline = baselines_.model(gate)) {
      if (metric.code() == kMetricQuantile && baseline->quantiles != model.quantiles) {
        fail(Fault::kData, "{}: the baseline {} predicts other quantiles than the new model; compare them by l1",
             gate.origin, gate.baseline);
      }
      result.baseline_value = measure(metric, *baseline, baseline_scores, set, part.rows);
    } else if (!gate.min && !gate.max && result.passed()) {
      result.skipped = "the optional baseline does not exist";
    }
  }
  if (results.empty()) {
    results.emplace_back(blank).skipped = fmt::format("no value of {} has {} rows", gate.by, gate.min_rows);
    warn(Fault::kData, "{}: the gate checks nothing on {}, as {}; lower min_rows", gate.origin, set.name,
         results[0].skipped);
  }
  return results;
}

Report Judge::report(const Model& model, const TrainParams& params, std::span<const JudgedSet> sets) const {
  const Objective& objective = objective_named(model.objective);
  Report report;
  report.decision = model.decision;
  for (const JudgedSet& set : sets) {
    SetReport& entry = report.sets.emplace_back(SetReport{set.name, set.weighted_rows().size()});
    const std::vector<Metric> metrics = parse_metrics(params.metric, objective, params);
    for (const Metric& metric : metrics) add_metric(entry, metric, model, set);
    compare_with_constant(entry, metrics, model, set);
    for (const Gate& gate : gates_) {
      if (!applies(gate, set.name)) continue;
      for (const Metric& metric : parse_metrics({&gate.metric, 1}, objective, params)) {
        add_metric(entry, metric, model, set);
        std::ranges::move(check(gate, metric, model, set), std::back_inserter(report.gates));
      }
    }
  }
  report.warnings = warnings();
  return report;
}

std::string html_page(const Report& report, const Model& model, std::span<const JudgedSet> sets) {
  std::vector<ShownSet> shown;
  for (const JudgedSet& set : sets) {
    if (!set.weighted_rows().empty()) shown.push_back({set.name, set.under(model)});
  }
  return html_report(report, model, shown);
}

}  // namespace trainer
