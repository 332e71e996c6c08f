#include "engine/job/finish.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "engine/base/log.h"
#include "engine/dataset/row_sample.h"
#include "engine/objective/decision/fit.h"
#include "engine/objective/metrics/counted.h"
#include "engine/report/drift.h"

namespace trainer {
namespace {

// No sample of values has more cells than this, and one with too few rows is done without.
u64 affordable_rows(const Schema& schema, u64 wanted) {
  constexpr u64 kMostCells = 2'000'000;
  constexpr u64 kLeastRows = 50;
  const u64 rows = kMostCells / std::max<u64>(schema.features.size(), 1);
  return rows < kLeastRows ? 0 : std::min(rows, wanted);
}

// `scores` are [row][output].
void add_scores(const Model& model, std::span<const double> values, std::vector<double>& scores) {
  constexpr std::size_t kWalkedRows = 32;
  const std::size_t width = model.schema.features.size();
  parallel_ranges(values.size() / width, kWalkedRows, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      const std::vector<double> own = model.raw_scores(values.subspan(row * width, width));
      for (std::size_t output = 0; output < own.size(); ++output) scores[row * own.size() + output] += own[output];
    }
  });
}

std::vector<double> starting_scores(std::span<const double> init_scores, std::size_t row_count, std::size_t width) {
  return map_rows(row_count * width,
                  [&](std::size_t place) { return init_scores.empty() ? 0 : init_scores[place / width]; });
}

// Between the values on either side of each tenth.
std::vector<double> decile_edges(std::span<const double> sorted) {
  constexpr std::size_t kParts = 10;
  std::vector<double> edges;
  for (std::size_t part = 1; part < kParts; ++part) {
    const double value = sorted[part * sorted.size() / kParts];
    const auto above = std::ranges::upper_bound(sorted, value);
    if (above == sorted.end()) break;
    const double edge = value / 2 + *above / 2;
    if (edges.empty() || edge > edges.back()) edges.push_back(edge);
  }
  return edges;
}

// A model is surer of its own training rows than of any others, so their predictions have another spread. Only the
// share above the middle carries over.
std::vector<double> middle_edge(const Model& model, std::span<const double> sorted) {
  const auto count = static_cast<double>(sorted.size());
  if (model.transform != Transform::kSigmoid) return {std::accumulate(sorted.begin(), sorted.end(), 0.0) / count};
  double sum = 0;
  for (double score : sorted) {
    apply_transform(model.transform, model.sigmoid_slope, {&score, 1});
    sum += score;
  }
  return {portable_log((sum + 0.5) / (count - sum + 0.5)) / model.sigmoid_slope};
}

void count_predictions(Model& model, std::span<const double> scores, bool held_out) {
  const std::size_t width = model.base_scores.size();
  const std::size_t stride = scores.size() / width / kDriftSampleRows + 1;
  std::vector<double> sorted;
  for (std::size_t first = 0; first < scores.size(); first += stride * width) {
    const double score = model.leading_score(scores.subspan(first, width));
    if (std::isfinite(score)) sorted.push_back(score);
  }
  if (sorted.empty()) return;
  std::ranges::sort(sorted);
  Reference& reference = model.reference;
  if (model.has_several_classes()) {
    reference.score_edges = map_rows(width - 1, [](std::size_t number) { return static_cast<double>(number) + 0.5; });
  } else {
    reference.score_edges = held_out ? decile_edges(sorted) : middle_edge(model, sorted);
  }
  reference.score_counts.resize(reference.score_edges.size() + 1);
  for (const double score : sorted) ++reference.score_counts[reference.band_of(score)];
}

void log_decision(const Model& model, const HeldOut& held_out) {
  const Decision& decision = model.decision;
  const ScoredRows rows = scored_rows(model, held_out.scores, held_out.labels, held_out.weights);
  if (decision.calibrates()) info("calibrated on the {} rows of {}", held_out.labels.size(), held_out.place);
  if (decision.interval) info("fitted intervals to the {} rows of {}", held_out.labels.size(), held_out.place);
  if (!decision.threshold) return;
  const std::vector<double> predictions = predictions_of(rows);
  const double flagged =
      Counted(rows).mean([&](std::size_t row) { return predictions[row] >= *decision.threshold ? 1 : 0; });
  info("threshold {:.6g}, which flags {:.3g}% of {}", *decision.threshold, 100 * flagged, held_out.place);
  if (flagged == 0) warn(Fault::kData, "the threshold flags no row of {}; check decision.threshold", held_out.place);
}

// Whole groups, where there are groups.
std::vector<u32> curve_rows(const Dataset& data, u64 most) {
  if (data.group_starts.empty() || most == 0) return sampled_rows(data, data.row_count, most);
  std::vector<u32> rows;
  for (std::size_t group = 0; group + 1 < data.group_starts.size(); group += data.row_count / most + 1) {
    for (u32 row = data.group_starts[group]; row < data.group_starts[group + 1]; ++row) rows.push_back(row);
  }
  return rows;
}

}  // namespace

TrainingSample sample_training(const JobSets& data, Team& team) {
  constexpr u64 kScoredRows = 500;
  const Dataset& train = data.train.data;
  TrainingSample sample;
  for (const Feature& feature : data.schema.features) sample.names.push_back(feature.name);
  sample.bin_counts = count_bins(data.schema, train, sampled_rows(train, data.train_row_count, kDriftSampleRows));
  if (team.size() > 1) {
    std::vector<u64> all;
    for (const std::vector<u32>& counts : sample.bin_counts) all.insert(all.end(), counts.begin(), counts.end());
    team.sum(all);
    auto next = all.begin();
    for (std::vector<u32>& counts : sample.bin_counts) {
      for (u32& count : counts) count = static_cast<u32>(*next++);
    }
  }
  const u64 group_count = team.total(train.group_starts.empty() ? 0 : train.group_starts.size() - 1);
  if (group_count > 0) sample.rows_per_group = static_cast<u32>(std::max<u64>(data.train_row_count / group_count, 1));

  const std::vector<u32> rows = sampled_rows(train, data.train_row_count, affordable_rows(data.schema, kScoredRows));
  sample.values = team.concatenate(typical_values(data.schema, train, rows));
  for (const u32 row : rows) sample.init_scores.push_back(train.init_scores.empty() ? 0 : train.init_scores[row]);
  sample.init_scores = team.concatenate(sample.init_scores);
  return sample;
}

HeldOut held_out_rows(const ScoredSet& set) {
  return {"the set " + set.table.name, set.scores, set.table.data.labels, set.table.data.weights};
}

void check_decision_ahead(const Config& config, const Schema& schema, const NamedSet* held_out) {
  const Objective& objective = objective_named(config.train.objective);
  for (const Gate& gate : config.gates) {
    check_decision(config.train, objective, parse_metrics({&gate.metric, 1}, objective, config.train));
  }
  check_decision(config.train, objective, {});
  DecisionOptions options = config.train.decision;
  if (!options.needs_rows()) return;
  if (held_out == nullptr) {
    fail(Fault::kUsage,
         "[decision] is fitted on held-out rows, and there are none; set data.valid or data.valid_fraction (a test set "
         "is never fitted on)");
  }
  // A model that knows nothing shows the faults that lie in the labels, and can meet any costs.
  if (options.calibrate == Calibration::kPlatt) options.calibrate = Calibration::kIsotonic;
  if (options.threshold.kind > ThresholdRule::Kind::kFixed) options.threshold = {.kind = ThresholdRule::Kind::kCost};
  const u32 width = objective.task == Task::kMulticlass ? static_cast<u32>(schema.classes.size()) : 1;
  const std::vector<double> scores(held_out->data.row_count * width);
  fit_decision(options,
               {.transform = objective.transform,
                .sigmoid_slope = 1,
                .scores_per_row = width,
                .scores = scores,
                .labels = held_out->data.labels,
                .weights = held_out->data.weights,
                .group_starts = {},
                .groups = {}},
               "the set " + held_out->name);
}

void finish_model(Model& model, const DecisionOptions& options, const TrainingSample& sample,
                  const std::optional<HeldOut>& held_out) {
  const HeldOut rows = held_out.value_or(HeldOut{});
  model.decision = fit_decision(options, scored_rows(model, rows.scores, rows.labels, rows.weights), rows.place);
  if (options.needs_rows()) log_decision(model, rows);

  std::map<std::string_view, std::size_t> places;
  for (const std::string& name : sample.names) places.emplace(name, places.size());
  model.reference = {.rows_per_group = sample.rows_per_group};
  for (const Feature& feature : model.schema.features) {
    const auto place = places.find(feature.name);
    const bool counted = place != places.end() && sample.bin_counts[place->second].size() == feature.bin_count();
    model.reference.bin_counts.push_back(counted ? sample.bin_counts[place->second] : std::vector<u32>());
  }
  if (held_out) return count_predictions(model, rows.scores, true);
  if (!std::ranges::equal(sample.names, model.schema.features, {}, {}, &Feature::name)) return;
  std::vector<double> scores = starting_scores(sample.init_scores, sample.init_scores.size(), model.base_scores.size());
  add_scores(model, sample.values, scores);
  count_predictions(model, scores, false);
}

std::vector<Curve> training_curves(const Booster& booster, const TrainParams& params) {
  // Where later rounds change the earlier ones' weight, every point takes all its trees.
  const bool adds_up = params.boosting == Boosting::kGbdt;
  const u32 point_count = adds_up ? 60 : 12;
  const Schema& schema = *booster.problem().schema;
  const Dataset& train = booster.problem().sets.front();
  const std::vector<u32> chosen = curve_rows(train, affordable_rows(schema, adds_up ? 10'000 : 4000));
  if (chosen.empty()) return {};
  const std::vector<double> values = typical_values(schema, train, chosen);
  const Dataset data = take_rows(train, chosen);
  const u32 last = booster.round_count();

  std::vector<Curve> curves;
  for (const Metric& metric : booster.scoring().metrics) {
    curves.push_back({"train", metric.name, std::vector<double>(last, kUndefined)});
  }
  std::vector<double> scores;
  std::size_t scored_trees = 0;
  for (u32 point = 0, round = 0; round < last; ++point) {
    // Closer together at the start, where the curve bends.
    round = std::clamp(static_cast<u32>(u64{last} * point * point / (u64{point_count} * point_count)), round + 1, last);
    Model model = booster.model(round);
    if (adds_up && point > 0) {
      model.trees.erase(model.trees.begin(), model.trees.begin() + static_cast<std::ptrdiff_t>(scored_trees));
      std::ranges::fill(model.base_scores, 0);
    } else {
      scores = starting_scores(data.init_scores, data.row_count, model.base_scores.size());
    }
    scored_trees += model.trees.size();
    add_scores(model, values, scores);
    ScoredRows rows = scored_rows(model, scores, data.labels, data.weights);
    rows.group_starts = data.group_starts;
    rows.more_labels = data.more_labels;
    for (std::size_t number = 0; number < curves.size(); ++number) {
      const Metric& metric = booster.scoring().metrics[number];
      if (params.decision.empty() || !metric.reads_decision())
        curves[number].values[round - 1] = compute_metric(metric, rows);
    }
  }
  return curves;
}

}  // namespace trainer
