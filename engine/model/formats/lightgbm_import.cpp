// The format is lines of key=value: a header, a section for each tree, and after them the parameters.
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "engine/model/formats/import_support.h"
#include "engine/model/formats/lightgbm.h"
#include "engine/model/formats/pandas_categories.h"

namespace trainer::lightgbm {
namespace {

class Section {
 public:
  void add_line(std::string_view line) {
    const std::string_view key = line.substr(0, line.find('='));
    values_[key] = line.substr(std::min(line.size(), key.size() + 1));
  }

  [[nodiscard]] bool has(std::string_view key) const { return values_.contains(key); }

  [[nodiscard]] std::vector<std::string_view> words(std::string_view key) const {
    return has(key) ? split_at(values_.at(key), " ") : std::vector<std::string_view>();
  }

  template <typename Number>
  [[nodiscard]] std::vector<Number> numbers(std::string_view key) const {
    std::vector<Number> result;
    for (const std::string_view word : words(key)) result.push_back(parse_field<Number>(word, key));
    return result;
  }

  template <typename Number>
  [[nodiscard]] std::vector<Number> numbers(std::string_view key, std::size_t count) const {
    std::vector<Number> result = numbers<Number>(key);
    require_sound(result.size() == count, key);
    return result;
  }

  // Zeros if there are none: old versions lack some lists, and so do trees of one leaf.
  template <typename Number>
  [[nodiscard]] std::vector<Number> optional_numbers(std::string_view key, std::size_t count) const {
    return words(key).empty() ? std::vector<Number>(count) : numbers<Number>(key, count);
  }

 private:
  std::map<std::string_view, std::string_view> values_;
};

struct Document {
  Section header;
  std::vector<Section> trees;
  std::vector<Parameter> parameters;
  std::string_view category_lists = "null";
};

Document read_document(std::string_view text) {
  Document document;
  bool after_trees = false;
  bool in_parameters = false;
  for (const std::string_view line : split_at(text, "\r\n")) {
    if (line == "end of trees") {
      after_trees = true;
    } else if (!after_trees) {
      if (line.starts_with("Tree=")) document.trees.emplace_back();
      (document.trees.empty() ? document.header : document.trees.back()).add_line(line);
    } else if (line == "parameters:" || line == "end of parameters") {
      in_parameters = line == "parameters:";
    } else if (line.starts_with(kCategoriesKey)) {
      document.category_lists = line.substr(kCategoriesKey.size());
    } else if (const std::size_t colon = line.find(": "); in_parameters && colon > 0 && colon < line.size()) {
      const std::string_view value = line.substr(colon + 2, line.size() - colon - 3);  // of "[name: value]"
      if (!value.empty()) document.parameters.push_back({std::string(line.substr(1, colon - 1)), std::string(value)});
    }
  }
  require_sound(after_trees && !in_parameters, "it ends too early");
  return document;
}

void read_objective(const Section& header, Model& model) {
  const std::vector<std::string_view> words = header.words("objective");
  set_objective(model, words.empty() ? "custom" : words[0]);
  for (const std::string_view word : words) {
    constexpr std::string_view kSlope = "sigmoid:";
    if (word.starts_with(kSlope)) model.sigmoid_slope = parse_field<double>(word.substr(kSlope.size()), "objective");
    if (word == "sqrt" && model.transform == Transform::kIdentity) model.transform = Transform::kSignedSquare;
  }
}

// A feature's info is its range in brackets, its codes, or "none" if training found it constant.
void read_features(const Document& document, Schema& schema) {
  std::set<std::string_view> declared;
  for (const Parameter& parameter : document.parameters) {
    if (parameter.name != "categorical_feature") continue;
    for (const std::string_view place : split_at(parameter.value, ",")) declared.insert(place);
  }
  const std::vector<std::string_view> names = document.header.words("feature_names");
  const std::vector<std::string_view> infos = document.header.words("feature_infos");
  require_sound(names.size() == infos.size(), "feature_infos");
  for (std::size_t place = 0; place < names.size(); ++place) {
    const bool constant = infos[place] == "none";
    add_feature(schema, names[place],
                constant ? declared.contains(std::to_string(place)) : !infos[place].starts_with('['));
  }
}

std::vector<Leaf> read_leaves(const Section& section) {
  const u32 count = section.numbers<u32>("num_leaves", 1)[0];
  require_sound(count > 0, "num_leaves");
  const std::vector<double> values = section.numbers<double>("leaf_value", count);
  const std::vector<u64> row_counts = section.optional_numbers<u64>("leaf_count", count);
  const std::vector<double> hessians = section.optional_numbers<double>("leaf_weight", count);
  std::vector<Leaf> leaves;
  for (u32 leaf = 0; leaf < count; ++leaf) leaves.push_back({values[leaf], row_counts[leaf], hessians[leaf]});
  return leaves;
}

// Each categorical node's threshold is the number of its bit set. These stay sets of LightGBM's codes.
void read_code_sets(const Section& section, std::span<Node*> nodes) {
  if (nodes.empty()) return;
  const std::vector<u32> boundaries = section.numbers<u32>("cat_boundaries", nodes.size() + 1);
  const std::vector<u32> words = section.numbers<u32>("cat_threshold", boundaries.back());
  require_sound(std::ranges::adjacent_find(boundaries, std::greater_equal()) == boundaries.end(), "cat_boundaries");
  for (std::size_t set = 0; set < nodes.size(); ++set) {
    require_sound(std::exchange(nodes[set]->threshold, 0) == static_cast<double>(set), "threshold");
    nodes[set]->left_categories.assign(words.begin() + boundaries[set], words.begin() + boundaries[set + 1]);
  }
}

std::vector<LinearLeaf> read_linear_models(const Section& section, std::size_t leaf_count) {
  constexpr double kNoBound = std::numeric_limits<double>::max();
  const std::vector<double> constants = section.numbers<double>("leaf_const", leaf_count);
  const std::vector<u32> counts = section.numbers<u32>("num_features", leaf_count);
  const std::vector<u32> features =
      section.numbers<u32>("leaf_features", std::accumulate(counts.begin(), counts.end(), u64{0}));
  const std::vector<double> slopes = section.numbers<double>("leaf_coeff", features.size());
  std::vector<LinearLeaf> leaves(leaf_count);
  for (std::size_t leaf = 0, term = 0; leaf < leaf_count; ++leaf) {
    leaves[leaf].constant = constants[leaf];
    for (u32 left = counts[leaf]; left > 0; --left, ++term)
      leaves[leaf].terms.push_back({features[term], slopes[term], -kNoBound, kNoBound});
  }
  return leaves;
}

Tree read_tree(const Section& section, const Schema& schema) {
  Tree tree{.nodes = {}, .leaves = read_leaves(section)};
  const std::size_t count = tree.leaves.size() - 1;
  const std::vector<u32> features = section.numbers<u32>("split_feature", count);
  const std::vector<double> thresholds = section.numbers<double>("threshold", count);
  const std::vector<u32> types = section.numbers<u32>("decision_type", count);
  const std::vector<i32> lefts = section.numbers<i32>("left_child", count);
  const std::vector<i32> rights = section.numbers<i32>("right_child", count);
  const std::vector<double> gains = section.optional_numbers<double>("split_gain", count);
  const std::vector<double> values = section.optional_numbers<double>("internal_value", count);
  const std::vector<u64> row_counts = section.optional_numbers<u64>("internal_count", count);
  tree.nodes.resize(count);
  std::vector<Node*> categorical;
  for (std::size_t place = 0; place < count; ++place) {
    Node& node = tree.nodes[place];
    node.feature = features[place];
    require_sound(node.feature < schema.features.size(), "split_feature");
    node.left = lefts[place];
    node.right = rights[place];
    node.threshold = thresholds[place];
    node.gain = gains[place];
    node.value = values[place];
    node.row_count = row_counts[place];
    if ((types[place] & kCategorical) != 0) {
      categorical.push_back(&node);
      continue;
    }
    node.zero_is_missing = (types[place] & kMissingZero) != 0;
    const bool has_default = (types[place] & (kMissingZero | kMissingNan)) != 0;
    node.missing_left = has_default ? (types[place] & kDefaultLeft) != 0 : node.threshold >= 0;
  }
  read_code_sets(section, categorical);
  if (section.has("leaf_coeff")) tree.linear = read_linear_models(section, tree.leaves.size());
  return tree;
}

// Without names, only the codes that a split mentions become categories: the others go right, like missing values.
CategoryNames name_by_codes(std::span<Node* const> nodes) {
  CategoryNames names;
  std::map<u32, std::size_t> numbers;
  for (Node* node : nodes) {
    const std::vector<u32> codes = node->list_left_categories();
    node->left_categories = {0};
    for (const u32 code : codes) {
      if (numbers.try_emplace(code, names.size() + 1).second) names.push_back(std::to_string(code));
      node->add_category(numbers[code]);
    }
  }
  return names;
}

// An ordered column was split as a number, its code. Our left side is the one that missing values do not take.
void split_by_names(Node& node, std::size_t name_count) {
  const Node before = node;
  const bool mirrored = !before.categorical() && before.missing_left;
  if (mirrored) std::swap(node.left, node.right);
  node.threshold = 0;
  node.missing_left = node.zero_is_missing = false;
  node.left_categories = {0};
  for (const u32 code : before.list_left_categories()) node.add_category(std::size_t{code} + 1);
  for (std::size_t code = 0; !before.categorical() && code < name_count; ++code) {
    if (before.goes_left(static_cast<double>(code)) != mirrored) node.add_category(code + 1);
  }
}

// Names the categories, and turns the nodes' codes into category numbers.
void adopt_categories(const std::vector<CategoryNames>& names, Model& model) {
  std::vector<std::vector<Node*>> nodes(model.schema.features.size());
  for (Tree& tree : model.trees) {
    for (Node& node : tree.nodes) nodes[node.feature].push_back(&node);
  }
  for (std::size_t place = 0; place < nodes.size(); ++place) {
    Feature& feature = model.schema.features[place];
    const auto is_of_its_kind = [&](const Node* node) { return node->categorical() == feature.categorical(); };
    require_sound(std::ranges::all_of(nodes[place], is_of_its_kind), "a split of the wrong kind for its feature");
    if (!names[place].empty()) {
      for (Node* node : nodes[place]) split_by_names(*node, names[place].size());
      feature.kind = FeatureKind::kCategorical;
      set_categories(feature, names[place]);
    } else if (feature.categorical()) {
      set_categories(feature, name_by_codes(nodes[place]));
      if (!nodes[place].empty()) feature.match = CategoryMatch::kCode;
    }
  }
}

}  // namespace

Model read_model(std::string_view text, std::span<const std::string> category_columns) {
  const Document document = read_document(text);
  Model model;
  model.imported_from = "lightgbm";
  model.output_count = document.header.numbers<u32>("num_tree_per_iteration", 1)[0];
  require_sound(model.output_count <= document.trees.size(), "it has too few trees");
  model.base_scores.resize(model.output_count);
  model.average = document.header.has("average_output");
  model.parameters = document.parameters;
  read_objective(document.header, model);
  read_features(document, model.schema);
  for (const Section& section : document.trees) model.trees.push_back(read_tree(section, model.schema));
  require_sound(!document.header.has("tree_sizes") || document.header.words("tree_sizes").size() == model.trees.size(),
                "tree_sizes");
  adopt_categories(find_pandas_categories(document.category_lists, model.schema, document.header.words("feature_infos"),
                                          category_columns),
                   model);
  return model;
}

}  // namespace trainer::lightgbm
