// The earlier models that gates compare with. Each reads a set's files under its own schema.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "engine/config/config.h"
#include "engine/job/judged_set.h"

namespace trainer {

// Where a set's rows come from.
struct SetSource {
  std::string name;
  TableRequest request;
  std::vector<u32> file_rows;  // the set's rows among those that the request yields; empty: all of them
};

class Baselines {
 public:
  // Reads the models. One that is absent is a fault of the data, unless its gate calls it optional.
  explicit Baselines(const std::vector<Gate>& gates);

  // Scores the set with the gate's baseline, if it has one. `schema` is the new model's.
  void score(const Gate& gate, const SetSource& source, const Schema& schema);

  // Null if the gate has no baseline, or an optional one that does not exist.
  [[nodiscard]] const Model* model(const Gate& gate) const;
  [[nodiscard]] const std::vector<double>& scores(const Gate& gate, const std::string& set) const;

 private:
  std::map<std::string, Model> models_;                                        // by path
  std::map<std::pair<std::string, std::string>, std::vector<double>> scores_;  // by path and set
};

}  // namespace trainer
