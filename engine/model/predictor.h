// Scores rows quickly on the CPU. The digits are those of Model::raw_scores on every machine.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "engine/model/model.h"

namespace trainer {

// Rows as tree.h describes them, stored feature by feature.
struct FeatureRows {
  std::span<const double* const> columns;  // by feature
  std::size_t first = 0;                   // the place of row 0 in each column
  std::size_t count = 0;

  [[nodiscard]] double at(std::size_t row, u32 feature) const { return columns[feature][first + row]; }
  [[nodiscard]] FeatureRows slice(std::size_t begin, std::size_t end) const {
    return {columns, first + begin, end - begin};
  }
};

// Keeps a reference to the model. Its calls use every thread.
class Predictor {
 public:
  explicit Predictor(const Model& model);
  ~Predictor();

  // Fills scores[row][class], before any init_score and transform.
  void raw_scores(const FeatureRows& rows, std::span<double> scores) const;
  // Fills leaves[row][tree].
  void find_leaves(const FeatureRows& rows, std::span<u32> leaves) const;

 private:
  struct Tables;
  const Model& model_;
  std::unique_ptr<const Tables> tables_;
};

}  // namespace trainer
