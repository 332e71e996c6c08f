#include "engine/model/describe.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "engine/columns/derivation.h"
#include "engine/model/importance.h"

namespace trainer {
namespace {

constexpr std::size_t kWidestPadding = 40;

// Quoted and escaped only if it holds something that would disturb a terminal or blur a list.
std::string shown(std::string_view name) {
  std::string quoted = fmt::format("{:?}", name);
  const bool plain = quoted.size() == name.size() + 2 && !name.empty() && name.find(',') == std::string_view::npos;
  return plain ? std::string(name) : quoted;
}

std::string shown_list(std::span<const std::string> names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ", ") + shown(name);
  return text;
}

std::string describe_shape(const Model& model) {
  std::size_t leaf_count = 0;
  u32 depth = 0;
  for (const Tree& tree : model.trees) {
    leaf_count += tree.leaves.size();
    depth = max(depth, tree.depth());
  }
  return fmt::format("{} in {} rounds{}, {} leaves, depth up to {}", model.trees.size(), model.round_count(),
                     model.average ? " (averaged)" : "", leaf_count, depth);
}

std::string describe_task(const Model& model) {
  const Schema& schema = model.schema;
  std::string text;
  const auto add = [&](std::string_view key, const std::string& value) {
    if (!value.empty()) text += fmt::format("{:<15}{}\n", key, value);
  };
  const auto add_name = [&](std::string_view key, const std::string& name) {
    add(key, name.empty() ? "" : shown(name));
  };
  add_name("objective", model.objective);
  add_name("imported from", model.imported_from);
  add("trees", describe_shape(model));
  add("base score", fmt::format("{}", fmt::join(model.base_scores, ", ")));
  add_name("label", schema.label);
  add("more labels", shown_list(schema.more_labels));
  add("classes", shown_list(schema.classes));
  if (schema.classes.size() == 2 && model.output_count == 1) add_name("positive", schema.classes[1]);
  add("quantiles", fmt::format("{}", fmt::join(model.quantiles, ", ")));
  add("decision", describe_decision(model.decision));
  add_name("weight", schema.weight);
  add_name("group", schema.group);
  add_name(schema.init_score_is_exposure ? "exposure" : "init_score", schema.init_score);
  add_name("event", schema.event);
  add_name("time", schema.time);
  add("missing", shown_list(schema.missing));
  return text;
}

std::string describe_values(const Model& model, const Feature& feature) {
  std::string text = feature.categorical() ? fmt::format("{} categories", feature.categories.size()) : "numeric";
  if (feature.derived) text = "derived from " + shown_list(columns_of(model.schema, feature));
  if (!model.imported_from.empty()) return text;
  if (!feature.categorical())
    text += fmt::format(", {} to {}", value_text(feature, feature.summary.min, 6),
                        value_text(feature, feature.summary.max, 6));
  if (feature.summary.missing_share > 0) text += fmt::format(", {:.3g}% missing", 100 * feature.summary.missing_share);
  return text;
}

std::string describe_features(const Model& model) {
  const std::vector<Feature>& features = model.schema.features;
  const std::vector<Importance> importances = feature_importances(model);
  std::vector<std::size_t> order(features.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t feature) { return importances[feature].gain; });
  std::size_t width = std::string_view("feature").size();
  double total_gain = 0;
  for (const std::size_t feature : order) {
    width = std::clamp(shown(features[feature].name).size(), width, kWidestPadding);
    total_gain += importances[feature].gain;
  }
  std::string text = fmt::format("{:<{}}  {:>12}  {:>6}  {:>7}  values\n", "feature", width, "gain", "share", "splits");
  for (const std::size_t feature : order) {
    const auto [gain, split_count] = importances[feature];
    text += fmt::format("{:<{}}  {:>12.6g}  {:>5.1f}%  {:>7}  {}\n", shown(features[feature].name), width, gain,
                        total_gain > 0 ? 100 * gain / total_gain : 0, split_count,
                        describe_values(model, features[feature]));
  }
  return text;
}

// What sends a row left.
std::string describe_split(const Model& model, const Node& node) {
  const Feature& feature = model.schema.features[node.feature];
  if (node.categorical()) {
    std::vector<std::string> names;
    for (const u32 category : node.list_left_categories()) names.push_back(feature.categories[category - 1]);
    return fmt::format("{} in {{{}}}", shown(feature.name), shown_list(names));
  }
  std::string text = fmt::format("{} <= {}", shown(feature.name), node.threshold);
  if (node.zero_is_missing) return text + (node.missing_left ? " or zero or missing" : " and not zero");
  return text + (node.missing_left ? " or missing" : "");
}

std::string describe_facts(const Node& node) {
  return fmt::format("gain {:.6g}", node.gain) + (node.row_count > 0 ? fmt::format(", {} rows", node.row_count) : "");
}

std::string describe_facts(const Leaf& leaf) {
  return leaf.row_count > 0 ? fmt::format("{} rows", leaf.row_count) : fmt::format("hessian {:.6g}", leaf.hessian);
}

// Graphviz reads backslash escapes and HTML entities even in a quoted label.
std::string graphviz_escaped(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    if (character == '"' || character == '\\') escaped += '\\';
    escaped += character;
    if (character == '&') escaped += "amp;";
  }
  return escaped;
}

std::string graphviz_name(i32 place) {
  return place < 0 ? fmt::format("leaf{}", ~place) : fmt::format("node{}", place);
}

}  // namespace

std::string describe_decision(const Decision& decision) {
  std::vector<std::string> parts;
  if (decision.calibrates()) parts.emplace_back(decision.curves.empty() ? "Platt calibration" : "isotonic calibration");
  if (decision.threshold) parts.push_back(fmt::format("threshold {:.6g}", *decision.threshold));
  if (decision.interval)
    parts.push_back(fmt::format("intervals that cover {:.6g}%", 100 * decision.interval->coverage));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string date_text(double instant) {
  constexpr double kYear10000 = 253402300800;
  constexpr std::time_t kDaySeconds = 86400;
  if (!(std::abs(instant) < kYear10000)) return fmt::format("{:.6g}", instant);
  const auto seconds = static_cast<std::time_t>(std::floor(instant));
  const std::tm time = fmt::gmtime(seconds);
  return seconds % kDaySeconds == 0 ? fmt::format("{:%Y-%m-%d}", time) : fmt::format("{:%Y-%m-%d %H:%M}", time);
}

std::string value_text(const Feature& feature, double value, int digits) {
  if (feature.date_part == DatePart::kInstant) return date_text(value);
  // An edge beside zero stands for zero.
  if (std::abs(value) < std::numeric_limits<double>::min()) return "0";
  if (std::abs(value) >= 1e3 && std::abs(value) < 1e7 && digits < 6) return fmt::format("{:.0f}", value);
  return fmt::format("{:.{}g}", value, digits);
}

std::string describe_model(const Model& model) {
  std::string text = describe_task(model) + "\n" + describe_features(model);
  if (!model.parameters.empty()) text += "\nparameters\n";
  for (const auto& [name, value] : model.parameters) {
    const bool one_line = std::ranges::none_of(value, [](unsigned char character) { return character < ' '; });
    text += fmt::format("  {} = {}\n", shown(name), one_line ? value : shown(value));
  }
  return text;
}

std::string tree_as_text(const Model& model, std::size_t tree_number) {
  struct Line {
    i32 place;
    std::size_t depth;
    std::string_view answer;
  };
  const Tree& tree = model.trees[tree_number];
  std::string text;
  for (std::vector<Line> waiting = {{tree.root(), 0, ""}}; !waiting.empty();) {
    const auto [place, depth, answer] = waiting.back();
    waiting.pop_back();
    text.append(2 * depth, ' ').append(answer);
    if (place < 0) {
      text +=
          fmt::format("leaf {} = {}  ({})\n", ~place, tree.leaves[~place].value, describe_facts(tree.leaves[~place]));
      continue;
    }
    const Node& node = tree.nodes[place];
    text += fmt::format("{}  ({})\n", describe_split(model, node), describe_facts(node));
    waiting.push_back({node.right, depth + 1, "no: "});
    waiting.push_back({node.left, depth + 1, "yes: "});
  }
  return text;
}

std::string tree_as_graphviz(const Model& model, std::size_t tree_number) {
  const Tree& tree = model.trees[tree_number];
  std::string text = fmt::format("digraph tree{} {{\n  node [shape=box];\n", tree_number);
  for (std::size_t number = 0; number < tree.nodes.size(); ++number) {
    const Node& node = tree.nodes[number];
    text += fmt::format("  node{} [label=\"{}\\n{}\"];\n", number, graphviz_escaped(describe_split(model, node)),
                        describe_facts(node));
    text += fmt::format("  node{} -> {} [label=\"yes\"];\n", number, graphviz_name(node.left));
    text += fmt::format("  node{} -> {} [label=\"no\"];\n", number, graphviz_name(node.right));
  }
  for (std::size_t number = 0; number < tree.leaves.size(); ++number) {
    text += fmt::format("  leaf{0} [label=\"leaf {0} = {1:.6g}\\n{2}\", style=rounded];\n", number,
                        tree.leaves[number].value, describe_facts(tree.leaves[number]));
  }
  return text + "}\n";
}

}  // namespace trainer
