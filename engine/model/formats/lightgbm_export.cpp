#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "engine/base/log.h"
#include "engine/model/formats/export.h"
#include "engine/model/formats/export_support.h"
#include "engine/model/formats/lightgbm.h"
#include "engine/model/sparse_features.h"

namespace trainer {
namespace {

// LightGBM splits its list of names at spaces, and refuses the characters that are special in JSON.
std::string legal_name(std::string name) {
  constexpr std::string_view kRefused = "\",:[]{}\\";
  std::ranges::replace_if(
      name,
      [&](char character) {
        return static_cast<unsigned char>(character) <= ' ' || kRefused.find(character) != std::string_view::npos;
      },
      '_');
  return name;
}

std::string objective_line(const Model& model) {
  // A survival model needs exp, which LightGBM applies only under another objective's name.
  if (model.objective == "custom" || !model.schema.event.empty())
    return model.transform == Transform::kExp ? "objective=poisson\n" : "";
  std::string line = "objective=" + legal_name(model.objective);
  if (model.output_count > 1) line += fmt::format(" num_class:{}", model.output_count);
  if (model.transform == Transform::kSigmoid && model.objective != "cross_entropy") {
    line += fmt::format(" sigmoid:{}", model.sigmoid_slope);
  }
  return line + (model.transform == Transform::kSignedSquare ? " sqrt\n" : "\n");
}

std::string feature_info(const Feature& feature) {
  if (!feature.categorical()) return fmt::format("[{}:{}]", feature.summary.min, feature.summary.max);
  std::string codes = "-1";
  for (std::size_t code = 0; code < feature.categories.size(); ++code) codes += fmt::format(":{}", code);
  return codes;
}

template <typename Items, typename Field>
std::string list_line(std::string_view key, const Items& items, const Field& field) {
  std::string line = fmt::format("{}=", key);
  for (const auto& item : items) fmt::format_to(std::back_inserter(line), "{} ", std::invoke(field, item));
  if (line.back() == ' ') line.pop_back();
  return line + '\n';
}

unsigned decision_type(const Node& node) {
  if (node.categorical()) return lightgbm::kCategorical | lightgbm::kMissingNan;
  return (node.zero_is_missing ? lightgbm::kMissingZero : lightgbm::kMissingNan) |
         (node.missing_left ? lightgbm::kDefaultLeft : 0);
}

// LightGBM has no base score and averages only after its raw output, so both go into the values.
void fold_into_values(Tree& tree, double base_score, double divisor) {
  for (Leaf& leaf : tree.leaves) leaf.value = base_score + leaf.value / divisor;
  for (Node& node : tree.nodes) node.value = base_score + node.value / divisor;
  for (LinearLeaf& leaf : tree.linear) leaf.rescale(1 / divisor, base_score);
}

// LightGBM's codes start at 0, and a categorical node's threshold says which bit set is its own.
std::string take_category_lines(Tree& tree) {
  std::vector<std::size_t> boundaries = {0};
  std::vector<u32> words;
  for (Node& node : tree.nodes) {
    if (!node.categorical()) continue;
    Node codes{.left_categories = {0}};
    for (const u32 category : node.list_left_categories()) codes.add_category(category - 1);
    node.threshold = static_cast<double>(boundaries.size() - 1);
    words.insert(words.end(), codes.left_categories.begin(), codes.left_categories.end());
    boundaries.push_back(words.size());
  }
  if (words.empty()) return "";
  return list_line("cat_boundaries", boundaries, std::identity()) + list_line("cat_threshold", words, std::identity());
}

// LightGBM keeps counts in 32 signed bits, and weighs contributions by them, so it needs some.
u64 legal_count(u64 row_count, double hessian) {
  constexpr double kMost = std::numeric_limits<i32>::max();
  return static_cast<u64>(std::clamp(row_count > 0 ? static_cast<double>(row_count) : hessian + 0.5, 1.0, kMost));
}

std::string linear_lines(const Tree& tree) {
  if (tree.linear.empty()) return "is_linear=0\n";
  std::vector<LinearTerm> terms;
  for (const LinearLeaf& leaf : tree.linear) terms.insert(terms.end(), leaf.terms.begin(), leaf.terms.end());
  return "is_linear=1\n" + list_line("leaf_const", tree.linear, &LinearLeaf::constant) +
         list_line("num_features", tree.linear, [](const LinearLeaf& leaf) { return leaf.terms.size(); }) +
         list_line("leaf_features", terms, &LinearTerm::feature) + list_line("leaf_coeff", terms, &LinearTerm::slope);
}

std::string tree_text(Tree tree, std::size_t number) {
  const std::string category_lines = take_category_lines(tree);
  const std::vector<double> hessians = tree.node_hessians();
  for (std::size_t node = 0; node < hessians.size(); ++node) {
    tree.nodes[node].row_count = legal_count(tree.nodes[node].row_count, hessians[node]);
  }
  std::string text = fmt::format("Tree={}\nnum_leaves={}\nnum_cat={}\n", number, tree.leaves.size(),
                                 std::ranges::count_if(tree.nodes, &Node::categorical));
  text += list_line("split_feature", tree.nodes, &Node::feature);
  text += list_line("split_gain", tree.nodes, &Node::gain);
  text += list_line("threshold", tree.nodes, &Node::threshold);
  text += list_line("decision_type", tree.nodes, decision_type);
  text += list_line("left_child", tree.nodes, &Node::left);
  text += list_line("right_child", tree.nodes, &Node::right);
  text += list_line("leaf_value", tree.leaves, &Leaf::value);
  text += list_line("leaf_weight", tree.leaves, &Leaf::hessian);
  text +=
      list_line("leaf_count", tree.leaves, [](const Leaf& leaf) { return legal_count(leaf.row_count, leaf.hessian); });
  text += list_line("internal_value", tree.nodes, &Node::value);
  text += list_line("internal_weight", hessians, std::identity());
  text += list_line("internal_count", tree.nodes, &Node::row_count);
  return text + category_lines + linear_lines(tree) + "shrinkage=1\n\n\n";
}

nlohmann::json category_list(const Feature& feature) {
  if (!categories_are_values(feature)) return feature.categories;
  nlohmann::json values = nlohmann::json::array();
  for (const std::string& category : feature.categories) values.push_back(nlohmann::json::parse(category));
  return values;
}

std::string categories_line(const Schema& schema) {
  nlohmann::json lists;
  for (const Feature& feature : schema.features) {
    if (feature.categorical()) lists.push_back(category_list(feature));
  }
  return fmt::format("{}{}\n", lightgbm::kCategoriesKey,
                     lists.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
}

void warn_of_differences(const Model& model) {
  warn_of_date_parts(model.schema, "LightGBM");
  std::vector<u32> other_bins;
  for (const Feature& feature : model.schema.features) other_bins.push_back(feature.other_bin());
  for (const Tree& tree : model.trees) {
    for (const Node& node : tree.nodes) {
      if (!node.has_category(other_bins[node.feature])) continue;
      warn(Fault::kData, "LightGBM takes the categories of {:?} that no split names for missing; pass them as {:?}",
           model.schema.features[node.feature].name, kOtherCategory);
      other_bins[node.feature] = 0;
    }
  }
  if (!model.schema.init_score.empty()) {
    warn(Fault::kData, "a LightGBM model has no init_score, so the caller must add {}column {:?}{} to the raw score",
         model.schema.init_score_is_exposure ? "the logarithm of " : "", model.schema.init_score,
         model.decision.slopes.empty() ? "" : fmt::format(", times {},", model.decision.slopes.front()));
  }
  warn_of_lost_splits(model, "LightGBM reads anything within 1e-35 as zero", [&](const Node& node) {
    // A threshold of zero, or next to it, is ordinary unless all the feature's values are tiny.
    const FeatureSummary& summary = model.schema.features[node.feature].summary;
    const bool tiny_feature = summary.min < summary.max && std::max(-summary.min, summary.max) <= kLightGbmZero;
    return std::abs(node.threshold) < kLightGbmZero && (std::isnormal(node.threshold) || tiny_feature);
  });
}

void refuse_lost_decision(const Decision& decision) {
  const char* lost = nullptr;
  if (decision.interval) lost = "interval (decision.coverage)";
  if (decision.threshold) lost = "threshold (decision.threshold)";
  if (!decision.curves.empty()) lost = "isotonic calibrator (decision.calibrate)";
  if (lost == nullptr) return;
  fail(Fault::kUsage,
       "a LightGBM model cannot hold this model's {}; export to ONNX, or pass --no-decision for the trees alone", lost);
}

}  // namespace

std::string export_lightgbm(const Model& model) {
  if (model.quantiles.size() > 1) {
    fail(Fault::kUsage, "a LightGBM model cannot hold several quantiles; export to ONNX, or train one for each alpha");
  }
  if (!model.schema.more_labels.empty())
    fail(Fault::kUsage, "a LightGBM model cannot hold several labels; export to ONNX, or train one for each");
  refuse_lost_decision(model.decision);
  if (!model.schema.index_range.empty()) return export_lightgbm(with_every_index(model));
  warn_of_differences(model);
  if (model.has_linear_leaves() && model.imported_from.empty()) {
    info(
        "LightGBM follows a linear leaf without end, so it differs for values more than the training range outside it");
  }
  std::vector<Tree> trees = trees_or_stumps(model);
  std::vector<std::string> texts;
  for (std::size_t number = 0; number < trees.size(); ++number) {
    fold_into_values(trees[number], number < model.output_count ? model.base_scores[number] : 0, model.divisor());
    if (const Decision& platt = model.decision; !platt.slopes.empty()) {
      const std::size_t output = number % platt.slopes.size();
      fold_into_values(trees[number], number == output ? platt.intercepts[output] : 0, 1 / platt.slopes[output]);
    }
    texts.push_back(tree_text(std::move(trees[number]), number));
  }
  const std::vector<Feature>& features = model.schema.features;
  std::string text =
      fmt::format("tree\nversion=v4\nnum_class={0}\nnum_tree_per_iteration={0}\nlabel_index=0\nmax_feature_idx={1}\n",
                  model.output_count, std::ssize(features) - 1);
  text += objective_line(model);
  text += list_line("feature_names", export_names(model.schema, legal_name), std::identity());
  text += list_line("feature_infos", features, feature_info);
  text += list_line("tree_sizes", texts, [](const std::string& tree) { return tree.size(); });
  return text + fmt::format("\n{}end of trees\n\n", fmt::join(texts, "")) + categories_line(model.schema);
}

}  // namespace trainer
