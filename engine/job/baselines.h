// The earlier models that gates compare with. Each scores a set under its own schema, while the job reads that set.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/columns/side_scorer.h"
#include "engine/model/model.h"
#include "engine/params/job_options.h"

namespace trainer {

class Baselines {
 public:
  // Reads the models. One that is absent is a fault of the data, unless its gate calls it optional.
  explicit Baselines(const std::vector<Gate>& gates);

  // For the reader of the sets.
  [[nodiscard]] std::vector<SideScorer*> scorers() const;
  // Refuses a baseline that predicts something else than a model of `schema`.
  void check_comparable(const Gate& gate, const Schema& schema) const;

  // Null if the gate has no baseline, or an optional one that does not exist.
  [[nodiscard]] const Model* model(const Gate& gate) const;
  // Those of the gate's model, among the scores of the set of this name. A binned dataset has none, which is a fault.
  [[nodiscard]] const SharedArray<double>& scores(const Gate& gate, const std::string& set,
                                                  const SideScores& all) const;

 private:
  struct Baseline {
    Model model;
    std::unique_ptr<SideScorer> scorer;
  };

  std::map<std::string, Baseline> by_path_;
};

}  // namespace trainer
