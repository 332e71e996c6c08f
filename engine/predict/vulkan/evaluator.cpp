#include "engine/predict/evaluator.h"

#include <optional>
#include <stdexcept>

#include "engine/predict/vulkan/explainer.h"
#include "engine/predict/vulkan/walker.h"

namespace trainer {
namespace {

class VulkanEvaluator final : public Evaluator {
 public:
  VulkanEvaluator(const compute::Device& device, const Model& model)
      : device_(device), model_(model), coder_(device, model), walker_(device, model, coder_) {}

  void raw_scores(const FeatureRows& rows, std::span<double> scores) override { walker_.raw_scores(rows, scores); }
  void find_leaves(const FeatureRows& rows, std::span<u32> leaves) override { walker_.find_leaves(rows, leaves); }
  void explain(const FeatureRows& rows, std::span<double> contributions) override {
    if (!explainer_) explainer_.emplace(device_, model_, coder_);
    explainer_->explain(rows, contributions);
  }

 private:
  compute::Device device_;
  const Model& model_;
  vulkan::Coder coder_;
  vulkan::Walker walker_;
  std::optional<vulkan::Explainer> explainer_;
};

}  // namespace

std::unique_ptr<Evaluator> make_vulkan_evaluator(const compute::Device& device, const Model& model) {
  if (model.has_linear_leaves()) throw std::logic_error("linear leaves are scored on the CPU");
  return std::make_unique<VulkanEvaluator>(device, model);
}

}  // namespace trainer
