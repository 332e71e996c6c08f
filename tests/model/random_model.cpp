#include "tests/model/random_model.h"

#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <string>

namespace trainer {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The standard fixes the engine's output but not its distributions', so these are spelt out.
class Draws {
 public:
  explicit Draws(u32 seed) : engine_(seed) {}

  u32 below(std::size_t limit) { return static_cast<u32>(engine_() % limit); }
  double signed_unit() { return std::ldexp(static_cast<double>(engine_() >> 11), -52) - 1; }
  double feature_value() {
    constexpr std::array kOddValues = {0.0, -0.0, 1e-40, -1e-40, kInfinity, -kInfinity, 1e300, -1e300};
    return below(10) == 0 ? kOddValues[below(kOddValues.size())] : below(700) / 100.0 - 3.5;
  }

 private:
  std::mt19937_64 engine_;
};

Node random_split(const Schema& schema, Draws& draws) {
  Node node;
  node.feature = draws.below(schema.features.size());
  node.gain = draws.below(1000) / 8.0;
  node.value = draws.signed_unit();
  const Feature& feature = schema.features[node.feature];
  if (feature.categorical()) {
    for (u32 count = draws.below(30) + 1; count > 0; --count)
      node.add_category(draws.below(feature.categories.size()) + 1);
  } else {
    node.threshold = draws.feature_value();
    node.missing_left = draws.below(2) == 0;
    node.zero_is_missing = draws.below(8) == 0;
  }
  return node;
}

Tree random_tree(const Schema& schema, const ModelShape& shape, Draws& draws) {
  Tree tree;
  tree.nodes.reserve(shape.leaf_count);
  i32 root = 0;
  std::vector<i32*> links = {&root};  // by leaf
  for (u32 number = 0; number + 1 < shape.leaf_count; ++number) {
    const u32 leaf = shape.chains ? number : draws.below(number + 1);
    Node& node = tree.nodes.emplace_back(random_split(schema, draws));
    node.left = ~static_cast<i32>(leaf);
    node.right = ~static_cast<i32>(number + 1);
    *links[leaf] = static_cast<i32>(number);
    links[leaf] = &node.left;
    links.push_back(&node.right);
  }
  for (u32 leaf = 0; leaf < shape.leaf_count; ++leaf) {
    const double value = draws.signed_unit();
    tree.leaves.push_back({shape.exact_values ? std::ldexp(std::floor(std::ldexp(value, 30)), -30) : value,
                           draws.below(50), draws.below(100) / 4.0});
  }
  ++tree.leaves[0].row_count;
  const auto row_count = [&](i32 place) {
    return place < 0 ? tree.leaves[~place].row_count : tree.nodes[place].row_count;
  };
  for (auto node = tree.nodes.rbegin(); node != tree.nodes.rend(); ++node) {
    node->row_count = row_count(node->left) + row_count(node->right);
  }
  return tree;
}

}  // namespace

Model random_model(const ModelShape& shape) {
  Draws draws(shape.seed);
  Model model;
  model.schema.label = "y";
  for (u32 number = 0; number < shape.feature_count; ++number) {
    Feature& feature = model.schema.features.emplace_back();
    feature.name = feature.column = std::to_string(number).insert(0, 1, 'x');
    if (number % 3 != 2) continue;
    feature.kind = FeatureKind::kCategorical;
    for (u32 category = 0; category < 3 + number % 9 * 14; ++category) {
      feature.categories.push_back(std::to_string(category).insert(0, 1, 'c'));
    }
  }
  model.objective = shape.class_count > 1 ? "multiclass" : "regression";
  model.transform = shape.class_count > 1 ? Transform::kSoftmax : Transform::kIdentity;
  model.output_count = shape.class_count;
  for (u32 number = 0; number < shape.class_count; ++number) {
    if (shape.class_count > 1) model.schema.classes.push_back(std::to_string(number));
    model.base_scores.push_back(draws.signed_unit());
  }
  for (u32 tree = 0; tree < shape.round_count * shape.class_count; ++tree) {
    model.trees.push_back(random_tree(model.schema, shape, draws));
  }
  model.parameters = {{"num_leaves", std::to_string(shape.leaf_count)}};
  return model;
}

std::vector<double> random_rows(const Model& model, std::size_t row_count) {
  Draws draws(static_cast<u32>(row_count));
  std::vector<double> values;
  for (std::size_t row = 0; row < row_count; ++row) {
    for (const Feature& feature : model.schema.features) {
      if (feature.categorical()) {
        values.push_back(draws.below(feature.bin_count()));
      } else {
        values.push_back(draws.below(10) == 0 ? std::numeric_limits<double>::quiet_NaN() : draws.feature_value());
      }
    }
  }
  return values;
}

}  // namespace trainer
