#include <optional>

#include "engine/predict/cpu/explainer.h"
#include "engine/predict/cpu/predictor.h"
#include "engine/predict/evaluator.h"

namespace trainer {
namespace {

class CpuEvaluator final : public Evaluator {
 public:
  explicit CpuEvaluator(const Model& model) : model_(model), predictor_(model) {}

  [[nodiscard]] bool takes_columns() const override { return true; }
  void raw_scores(const FeatureRows& rows, std::span<double> scores) override { predictor_.raw_scores(rows, scores); }
  void find_leaves(const FeatureRows& rows, std::span<u32> leaves) override { predictor_.find_leaves(rows, leaves); }
  void explain(const FeatureRows& rows, std::span<double> contributions) override {
    if (!explainer_) explainer_.emplace(model_);
    explainer_->explain(rows, contributions);
  }

 private:
  const Model& model_;
  Predictor predictor_;
  std::optional<Explainer> explainer_;
};

}  // namespace

std::unique_ptr<Evaluator> make_cpu_evaluator(const Model& model) { return std::make_unique<CpuEvaluator>(model); }

}  // namespace trainer
