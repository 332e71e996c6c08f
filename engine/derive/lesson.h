// What a derived feature is fitted to: the labels of some training rows, and which of them each may learn from.
//
// A training row's value comes from the rows of the other folds, or in time order from earlier rows. Every other row
// gets the value that the model will give it, which comes from all the training rows. Sums run in the rows' order, and
// use nothing but + - * / and sqrt.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "engine/derive/pool.h"

namespace trainer {

inline constexpr u32 kLessonFolds = 4;

// The label, or whether the class is one of the commonest few.
struct Target {
  std::string suffix;  // of the names of its features
  std::vector<double> values;
  std::array<double, kLessonFolds + 1> means{};  // by fold, over the rows that it learns from; 0 if there are none
};

// Arrays are by training row.
struct Lesson {
  // `rows` are of `from`. `draw` varies the folds, which keep groups whole and never depend on a label.
  Lesson(const Schema& schema, const PoolSet& from, std::span<const u32> rows, u64 draw);

  std::vector<u32> places;
  std::vector<double> weights;  // their mean is 1
  std::vector<Target> targets;
  std::vector<u8> folds;
  std::vector<double> times;  // these two with data.time
  std::vector<u32> by_time;

  // Whether the rows of `fold` learn from those of `other`. kLessonFolds stands for the rows outside the lesson.
  [[nodiscard]] bool learns_from(u32 fold, u32 other) const { return times.empty() ? other != fold : other < fold; }
};

struct FittedFeature {
  std::string name;
  Derivation derivation;
  std::vector<double> values;  // by place
};

// How far each level's labels are from the mean, for each target, and how many rows it has. `keys` must have codes.
std::vector<FittedFeature> fit_statistics(const Pool& pool, const Lesson& lesson, std::span<const u32> keys);
// A ridge regression on the terms of a text, for each target.
std::vector<FittedFeature> fit_words(Pool& pool, const Lesson& lesson, u32 feature);
// A ridge regression on numeric features, for each target. They must have been read.
std::vector<FittedFeature> fit_linear(const Pool& pool, const Lesson& lesson, std::span<const u32> inputs);
// The sum or difference of two features, each in units of its spread.
FittedFeature fit_sum(const Pool& pool, u32 first, u32 second, bool subtracts);

}  // namespace trainer
