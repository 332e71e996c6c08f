#include "engine/job/outcome.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/base/error.h"

namespace trainer {

void set_threshold(Model& model, double threshold) {
  if (model.transform != Transform::kSigmoid || model.base_scores.size() != 1) {
    fail(Fault::kUsage, "--threshold chooses between two classes, and this model's objective is {}", model.objective);
  }
  if (!(threshold >= 0 && threshold <= 1)) {
    fail(Fault::kUsage, "--threshold is {}; use a probability from 0 to 1", threshold);
  }
  model.decision.threshold = threshold;
}

std::string_view decided_class(const Model& model, double prediction) {
  const bool positive = model.decision.threshold && prediction >= *model.decision.threshold;
  if (model.schema.classes.size() == 2) return model.schema.classes[positive ? 1 : 0];
  return positive ? "1" : "0";
}

ReasonFinder::ReasonFinder(const Model& model, std::size_t wanted) : model_(model) {
  if (wanted == 0) return;
  std::map<std::string_view, std::size_t> places;
  for (const Feature& feature : model.schema.features) {
    const auto [place, is_new] = places.try_emplace(feature.column, columns_.size());
    if (is_new) columns_.push_back({feature.column});
    column_of_feature_.push_back(place->second);
  }
  count_ = std::min(wanted, columns_.size());
}

std::vector<Reason> ReasonFinder::find(std::span<const double> raw, std::span<const double> contributions) const {
  if (count_ == 0) return {};
  std::size_t output = model_.leading_output(raw);
  if (!model_.quantiles.empty()) {
    // Sorting may have put another output's score in that place.
    std::vector<double> sorted(raw.begin(), raw.end());
    model_.predict(sorted);
    output = std::min<std::size_t>(std::ranges::find(raw, sorted[output]) - raw.begin(), raw.size() - 1);
  }
  const std::size_t feature_count = column_of_feature_.size();
  std::vector<Reason> reasons = columns_;
  for (std::size_t feature = 0; feature < feature_count; ++feature) {
    reasons[column_of_feature_[feature]].contribution += contributions[output * (feature_count + 1) + feature];
  }
  std::erase_if(reasons, [](const Reason& reason) { return !(std::abs(reason.contribution) > 0); });
  std::ranges::stable_sort(reasons, std::greater(), [](const Reason& reason) { return std::abs(reason.contribution); });
  reasons.resize(count_);
  return reasons;
}

}  // namespace trainer
