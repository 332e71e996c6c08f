#include "engine/objective/objective.h"

#include <cmath>

#include "engine/base/error.h"
#include "engine/base/words.h"
#include "engine/objective/over_rows.h"

namespace trainer {
namespace {

// Beyond this, squared errors and their sums overflow a double.
constexpr double kLargestLabel = 1e140;

bool accepts(LabelRange range, double label) {
  if (!(std::abs(label) <= kLargestLabel)) return false;
  switch (range) {
    case LabelRange::kAny:
      return true;
    case LabelRange::kNotNegative:
      return label >= 0;
    case LabelRange::kPositive:
      return label > 0;
    case LabelRange::kProbability:
      return label >= 0 && label <= 1;
    case LabelRange::kClass:
    case LabelRange::kRelevance:
      return label >= 0 && label < 0x1p31 && label == static_cast<i32>(label);
  }
  return false;
}

const char* describe(LabelRange range, double label) {
  if (!(std::abs(label) <= kLargestLabel)) return "finite labels no larger than 1e140";
  if (range == LabelRange::kNotNegative) return "labels of 0 or more";
  if (range == LabelRange::kPositive) return "labels above 0";
  if (range == LabelRange::kProbability) return "labels from 0 to 1";
  return "labels that are whole numbers from 0";
}

}  // namespace

LabelKind Objective::label_kind() const {
  if (!classifies()) return LabelKind::kNumber;
  return task == Task::kBinary ? LabelKind::kBinary : LabelKind::kMulticlass;
}

bool Objective::reads(std::string_view parameter) const { return has_word(parameters, parameter); }

const Objective* find_objective(std::string_view name) { return find_by_name_or_alias(objectives(), name); }

const Objective& objective_named(std::string_view name) {
  const Objective* objective = find_objective(name);
  if (objective == nullptr) {
    fail(Fault::kUsage, "objective {} is not supported; use one of {}", name, listed_names(objectives()));
  }
  return *objective;
}

const Objective& infer_objective(std::size_t class_count, bool has_groups) {
  if (class_count == 0) return objective_named(has_groups ? "lambdarank" : "regression");
  return objective_named(class_count > 2 ? "multiclass" : "binary");
}

void check_labels(LabelRange range, std::span<const double> labels, const std::string& place, const std::string& user) {
  const auto is_bad = [range](double label) { return !accepts(range, label); };
  const std::size_t bad_count = reduce_ranges<std::size_t>(labels.size(), std::plus<>(), [&](auto begin, auto end) {
    return std::count_if(labels.begin() + begin, labels.begin() + end, is_bad);
  });
  if (bad_count == 0) return;
  const double label = *std::find_if(labels.begin(), labels.end(), is_bad);
  fail(Fault::kData, "{} holds {}, but {} needs {} (rows affected: {})", place, label, user, describe(range, label),
       bad_count);
}

}  // namespace trainer
