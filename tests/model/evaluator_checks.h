// What the tests of both evaluators do alike.
#pragma once

#include <catch2/catch.hpp>

#include <cmath>

#include "engine/predict/cpu/explainer.h"
#include "engine/predict/evaluator.h"
#include "tests/model/random_model.h"

namespace trainer {

inline void check_against_plain_walk(const Model& model, Evaluator& evaluator, std::size_t row_count) {
  const std::vector<double> values = random_rows(model, row_count);
  const FeatureRows rows{values, row_count};
  std::vector<double> expected_scores;
  std::vector<u32> expected_leaves;
  for (std::size_t row = 0; row < row_count; ++row) {
    const std::span<const double> one = rows.slice(row, row + 1).values;
    for (const double score : model.raw_scores(one)) expected_scores.push_back(score);
    for (const Tree& tree : model.trees) expected_leaves.push_back(tree.find_leaf(one));
  }
  std::vector<double> scores(expected_scores.size());
  std::vector<u32> leaves(expected_leaves.size());
  evaluator.raw_scores(rows, scores);
  evaluator.find_leaves(rows, leaves);
  CHECK((leaves == expected_leaves));
  CHECK((scores == expected_scores));
}

inline std::vector<double> explain(const Model& model, Evaluator& evaluator, const FeatureRows& rows) {
  std::vector<double> contributions(rows.count * contribution_count(model));
  evaluator.explain(rows, contributions);
  return contributions;
}

inline double largest_difference(std::span<const double> first, std::span<const double> second) {
  double largest = 0;
  for (std::size_t place = 0; place < first.size(); ++place) {
    const double difference = std::abs(first[place] - second[place]);
    if (std::isnan(difference)) return difference;
    largest = std::max(largest, difference);
  }
  return largest;
}

}  // namespace trainer
