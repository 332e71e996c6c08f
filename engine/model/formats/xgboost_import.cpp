// XGBoost compares in float32 with <, and lists the categories that go right. Splits are restated in our terms, so
// that every row reaches the leaf that it would there.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "engine/base/bare_words.h"
#include "engine/base/log.h"
#include "engine/columns/limits.h"
#include "engine/model/formats/import_support.h"

namespace trainer::xgboost {
namespace {

// Reading numbers straight into floats gives back the very ones that XGBoost wrote.
using Json = nlohmann::basic_json<std::map, std::vector, std::string, bool, i64, u64, float>;

// Unnamed features take no room in the file, so their number needs a bound of its own.
constexpr std::size_t kMostUnnamed = kMaxColumns + 1;

struct Objective {
  std::string_view name;
  std::string_view ours;
};
constexpr std::array<Objective, 18> kObjectives = {{
    {"reg:squarederror", "regression"},
    {"reg:linear", "regression"},
    {"reg:squaredlogerror", "regression"},
    {"reg:pseudohubererror", "huber"},
    {"reg:absoluteerror", "regression_l1"},
    {"reg:quantileerror", "quantile"},
    {"reg:expectileerror", "regression"},
    {"reg:logistic", "cross_entropy"},
    {"reg:gamma", "gamma"},
    {"reg:tweedie", "tweedie"},
    {"count:poisson", "poisson"},
    {"binary:logistic", "binary"},
    {"binary:logitraw", "custom"},
    {"multi:softprob", "multiclass"},
    {"multi:softmax", "multiclass"},
    {"rank:ndcg", "lambdarank"},
    {"rank:map", "lambdarank"},
    {"rank:pairwise", "lambdarank"},
}};

const Json& member(const Json& object, const char* key) {
  require_sound(object.contains(key), fmt::format("it lacks {}", key));
  return object[key];
}

// Parameters are strings, whatever they hold.
template <typename Number>
Number parameter(const Json& object, const char* key, Number fallback) {
  return object.contains(key) ? parse_field<Number>(object[key].get_ref<const std::string&>(), key) : fallback;
}

const Json::array_t& list(const Json& object, const char* key) {
  static const Json::array_t kEmpty;
  return object.contains(key) ? object[key].get_ref<const Json::array_t&>() : kEmpty;
}

std::vector<i64> integers(const Json& object, const char* key) {
  std::vector<i64> values;
  for (const Json& value : list(object, key)) {
    require_sound(value.is_number_integer() || value.is_boolean(), key);
    values.push_back(value.is_boolean() ? i64{value.get<bool>()} : value.get<i64>());
  }
  return values;
}

std::vector<float> floats(const Json& object, const char* key) {
  std::vector<float> values;
  for (const Json& value : list(object, key)) {
    values.push_back(value.is_string() ? parse_field<float>(value.get<std::string>(), key) : value.get<float>());
  }
  return values;
}

// By node.
std::map<i64, std::set<i64>> read_code_sets(const Json& tree) {
  const std::vector<i64> codes = integers(tree, "categories");
  const std::vector<i64> nodes = integers(tree, "categories_nodes");
  const std::vector<i64> sizes = integers(tree, "categories_sizes");
  require_sound(sizes.size() == nodes.size(), "categories_sizes");
  std::map<i64, std::set<i64>> sets;
  auto next = codes.begin();
  for (std::size_t set = 0; set < nodes.size(); ++set) {
    require_sound(sizes[set] >= 0 && sizes[set] <= codes.end() - next, "categories_sizes");
    sets[nodes[set]].insert(next, next + sizes[set]);
    next += sizes[set];
  }
  return sets;
}

// Its lists are numbered as in the file, where leaves are nodes too.
class TreeReader {
 public:
  TreeReader(const Json& tree, const Schema& schema, float weight)
      : schema_(schema),
        weight_(weight),
        lefts_(integers(tree, "left_children")),
        rights_(integers(tree, "right_children")),
        features_(integers(tree, "split_indices")),
        default_left_(integers(tree, "default_left")),
        conditions_(floats(tree, "split_conditions")),
        gains_(floats(tree, "loss_changes")),
        hessians_(floats(tree, "sum_hessian")),
        right_codes_(read_code_sets(tree)),
        seen_(lefts_.size()) {
    for (const std::size_t size : {rights_.size(), features_.size(), default_left_.size(), conditions_.size(),
                                   gains_.size(), hessians_.size()}) {
      require_sound(size == lefts_.size(), "a tree's lists differ in length");
    }
  }

  Tree read() {
    link(0);
    for (std::size_t node = 0; node < sources_.size(); ++node) tree_.nodes.push_back(read_node(sources_[node]));
    fill_node_values(tree_);
    return std::move(tree_);
  }

 private:
  // Gives a node or leaf of the file its number in our tree.
  i32 link(i64 source) {
    require_sound(source >= 0 && source < std::ssize(seen_) && !seen_[source], "links that do not form a tree");
    seen_[source] = true;
    if (lefts_[source] != -1) {
      sources_.push_back(source);
      return static_cast<i32>(sources_.size() - 1);
    }
    tree_.leaves.push_back({.value = conditions_[source] * weight_, .hessian = hessians_[source]});
    return ~static_cast<i32>(tree_.leaves.size() - 1);
  }

  Node read_node(i64 source) {
    require_sound(features_[source] >= 0 && features_[source] < std::ssize(schema_.features), "split_indices");
    Node node;
    node.feature = static_cast<u32>(features_[source]);
    node.gain = gains_[source];
    node.left = link(lefts_[source]);
    node.right = link(rights_[source]);
    const bool missing_left = default_left_[source] != 0;
    if (!right_codes_.contains(source)) {
      node.threshold = threshold_below(conditions_[source]);
      node.missing_left = missing_left;
      return node;
    }
    // Our left side is the one that missing values do not take.
    if (missing_left) std::swap(node.left, node.right);
    node.left_categories = {0};
    const std::set<i64>& right_codes = right_codes_[source];
    const Feature& feature = schema_.features[node.feature];
    for (std::size_t place = 0; place < feature.categories.size(); ++place) {
      const std::string& name = feature.categories[place];
      const i64 code = feature.match == CategoryMatch::kCode && name != kOtherCategory ? parse_field<i64>(name, "code")
                       : name == kOtherCategory                                        ? -1
                                                                                       : static_cast<i64>(place);
      if (right_codes.contains(code) == missing_left) node.add_category(place + 1);
    }
    return node;
  }

  const Schema& schema_;
  float weight_;
  std::vector<i64> lefts_;
  std::vector<i64> rights_;
  std::vector<i64> features_;
  std::vector<i64> default_left_;
  std::vector<float> conditions_;  // a leaf's is its value
  std::vector<float> gains_;
  std::vector<float> hessians_;
  std::map<i64, std::set<i64>> right_codes_;
  std::vector<bool> seen_;
  std::vector<i64> sources_;  // by node of ours
  Tree tree_;
};

// Since version 3.1 a feature has its categories by code: numbers, or the bytes of strings and their offsets.
std::vector<std::string> read_category_names(const Json& encoding, const Feature& feature, bool garbles) {
  std::vector<std::string> names;
  const std::vector<i64> values = integers(encoding, "values");
  if (!encoding.contains("offsets")) {
    for (const i64 value : values) names.push_back(std::to_string(value));
    return names;
  }
  if (garbles && std::ranges::any_of(values, [](i64 byte) { return byte < 0 || byte > INT8_MAX; })) {
    fail(Fault::kData,
         "XGBoost before 3.4 garbles categories outside ASCII when it saves them, as in feature {:?}; retrain with a "
         "later version, or rename them",
         feature.name);
  }
  const std::vector<i64> offsets = integers(encoding, "offsets");
  for (std::size_t end = 1; end < offsets.size(); ++end) {
    require_sound(offsets[end - 1] >= 0 && offsets[end - 1] <= offsets[end] && offsets[end] <= std::ssize(values),
                  "cats");
    names.emplace_back(values.begin() + offsets[end - 1], values.begin() + offsets[end]);
  }
  return names;
}

// For each feature with a categorical split, the codes that its splits name.
std::map<i64, std::set<i64>> find_split_codes(const Json& forest) {
  std::map<i64, std::set<i64>> found;
  for (const Json& tree : list(forest, "trees")) {
    const std::vector<i64> features = integers(tree, "split_indices");
    for (const auto& [node, codes] : read_code_sets(tree)) {
      require_sound(node >= 0 && node < std::ssize(features) && (codes.empty() || *codes.begin() >= 0), "categories");
      found[features[node]].insert(codes.begin(), codes.end());
    }
  }
  return found;
}

// Every other code goes left, wherever missing values go.
void adopt_codes(const std::set<i64>& codes, bool may_have_had_names, Feature& feature) {
  for (const i64 code : codes) feature.categories.push_back(std::to_string(code));
  feature.categories.emplace_back(kOtherCategory);
  feature.match = CategoryMatch::kCode;
  if (!may_have_had_names) return;
  warn(Fault::kData,
       "XGBoost before 3.1 does not save the names of categories, so the column {:?} must hold their codes, as pandas' "
       "cat.codes gives them",
       feature.name);
}

void read_features(const Json& document, const Json& forest, std::size_t feature_count, Schema& schema) {
  const Json& learner = document["learner"];
  const std::vector<i64> version = integers(document, "version");
  // Those count the offsets of names in letters, and then drop the bytes past the last one.
  const bool garbles = version < std::vector<i64>{3, 4};
  const Json::array_t& names = list(learner, "feature_names");
  const Json::array_t& types = list(learner, "feature_types");
  const Json::array_t& encodings = list(forest.contains("cats") ? forest["cats"] : forest, "enc");
  for (const Json::array_t* items : {&names, &types, &encodings}) {
    require_sound(items->empty() || items->size() == feature_count, "num_feature");
  }
  const std::map<i64, std::set<i64>> split_codes = find_split_codes(forest);
  for (u32 place = 0; place < feature_count; ++place) {
    const bool split = split_codes.contains(place);
    add_feature(schema, names.empty() ? fmt::format("f{}", place) : names[place].get<std::string>(),
                split || (!types.empty() && types[place] == "c"));
    Feature& feature = schema.features.back();
    std::vector<std::string> categories;
    if (feature.categorical() && !encodings.empty()) {
      categories = read_category_names(encodings[place], feature, garbles);
    }
    set_categories(feature, categories);
    if (!split || !categories.empty()) continue;
    adopt_codes(split_codes.at(place), !names.empty() && version < std::vector<i64>{3, 1}, feature);
  }
}

void read_objective(const Json& learner, Model& model) {
  const std::string name = member(member(learner, "objective"), "name").get<std::string>();
  const auto* found = std::ranges::find(kObjectives, name, &Objective::name);
  const bool survival = name == "survival:cox" || name == "survival:aft";
  set_objective(model, survival ? "custom" : found == kObjectives.end() ? std::string_view(name) : found->ours);
  if (survival) model.transform = Transform::kExp;
  model.parameters.push_back({"xgboost_objective", name});
}

// They are stored as predictions, except in multiclass: one for all classes, or a list in brackets.
std::vector<float> read_base_scores(const Json& parameters, const Model& model) {
  std::vector<float> scores;
  for (const std::string_view text : split_at(member(parameters, "base_score").get_ref<const std::string&>(), "[], ")) {
    double score = parse_field<float>(text, "base_score");
    if (model.transform == Transform::kSigmoid) score /= 1 - score;
    if (model.transform == Transform::kSigmoid || model.transform == Transform::kExp) {
      require_sound(score > 0 && std::isfinite(score), "base_score");
      score = portable_log(score);
    }
    scores.push_back(static_cast<float>(score));
  }
  if (scores.size() == 1) scores.resize(model.output_count, float{scores[0]});
  require_sound(scores.size() == model.output_count, "base_score");
  return scores;
}

// XGBoost's sums start from the base score, and are rounded from there on, so it joins the first round.
void fold_base_scores(const std::vector<float>& scores, Model& model) {
  model.base_scores.resize(scores.size());
  for (std::size_t tree = 0; tree < scores.size(); ++tree) {
    for (Leaf& leaf : model.trees[tree].leaves) leaf.value += scores[tree];
    for (Node& node : model.trees[tree].nodes) node.value += scores[tree];
  }
}

// A round may hold several trees of one class in a row; ours take turns.
void read_trees(const Json& booster, const Json& forest, Model& model) {
  // DART's moved in version 3.3. Trees past their end were added without dropping.
  std::vector<float> weights = floats(forest.contains("weight_drop") ? forest : booster, "weight_drop");
  const Json::array_t& trees = list(forest, "trees");
  const std::vector<i64> classes = integers(forest, "tree_info");
  require_sound(classes.size() == trees.size() && weights.size() <= trees.size(), "tree_info");
  weights.resize(trees.size(), 1);
  model.trees.resize(trees.size());
  std::vector<std::size_t> counts(model.output_count);
  for (std::size_t tree = 0; tree < trees.size(); ++tree) {
    require_sound(classes[tree] >= 0 && classes[tree] < std::ssize(counts), "tree_info");
    const std::size_t place = counts[classes[tree]]++ * counts.size() + classes[tree];
    require_sound(place < trees.size(), "tree_info");
    model.trees[place] = TreeReader(trees[tree], model.schema, weights[tree]).read();
  }
}

const Json& find_forest(const Json& learner) {
  const Json& booster = member(learner, "gradient_booster");
  if (member(booster, "name") == "gblinear") fail(Fault::kData, "it is a linear model; only trees can be imported");
  const Json& forest = member(booster.contains("gbtree") ? booster["gbtree"] : booster, "model");
  const auto has_vectors = [](const Json& tree) {
    return parameter(member(tree, "tree_param"), "size_leaf_vector", 1) > 1;
  };
  if (parameter(member(learner, "learner_model_param"), "num_target", 1) > 1 ||
      std::ranges::any_of(list(forest, "trees"), has_vectors)) {
    fail(Fault::kData, "it has several targets, or leaves that hold vectors; neither is supported");
  }
  return forest;
}

// Booster.predict uses every tree, and the scikit-learn classes stop at the best round. The file tells which saved it.
void keep_rounds_that_predict(const Json& learner, const Json& forest, Model& model) {
  const Json& attributes = learner.contains("attributes") ? learner["attributes"] : forest;
  if (!attributes.contains("best_iteration")) return;
  const u64 rounds = u64{parameter(attributes, "best_iteration", 0U)} + 1;
  const u64 parallel = max(parameter(member(forest, "gbtree_model_param"), "num_parallel_tree", 1U), 1U);
  if (rounds >= model.round_count() / parallel) return;
  if (attributes.contains("scikit_learn")) {
    model.trees.resize(rounds * parallel * model.output_count);
    info("it was stopped early, so only its best {} rounds are imported, as its own predict uses them", rounds);
    return;
  }
  warn(Fault::kData,
       "it was stopped early, and all its trees are imported, as Booster.predict uses them; for the best round, save "
       "booster[:best_iteration + 1]");
}

// Up to version 1.7, the scikit-learn classes saved their own arguments.
void read_missing_value(const Json& learner, Schema& schema) {
  if (!learner.contains("attributes") || !learner["attributes"].contains("scikit_learn")) return;
  const Json arguments = Json::parse(quote_bare_words(learner["attributes"]["scikit_learn"].get<std::string>()));
  if (!arguments.contains("missing") || !arguments["missing"].is_number()) return;
  schema.missing = {fmt::format("{}", arguments["missing"].get<float>())};
}

Model read_document(const Json& document, std::size_t file_bytes) {
  if (!document.contains("learner")) fail(Fault::kData, "it is not what XGBoost's save_model writes");
  const Json& learner = document["learner"];
  const Json& parameters = member(learner, "learner_model_param");
  const Json& forest = find_forest(learner);
  Model model;
  model.imported_from = "xgboost";
  model.output_count = max(parameter(parameters, "num_class", 0U), 1U);
  require_sound(model.output_count <= list(forest, "trees").size(), "it has too few trees");
  const auto feature_count = parameter<std::size_t>(parameters, "num_feature", 0);
  require_sound(feature_count <= max(file_bytes, kMostUnnamed), "num_feature");
  read_objective(learner, model);
  read_features(document, forest, feature_count, model.schema);
  read_missing_value(learner, model.schema);
  read_trees(learner["gradient_booster"], forest, model);
  fold_base_scores(read_base_scores(parameters, model), model);
  keep_rounds_that_predict(learner, forest, model);
  return model;
}

// UBJSON nests by recursion, and can claim any number of items that take no bytes. This goes through it first.
class BinaryBounds final : public nlohmann::json_sax<Json> {
 public:
  explicit BinaryBounds(std::size_t file_bytes) : values_left_(file_bytes) {}

  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(i64 /*value*/) override { return count(); }
  bool number_unsigned(u64 /*value*/) override { return count(); }
  bool number_float(float /*value*/, const std::string& /*text*/) override { return count(); }
  bool string(std::string& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool key(std::string& /*name*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return ++depth_ < kDeepest && count(); }
  bool start_array(std::size_t size) override { return start_object(size); }
  bool end_object() override { return depth_-- > 0; }
  bool end_array() override { return end_object(); }
  bool parse_error(std::size_t /*place*/, const std::string& /*token*/, const Json::exception& /*error*/) override {
    return false;
  }

 private:
  static constexpr int kDeepest = 32;

  bool count() { return values_left_-- > 0; }

  std::size_t values_left_;
  int depth_ = 0;
};

}  // namespace

Model read_model(std::string_view bytes, bool binary) {
  if (!binary) return read_document(Json::parse(quote_bare_words(bytes)), bytes.size());
  BinaryBounds bounds(bytes.size());
  require_sound(Json::sax_parse(bytes, &bounds, Json::input_format_t::ubjson), "it is not whole UBJSON");
  return read_document(Json::from_ubjson(bytes), bytes.size());
}

}  // namespace trainer::xgboost
