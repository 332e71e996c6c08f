// Trains candidates on a job's folds, each fold with derived features of its own, and refits them on all the rows.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "engine/derive/deriver.h"
#include "engine/job/ensemble/rows.h"
#include "engine/job/ensemble/stages.h"

namespace trainer {

struct Candidate {
  std::string name;
  TrainParams params;
  FeaturePlan features;
};

struct Tryout {
  Candidate candidate;
  std::vector<TrainedMember> members;  // by fold
  std::vector<double> scores;          // of the judged rows: raw, [row][output]
  double loss = 0;
  bool is_finalist = false;  // it has just the features that proved themselves, sums aside
};

class Fitter {
 public:
  // All must outlive it.
  Fitter(const PreparedJob& job, Pool& pool, const JobRows& rows, Stages& stages);

  [[nodiscard]] const PreparedJob& job() const { return job_; }
  [[nodiscard]] Pool& pool() const { return pool_; }
  [[nodiscard]] const JobRows& rows() const { return rows_; }
  [[nodiscard]] const Stages& stages() const { return stages_; }
  // Without folds there is still one choice of training rows.
  [[nodiscard]] std::size_t fold_count() const { return max<std::size_t>(rows_.folds.size(), 1); }

  // The sets of a fold's member are its training rows, its held-out rows if there are folds, the validation sets, and
  // the test sets unless they wait for a refit.
  StageMember member(const Candidate& candidate, std::size_t fold);
  [[nodiscard]] std::size_t first_validation_set() const { return rows_.folds.empty() ? 1 : 2; }

  std::vector<Tryout> try_out(const std::string& stage, std::vector<Candidate> candidates);
  // On all the rows that may train. The members' sets are those and the test sets.
  std::vector<TrainedMember> refit(std::span<const Candidate> candidates);
  // How many times as many rows a refit has as the fold.
  [[nodiscard]] double growth_of(std::size_t fold) const;

  // What candidates are compared by.
  [[nodiscard]] const Metric& metric() const { return metric_; }
  // A metric of the judged rows under these scores, turned so that lower is better; infinite where undefined.
  [[nodiscard]] double loss(const Metric& metric, const Model& model, std::span<const double> scores) const;
  // The bins of the features that the model has beyond the job's own.
  [[nodiscard]] DerivedColumns columns_of(const Model& model) const;

 private:
  void add_deriver(const PoolSet& from, std::vector<u32> rows);
  // `sets` gives them without derived features, when the member's turn comes.
  StageMember member(const Candidate& candidate, Deriver& deriver, u32 watched_set,
                     std::function<std::vector<PoolSet>()> sets);

  const PreparedJob& job_;
  Pool& pool_;
  const JobRows& rows_;
  Stages& stages_;
  Metric metric_;
  PoolSet refitted_;
  std::deque<Deriver> derivers_;  // by fold, and then that of the refit
  std::deque<Schema> schemas_;
  std::map<const Derivation*, const DerivedColumn*> columns_;
};

// `params` with every seed moved on by `steps`.
TrainParams reseeded(TrainParams params, std::size_t steps);

}  // namespace trainer
