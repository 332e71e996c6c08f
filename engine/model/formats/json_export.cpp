#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/model/formats/export.h"
#include "engine/model/importance.h"

namespace trainer {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;
constexpr std::array kTransformNames = {"identity", "sigmoid",       "softmax",  "exp",
                                        "softplus", "signed_square", "ascending"};
static_assert(kTransformNames.size() == static_cast<std::size_t>(kLastTransform) + 1);

std::string to_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json name_or_null(const std::string& name) { return name.empty() ? Json() : Json(name); }

// JSON has no infinity.
Json threshold_json(double threshold) {
  if (std::isfinite(threshold)) return threshold;
  return threshold > 0 ? "inf" : "-inf";
}

Json feature_json(const Model& model, const Feature& feature, const Importance& importance) {
  Json json = {{"name", feature.name},
               {"column", feature.column},
               {"type", feature.categorical() ? "categorical" : "numeric"},
               {"gain", importance.gain},
               {"splits", importance.split_count}};
  if (feature.categorical()) json["categories"] = feature.categories;
  if (!model.imported_from.empty()) return json;
  const FeatureSummary& summary = feature.summary;
  json["training"] = feature.categorical() ? Json{{"rare_share", summary.rare_share}}
                                           : Json{{"min", summary.min}, {"max", summary.max}, {"mean", summary.mean}};
  json["training"]["missing_share"] = summary.missing_share;
  return json;
}

Json node_json(const Node& node) {
  Json json = {{"feature", node.feature}};
  if (node.categorical()) {
    Json& places = json["left_categories"] = Json::array();
    for (const u32 category : node.list_left_categories()) places.push_back(category - 1);
  } else {
    json["threshold"] = threshold_json(node.threshold);
    json["missing_left"] = node.missing_left;
    if (node.zero_is_missing) json["zero_is_missing"] = true;
  }
  json["left"] = node.left;
  json["right"] = node.right;
  json["gain"] = node.gain;
  json["value"] = node.value;
  json["rows"] = node.row_count;
  return json;
}

Json tree_json(const Tree& tree) {
  Json nodes = Json::array();
  for (const Node& node : tree.nodes) nodes.push_back(node_json(node));
  Json leaves = Json::array();
  for (const Leaf& leaf : tree.leaves) {
    leaves.push_back({{"value", leaf.value}, {"rows", leaf.row_count}, {"hessian", leaf.hessian}});
  }
  for (std::size_t leaf = 0; leaf < tree.linear.size(); ++leaf) {
    leaves[leaf]["constant"] = tree.linear[leaf].constant;
    Json& terms = leaves[leaf]["terms"] = Json::array();
    for (const LinearTerm& term : tree.linear[leaf].terms) {
      terms.push_back({{"feature", term.feature}, {"slope", term.slope}, {"low", term.low}, {"high", term.high}});
    }
  }
  return {{"nodes", std::move(nodes)}, {"leaves", std::move(leaves)}};
}

// Values are stored as JSON. That of a damaged or foreign model may be any text, nested too deeply to print.
Json parameter_json(const std::string& text) {
  constexpr int kMostDepth = 8;
  const auto shallow = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) { return depth < kMostDepth; };
  const Json value = Json::parse(text, shallow, false);
  return value.is_discarded() ? Json(text) : value;
}

Json polyline_json(const Polyline& line) { return {{"x", line.xs}, {"y", line.ys}}; }

Json decision_json(const Decision& decision) {
  Json json;
  if (!decision.slopes.empty()) json["platt"] = {{"slopes", decision.slopes}, {"intercepts", decision.intercepts}};
  for (const Polyline& curve : decision.curves) json["isotonic"].push_back(polyline_json(curve));
  if (decision.threshold) json["threshold"] = *decision.threshold;
  if (const std::optional<Interval>& interval = decision.interval) {
    json["interval"] = {
        {"coverage", interval->coverage}, {"margin", polyline_json(interval->margin)}, {"floor", interval->floor}};
  }
  return json;
}

Json summary_json(const Model& model) {
  const Schema& schema = model.schema;
  Json parameters = Json::object();
  for (const auto& [name, value] : model.parameters) parameters[name] = parameter_json(value);
  return {{"format_version", kFormatVersion},
          {"objective", model.objective},
          {"imported_from", name_or_null(model.imported_from)},
          {"transform", kTransformNames[static_cast<std::size_t>(model.transform)]},
          {"sigmoid_slope", model.sigmoid_slope},
          {"trees_per_round", model.output_count},
          {"rounds", model.round_count()},
          {"average", model.average},
          {"sums_in_floats", model.sums_in_floats()},
          {"base_scores", model.base_scores},
          {"quantiles", model.quantiles},
          {"decision", decision_json(model.decision)},
          {"label", name_or_null(schema.label)},
          {"more_labels", schema.more_labels},
          {"weight", name_or_null(schema.weight)},
          {"group", name_or_null(schema.group)},
          {"init_score", name_or_null(schema.init_score_is_exposure ? "" : schema.init_score)},
          {"exposure", name_or_null(schema.init_score_is_exposure ? schema.init_score : "")},
          {"event", name_or_null(schema.event)},
          {"time", name_or_null(schema.time)},
          {"classes", schema.classes},
          {"missing", schema.missing},
          {"parameters", std::move(parameters)}};
}

// One item a line, which keeps the file small and its differences readable.
template <typename Item>
void append_list(std::string& text, std::string_view key, std::size_t count, const Item& item) {
  text.append("  \"").append(key).append("\": [");
  for (std::size_t number = 0; number < count; ++number) {
    text.append(number == 0 ? "\n    " : ",\n    ").append(to_text(item(number)));
  }
  text += "\n  ]";
}

}  // namespace

std::string export_json(const Model& model) {
  std::string text = "{\n";
  const Json summary = summary_json(model);
  for (const auto& entry : summary.items()) text += "  \"" + entry.key() + "\": " + to_text(entry.value()) + ",\n";
  const std::vector<Importance> importances = feature_importances(model);
  append_list(text, "features", importances.size(), [&](std::size_t feature) {
    return feature_json(model, model.schema.features[feature], importances[feature]);
  });
  text += ",\n";
  append_list(text, "trees", model.trees.size(), [&](std::size_t tree) { return tree_json(model.trees[tree]); });
  return text + "\n}\n";
}

}  // namespace trainer
