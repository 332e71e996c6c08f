// Measures a model on its sets and checks the gates.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/job/baselines.h"
#include "engine/report/report.h"

namespace trainer {

class Judge {
 public:
  // Reads the baselines, so make it before training replaces one.
  explicit Judge(std::vector<Gate> gates);

  // Finds every fault of a gate that can be found without the model, and scores the baselines.
  void prepare(std::span<const SetSource> sources, const Schema& schema);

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
