// Measures a model on its sets and checks the gates.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/job/baselines.h"
#include "engine/job/judged_set.h"
#include "engine/report/report.h"

namespace trainer {

class Judge {
 public:
  // Reads the baselines, so make it before training replaces one.
  explicit Judge(std::vector<Gate> gates);

  // The baselines, for the reader of the sets.
  [[nodiscard]] std::vector<SideScorer*> side_scorers() const { return baselines_.scorers(); }
  // These find every fault of a gate that can be found without the model. The second is for sets that have been read.
  void prepare(const std::vector<std::string>& set_names, const Schema& schema) const;
  void prepare(std::span<const NamedSet> sets, const Schema& schema) const;

  // The metrics of `params`, those of the gates, and the gates' verdicts. The sets are those prepared.
  [[nodiscard]] Report report(const Model& model, const TrainParams& params, std::span<const JudgedSet> sets) const;

 private:
  [[nodiscard]] std::vector<GateResult> check(const Gate& gate, const Metric& metric, const Model& model,
                                              const JudgedSet& set) const;

  std::vector<Gate> gates_;
  Baselines baselines_;
};

// report.html, for the sets that the report was made of.
std::string html_page(const Report& report, const Model& model, std::span<const JudgedSet> sets);

}  // namespace trainer
