#include "engine/job/outcome.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/base/error.h"
#include "engine/columns/derivation.h"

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
    if (places.try_emplace(feature.column, columns_.size()).second) columns_.push_back({feature.column});
  }
  for (const Feature& feature : model.schema.features) {
    std::vector<std::size_t>& own = columns_of_feature_.emplace_back();
    for (const std::string& column : columns_of(model.schema, feature)) own.push_back(places.at(column));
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
  const std::size_t feature_count = columns_of_feature_.size();
  std::vector<Reason> reasons = columns_;
  for (std::size_t feature = 0; feature < feature_count; ++feature) {
    const std::vector<std::size_t>& columns = columns_of_feature_[feature];
    const double share = contributions[output * (feature_count + 1) + feature] / static_cast<double>(columns.size());
    for (const std::size_t column : columns) reasons[column].contribution += share;
  }
  std::erase_if(reasons, [](const Reason& reason) { return !(std::abs(reason.contribution) > 0); });
  std::ranges::stable_sort(reasons, std::greater(), [](const Reason& reason) { return std::abs(reason.contribution); });
  reasons.resize(count_);
  return reasons;
}

}  // namespace trainer
