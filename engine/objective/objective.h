// What the rest of the program needs to know of each objective. Their arithmetic is in shaders/common/objectives.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "engine/model/transform.h"
#include "engine/params/data_options.h"

namespace trainer {

enum class Task : u8 { kRegression, kBinary, kMulticlass, kRanking, kSurvival };

// The labels that an objective or a metric accepts.
enum class LabelRange : u8 { kAny, kNotNegative, kPositive, kProbability, kClass, kRelevance };

struct Objective {
  std::string_view name;        // LightGBM's
  std::string_view aliases;     // separated by spaces
  std::string_view metric;      // the one used when the config names none
  std::string_view parameters;  // the [train] keys that it reads and most objectives do not, separated by spaces
  Task task = Task::kRegression;
  LabelRange labels = LabelRange::kAny;
  Transform transform = Transform::kIdentity;

  // Whether the labels are classes. cross_entropy is a kBinary task whose labels are not.
  [[nodiscard]] bool classifies() const { return labels == LabelRange::kClass; }
  [[nodiscard]] LabelKind label_kind() const;
  [[nodiscard]] bool reads(std::string_view parameter) const;
};

std::span<const Objective> objectives();

// By name or alias; null if there is none.
const Objective* find_objective(std::string_view name);
// The same, but an unknown name is a kUsage fault that lists the choices.
const Objective& objective_named(std::string_view name);

// For data read with LabelKind::kInfer; `class_count` is 0 for a numeric label. Data with groups is for ranking,
// and its labels should be read as numbers.
const Objective& infer_objective(std::size_t class_count, bool has_groups);

// A kData fault unless every label is in `range`. `place` is like "column y of the set valid", and `user` like
// "objective poisson".
void check_labels(LabelRange range, std::span<const double> labels, const std::string& place, const std::string& user);

}  // namespace trainer
