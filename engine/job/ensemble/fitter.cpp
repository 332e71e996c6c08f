#include "engine/job/ensemble/fitter.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "engine/base/checksum.h"
#include "engine/base/parallel.h"

namespace trainer {
namespace {

std::vector<u32> every_row(const PoolSet& set) {
  std::vector<u32> rows(set.places.size());
  std::iota(rows.begin(), rows.end(), 0U);
  return rows;
}

// The first metric, unless it needs a decision, which is fitted only once all is chosen.
Metric comparing_metric(const TrainParams& params) {
  const Objective& objective = objective_named(params.objective);
  const std::vector<Metric> metrics = parse_metrics(params.metric, objective, params);
  return metrics.empty() || metrics.front().reads_decision() ? parse_metrics({}, objective, params).front()
                                                             : metrics.front();
}

}  // namespace

TrainParams reseeded(TrainParams params, std::size_t steps) {
  const auto moved = [steps](i64 seed) { return static_cast<i64>(static_cast<u64>(seed) + steps); };
  params.seed = moved(params.seed);
  for (std::optional<i64>* seed : {&params.bagging_seed, &params.feature_fraction_seed, &params.extra_seed,
                                   &params.drop_seed, &params.objective_seed}) {
    if (*seed) *seed = moved(**seed);
  }
  return params;
}

Fitter::Fitter(const PreparedJob& job, Pool& pool, const JobRows& rows, Stages& stages)
    : job_(job), pool_(pool), rows_(rows), stages_(stages), metric_(comparing_metric(job.config.train)) {
  for (const FoldRows& fold : rows.folds) add_deriver(rows.training, fold.training);
  if (rows.folds.empty()) add_deriver(rows.training, every_row(rows.training));
}

void Fitter::add_deriver(const PoolSet& from, std::vector<u32> rows) {
  derivers_.emplace_back(pool_, from, std::move(rows), bin_options(job_.config.train), job_.config.data.ignore);
}

StageMember Fitter::member(const Candidate& candidate, Deriver& deriver, u32 watched_set,
                           std::function<std::vector<PoolSet>()> sets) {
  const DerivedColumns columns = deriver.columns(candidate.features);
  StageMember result{.params = candidate.params, .problem = {}, .hash = checksum(Team::bytes_of<u32>(deriver.rows()))};
  Schema& schema = schemas_.emplace_back(job_.loaded.schema);
  for (const DerivedColumn* column : columns) {
    schema.features.push_back(column->feature);
    columns_.emplace(column->feature.derived.get(), column);
    result.hash = checksum(Team::bytes_of<u8>(column->bins), result.hash);
  }
  // A list by position has an entry for each feature.
  auto& monotone = result.params.monotone_constraints;
  if (!monotone.empty() && monotone.front().first.empty()) monotone.resize(monotone.size() + columns.size());

  result.problem = [this, &schema, columns, watched_set, unused = candidate.features.unused, sets = std::move(sets)] {
    std::vector<PoolSet> own = sets();
    add_columns(own, columns, unused);
    std::vector<NamedSet> others;
    for (const PoolSet& set : std::span(own).subspan(1)) others.push_back(set.set);
    BoostingInput problem = make_problem(job_, own.front().set, others);
    problem.schema = &schema;
    problem.watched_set = watched_set;
    problem.unused_features = unused;
    return problem;
  };
  return result;
}

StageMember Fitter::member(const Candidate& candidate, std::size_t fold) {
  const auto watched = static_cast<u32>(rows_.judged.places.empty() ? 0 : 1 + rows_.watched);
  StageMember result = member(candidate, derivers_[fold], watched, [this, fold] {
    std::vector<PoolSet> sets = {rows_.training};
    if (!rows_.folds.empty()) {
      sets = {take_rows(rows_.training, rows_.folds[fold].training),
              take_rows(rows_.training, rows_.folds[fold].held_out)};
      sets.back().set.name = rows_.judged.set.name;
    }
    sets.insert(sets.end(), rows_.validation.begin(), rows_.validation.end());
    // If time runs out there is no refit.
    if (!job_.config.train.refit || stages_.has_time_limit() || rows_.judged.places.empty()) {
      sets.insert(sets.end(), rows_.tests.begin(), rows_.tests.end());
    }
    return sets;
  });
  result.params = reseeded(std::move(result.params), fold);
  return result;
}

std::vector<Tryout> Fitter::try_out(const std::string& stage, std::vector<Candidate> candidates) {
  const auto derive = [&](std::size_t fold) {
    for (const Candidate& candidate : candidates) derivers_[fold].columns(candidate.features);
  };
  derive(0);
  parallel_for(fold_count() - 1, [&](std::size_t fold) { derive(fold + 1); });
  std::vector<StageMember> members;
  for (const Candidate& candidate : candidates) {
    for (std::size_t fold = 0; fold < fold_count(); ++fold) members.push_back(member(candidate, fold));
  }
  std::vector<TrainedMember> trained = stages_.train(stage, members);
  std::vector<Tryout> fits;
  auto next = std::make_move_iterator(trained.begin());
  for (Candidate& candidate : candidates) {
    Tryout& fit = fits.emplace_back(Tryout{std::move(candidate), {}, {}});
    while (fit.members.size() < fold_count()) fit.members.push_back(*next++);
    if (rows_.judged.places.empty()) continue;
    const std::size_t width = fit.members.front().model.base_scores.size();
    fit.scores = fit.members.front().scores[1 + rows_.watched];
    fit.scores.resize(rows_.judged.places.size() * width);
    for (std::size_t fold = 0; fold < rows_.folds.size(); ++fold) {
      const double* own = fit.members[fold].scores[1].data();
      for (const u32 row : rows_.folds[fold].held_out) {
        const std::size_t place = std::ranges::lower_bound(rows_.judged_rows, row) - rows_.judged_rows.begin();
        std::copy_n(std::exchange(own, own + width), width, &fit.scores[place * width]);
      }
    }
    fit.loss = loss(metric_, fit.members.front().model, fit.scores);
  }
  return fits;
}

std::vector<TrainedMember> Fitter::refit(std::span<const Candidate> candidates) {
  refitted_ = join_sets(rows_.refitted);
  add_deriver(refitted_, every_row(refitted_));
  std::vector<StageMember> members;
  for (const Candidate& candidate : candidates) {
    members.push_back(member(candidate, derivers_.back(), 0, [this] {
      std::vector<PoolSet> sets = {refitted_};
      sets.insert(sets.end(), rows_.tests.begin(), rows_.tests.end());
      return sets;
    }));
    members.back().params.metric = {"none"};
  }
  return stages_.train("refitting", members);
}

double Fitter::growth_of(std::size_t fold) const {
  std::size_t row_count = 0;
  for (const PoolSet& set : rows_.refitted) row_count += set.places.size();
  return static_cast<double>(row_count) / static_cast<double>(derivers_[fold].rows().size());
}

double Fitter::loss(const Metric& metric, const Model& model, std::span<const double> scores) const {
  const Dataset& data = rows_.judged.set.data;
  ScoredRows rows = scored_rows(model, scores, data.labels, data.weights);
  rows.group_starts = data.group_starts;
  rows.more_labels = data.more_labels;
  const double value = metric.compared(compute_metric(metric, rows));
  if (std::isnan(value)) return std::numeric_limits<double>::infinity();
  return metric.higher_is_better() ? -value : value;
}

DerivedColumns Fitter::columns_of(const Model& model) const {
  DerivedColumns columns;
  for (const Feature& feature : std::span(model.schema.features).subspan(job_.loaded.schema.features.size())) {
    columns.push_back(columns_.at(feature.derived.get()));
  }
  return columns;
}

}  // namespace trainer
