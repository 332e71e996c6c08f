#include "engine/model/formats/onnx_trees.h"

#include <limits>

namespace trainer::onnx {
namespace {

using Integers = std::vector<i64>;

// Neither operator takes an empty set, so a category that no row has stands in for one.
std::vector<double> members_of(const Node& node) {
  const std::vector<u32> categories = node.list_left_categories();
  if (categories.empty()) return {-1};
  return {categories.begin(), categories.end()};
}

class Ensemble {
 public:
  void add(const Tree& tree, i64 class_number) {
    const i64 first_node = std::ssize(features_);
    const i64 first_leaf = std::ssize(values_);
    const auto link = [&](Links& links, i32 child) {
      links.targets.push_back(child < 0 ? first_leaf + ~child : first_node + child);
      links.to_leaf.push_back(child < 0 ? 1 : 0);
    };
    // A tree of one leaf is written as a node whose two sides are that leaf.
    const Node stump{.left = ~0, .right = ~0, .left_categories = {}};
    roots_.push_back(first_node);
    for (const Node& node : tree.nodes.empty() ? std::span(&stump, 1) : std::span(tree.nodes)) {
      features_.push_back(node.feature);
      modes_.push_back(node.categorical() ? kMember : kAtMost);
      thresholds_.push_back(node.threshold);
      missing_left_.push_back(node.missing_left && !node.categorical() ? 1 : 0);
      link(left_, node.left);
      link(right_, node.right);
      if (!node.categorical()) continue;
      for (const double member : members_of(node)) members_.push_back(member);
      members_.push_back(std::numeric_limits<double>::quiet_NaN());
    }
    for (const Leaf& leaf : tree.leaves) values_.push_back(leaf.value);
    classes_.resize(values_.size(), class_number);
  }

  [[nodiscard]] std::vector<Attribute> attributes() const {
    std::vector<Attribute> result = {{"tree_roots", roots_},
                                     {"nodes_featureids", features_},
                                     {"nodes_modes", byte_tensor(modes_)},
                                     {"nodes_splits", real_tensor(thresholds_, Type::kDouble)},
                                     {"nodes_missing_value_tracks_true", missing_left_},
                                     {"nodes_truenodeids", left_.targets},
                                     {"nodes_trueleafs", left_.to_leaf},
                                     {"nodes_falsenodeids", right_.targets},
                                     {"nodes_falseleafs", right_.to_leaf},
                                     {"leaf_targetids", classes_},
                                     {"leaf_weights", real_tensor(values_, Type::kDouble)}};
    if (!members_.empty()) result.emplace_back("membership_values", real_tensor(members_, Type::kDouble));
    return result;
  }

 private:
  static constexpr u8 kAtMost = 0;
  static constexpr u8 kMember = 6;
  struct Links {
    Integers targets;
    Integers to_leaf;
  };

  Integers roots_;
  Integers features_;
  std::vector<u8> modes_;
  std::vector<double> thresholds_;
  Integers missing_left_;
  Links left_;
  Links right_;
  std::vector<double> members_;  // each set ends with a NaN
  Integers classes_;
  std::vector<double> values_;
};

// Here leaves are nodes too, and a set is a chain of tests for equality that share their left side.
class Regressor {
 public:
  void add(const Tree& tree, i64 class_number) {
    first_entry_ = trees_.size();
    Integers first_tests = {0};  // by node, and then where the leaves start
    for (const Node& node : tree.nodes) {
      first_tests.push_back(first_tests.back() + (node.categorical() ? std::ssize(members_of(node)) : 1));
    }
    const auto entry_of = [&](i32 child) { return child < 0 ? first_tests.back() + ~child : first_tests[child]; };
    for (const Node& node : tree.nodes) {
      if (!node.categorical()) {
        add_entry("BRANCH_LEQ", node, node.threshold, entry_of(node.left), entry_of(node.right));
        continue;
      }
      for (const double member : members_of(node)) {
        add_entry("BRANCH_EQ", node, member, entry_of(node.left), next_entry() + 1);
      }
      right_.back() = entry_of(node.right);
    }
    for (const Leaf& leaf : tree.leaves) {
      leaf_trees_.push_back(tree_count_);
      leaf_entries_.push_back(next_entry());
      leaf_classes_.push_back(class_number);
      leaf_values_.push_back(static_cast<float>(leaf.value));
      add_entry("LEAF", {}, 0, 0, 0);
    }
    ++tree_count_;
  }

  [[nodiscard]] std::vector<Attribute> attributes() const {
    return {{"nodes_treeids", trees_},       {"nodes_nodeids", entries_},
            {"nodes_modes", modes_},         {"nodes_featureids", features_},
            {"nodes_values", thresholds_},   {"nodes_missing_value_tracks_true", missing_left_},
            {"nodes_truenodeids", left_},    {"nodes_falsenodeids", right_},
            {"target_treeids", leaf_trees_}, {"target_nodeids", leaf_entries_},
            {"target_ids", leaf_classes_},   {"target_weights", leaf_values_}};
  }

 private:
  [[nodiscard]] i64 next_entry() const { return static_cast<i64>(entries_.size() - first_entry_); }

  void add_entry(const char* mode, const Node& node, double threshold, i64 left, i64 right) {
    trees_.push_back(tree_count_);
    entries_.push_back(next_entry());
    modes_.emplace_back(mode);
    features_.push_back(node.feature);
    thresholds_.push_back(static_cast<float>(threshold));
    missing_left_.push_back(node.missing_left && !node.categorical() ? 1 : 0);
    left_.push_back(left);
    right_.push_back(right);
  }

  i64 tree_count_ = 0;
  std::size_t first_entry_ = 0;  // of the tree being added
  Integers trees_;
  Integers entries_;
  std::vector<std::string> modes_;
  Integers features_;
  std::vector<float> thresholds_;
  Integers missing_left_;
  Integers left_;
  Integers right_;
  Integers leaf_trees_;
  Integers leaf_entries_;
  Integers leaf_classes_;
  std::vector<float> leaf_values_;
};

template <typename Operator>
std::vector<Attribute> attributes_of(std::span<const Tree> trees, std::size_t class_count) {
  Operator builder;
  for (std::size_t tree = 0; tree < trees.size(); ++tree)
    builder.add(trees[tree], static_cast<i64>(tree % class_count));
  std::vector<Attribute> attributes = builder.attributes();
  attributes.emplace_back("n_targets", static_cast<i64>(class_count));
  return attributes;
}

}  // namespace

std::vector<Attribute> tree_ensemble(std::span<const Tree> trees, std::size_t class_count) {
  return attributes_of<Ensemble>(trees, class_count);
}

std::vector<Attribute> tree_ensemble_regressor(std::span<const Tree> trees, std::size_t class_count) {
  return attributes_of<Regressor>(trees, class_count);
}

}  // namespace trainer::onnx
