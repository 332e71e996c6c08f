// What `predict` says of a row beyond its raw scores: the prediction, the decision, the interval and the reasons.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/model.h"

namespace trainer {

// A kUsage fault unless the model predicts one probability, and the threshold is one.
void set_threshold(Model& model, double threshold);

// The name of the class that the model's threshold decides.
std::string_view decided_class(const Model& model, double prediction);

struct Reason {
  std::string_view column;  // empty where no further column moved the row
  double contribution = 0;
};

// Adds up contributions by the user's columns, whichever features were derived from them. The model must outlive it.
class ReasonFinder {
 public:
  ReasonFinder(const Model& model, std::size_t wanted);

  // No more than the model has columns.
  [[nodiscard]] std::size_t count() const { return count_; }
  // From one row's raw scores, and its contributions as Explainer fills them. The largest in size comes first. With
  // several classes they are the predicted one's.
  [[nodiscard]] std::vector<Reason> find(std::span<const double> raw, std::span<const double> contributions) const;

 private:
  const Model& model_;
  std::vector<Reason> columns_;
  std::vector<std::vector<std::size_t>> columns_of_feature_;  // they share its contribution equally
  std::size_t count_ = 0;
};

}  // namespace trainer
