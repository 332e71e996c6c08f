#include "engine/model/blend.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/model/importance.h"

namespace trainer {
namespace {

u32 adopt_feature(Schema& schema, Feature feature) {
  const auto known = std::ranges::find(schema.features, feature.derived, &Feature::derived);
  if (known != schema.features.end()) return static_cast<u32>(known - schema.features.begin());
  const std::string stem = feature.name;
  for (int copy = 2; schema.find_feature(feature.name); ++copy) feature.name = fmt::format("{}#{}", stem, copy);
  schema.features.push_back(std::move(feature));
  return static_cast<u32>(schema.features.size() - 1);
}

}  // namespace

Model blend_models(std::span<const BlendPart> parts, std::size_t common_count) {
  Model blend = *parts.front().model;
  blend.schema.features.resize(common_count);
  blend.trees.clear();
  blend.average = blend.average && parts.size() == 1;
  std::ranges::fill(blend.base_scores, 0);
  for (const auto& [model, weight] : parts) {
    const std::vector<Importance> importances = feature_importances(*model);
    std::vector<u32> numbers(importances.size());
    for (u32 feature = 0; feature < numbers.size(); ++feature) {
      const bool adopted = feature >= common_count && importances[feature].split_count > 0;
      numbers[feature] = adopted ? adopt_feature(blend.schema, model->schema.features[feature]) : feature;
    }
    for (std::size_t output = 0; output < blend.base_scores.size(); ++output) {
      blend.base_scores[output] += weight * model->base_scores[output];
    }
    const double scale = blend.average ? weight : weight / model->divisor();
    for (const Tree& original : model->trees) {
      Tree& tree = blend.trees.emplace_back(original);
      for (Node& node : tree.nodes) {
        node.feature = numbers[node.feature];
        node.value *= scale;
        node.gain *= weight;
      }
      for (Leaf& leaf : tree.leaves) leaf.value *= scale;
      for (LinearLeaf& leaf : tree.linear) leaf.rescale(scale);
    }
  }
  return blend;
}

}  // namespace trainer
