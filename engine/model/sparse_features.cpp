#include "engine/model/sparse_features.h"
#include "engine/columns/derivation.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace trainer {

std::vector<u32> used_features(const Model& model) {
  std::vector<u8> is_read(model.schema.features.size());
  for (const Tree& tree : model.trees) {
    for (const Node& node : tree.nodes) is_read[node.feature] = 1;
    for (const LinearLeaf& leaf : tree.linear) {
      for (const LinearTerm& term : leaf.terms) is_read[term.feature] = 1;
    }
  }
  std::vector<u32> used;
  // A derived feature comes after its inputs.
  for (auto feature = static_cast<u32>(is_read.size()); feature-- > 0;) {
    if (is_read[feature] == 0) continue;
    used.push_back(feature);
    for (const u32 input : input_features(model.schema.features[feature])) is_read[input] = 1;
  }
  std::ranges::reverse(used);
  return used;
}

Model with_every_index(Model model) {
  const std::vector<u32> range = std::exchange(model.schema.index_range, {});
  if (range.empty()) return model;
  std::vector<Feature> some = std::exchange(model.schema.features, std::vector<Feature>(range[1] - range[0] + 1));
  std::unordered_map<std::string, u32> places;
  for (u32 place = 0; place < model.schema.features.size(); ++place) {
    Feature& feature = model.schema.features[place];
    feature.name = feature.column = fmt::format("f{}", range[0] + place);
    places[feature.name] = place;
  }
  std::vector<u32> numbers;
  for (Feature& feature : some) {
    const auto [entry, is_new] = places.try_emplace(feature.name, model.schema.features.size());
    if (is_new) model.schema.features.emplace_back();
    numbers.push_back(entry->second);
    model.schema.features[entry->second] = std::move(feature);
  }
  for (Tree& tree : model.trees) {
    for (Node& node : tree.nodes) node.feature = numbers[node.feature];
    for (LinearLeaf& leaf : tree.linear) {
      for (LinearTerm& term : leaf.terms) term.feature = numbers[term.feature];
    }
  }
  return model;
}

}  // namespace trainer
