// CatBoost asks whether a value, as a float32, is above a border, or whether a category has a given hash. Its leaves
// hold a value for each class, so one of its trees becomes one of ours for each.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "engine/base/words.h"
#include "engine/model/formats/import_support.h"

namespace trainer::catboost {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMostSymmetricDepth = 24;

// CatBoost's losses, and the objective that transforms raw scores as they do.
constexpr auto kLosses = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"RMSE Lq Expectile LogCosh", "regression"},
     {"MAE", "regression_l1"},
     {"Quantile", "quantile"},
     {"MAPE", "mape"},
     {"Huber", "huber"},
     {"Poisson", "poisson"},
     {"Tweedie", "tweedie"},
     {"Logloss Focal", "binary"},
     {"CrossEntropy", "cross_entropy"},
     {"MultiClass", "multiclass"},
     {"MultiClassOneVsAll", "multiclassova"},
     {"YetiRank YetiRankPairwise PairLogit PairLogitPairwise QueryRMSE QuerySoftMax QueryCrossEntropy LambdaMart "
      "StochasticRank StochasticFilter GroupQuantile",
      "lambdarank"},
     {"LogLinQuantile Cox", "custom"}});

const Json::array_t& items_at(const Json& object, const char* key) {
  static const Json::array_t kNoItems;
  return object.contains(key) && !object[key].is_null() ? object[key].get_ref<const Json::array_t&>() : kNoItems;
}

// Hashes are written with a sign in some places and without in others.
u32 hash_in(const Json& value) {
  require_sound(value.is_number_integer(), "a category's hash");
  return static_cast<u32>(value.get<i64>());
}

std::size_t place_in(const Json& object, const char* key) {
  require_sound(object.at(key).is_number_unsigned(), key);
  return object[key].get<std::size_t>();
}

// A split as we state it. Rows for which CatBoost's question is true go right, unless `yes_left` is set.
struct Question {
  Node node;
  bool yes_left = false;
};

class Features {
 public:
  Features(const Json& info, Schema& schema) {
    for (const Json& entry : items_at(info, "cat_features_hash")) {
      names_[hash_in(entry.at("hash"))] = entry.at("value").get<std::string>();
    }
    std::map<std::size_t, std::pair<const Json*, bool>> by_place;
    for (const bool categorical : {false, true}) {
      for (const Json& entry : items_at(info, categorical ? "categorical_features" : "float_features")) {
        require_sound(by_place.try_emplace(place_in(entry, "flat_feature_index"), &entry, categorical).second,
                      "flat_feature_index");
      }
    }
    for (const auto& [place, found] : by_place) add(*found.first, place, found.second, schema);
  }

  [[nodiscard]] Question question(const Json& split) const {
    const auto& type = split.at("split_type").get_ref<const std::string&>();
    if (type == "FloatFeature") return border_question(split);
    if (type == "OneHotFeature") return category_question(split);
    fail(Fault::kData, "it has a split of the kind {:?}; only numeric and one-hot features can be imported", type);
  }

 private:
  struct Numeric {
    u32 feature = 0;
    bool missing_above = false;
  };
  struct OneHot {
    u32 feature = 0;
    std::map<u32, u32> categories;  // by hash; 0 for the empty text
    u32 category_count = 0;
  };

  void add(const Json& entry, std::size_t place, bool categorical, Schema& schema) {
    const auto number = static_cast<u32>(schema.features.size());
    const std::string name = entry.value("feature_id", "");
    add_feature(schema, name.empty() || name == std::to_string(place) ? fmt::format("f{}", place) : name, categorical);
    if (!categorical) {
      numeric_[place_in(entry, "feature_index")] = {number, entry.value("nan_value_treatment", "") == "AsTrue"};
      return;
    }
    OneHot one_hot{.feature = number, .categories = {}};
    std::vector<std::string> names;
    for (const Json& value : items_at(entry, "values")) {
      const auto known = names_.find(hash_in(value));
      if (known == names_.end()) {
        fail(Fault::kData,
             "it has only the hashes of the categories of {:?}; save it with format=\"json\" and pool= its training "
             "Pool, which adds their names",
             schema.features.back().name);
      }
      if (!known->second.empty()) names.push_back(known->second);
      one_hot.categories[known->first] = known->second.empty() ? 0 : static_cast<u32>(names.size());
    }
    set_categories(schema.features.back(), names);
    // Most categories are in no split, and are no more missing than they are any of these.
    if (!one_hot.categories.empty()) schema.features.back().categories.emplace_back(kOtherCategory);
    one_hot.category_count = static_cast<u32>(schema.features.back().categories.size());
    one_hot_[place_in(entry, "feature_index")] = std::move(one_hot);
  }

  [[nodiscard]] Question border_question(const Json& split) const {
    const auto found = numeric_.find(place_in(split, "float_feature_index"));
    const double border = split.at("border").get<double>();
    require_sound(found != numeric_.end() && std::abs(border) < 0x1.ffffffp127, "a split's feature or border");
    Question question;
    question.node.feature = found->second.feature;
    question.node.threshold =
        threshold_below(std::nextafter(static_cast<float>(border), std::numeric_limits<float>::infinity()));
    question.node.missing_left = !found->second.missing_above;
    return question;
  }

  // Missing cells always go right.
  [[nodiscard]] Question category_question(const Json& split) const {
    const auto found = one_hot_.find(place_in(split, "cat_feature_index"));
    const u32 hash = hash_in(split.at("value"));
    require_sound(found != one_hot_.end() && found->second.categories.contains(hash), "a split's feature or category");
    const u32 category = found->second.categories.at(hash);
    Question question{.node = {}, .yes_left = category != 0};
    question.node.feature = found->second.feature;
    if (category != 0) question.node.add_category(category);
    for (u32 filled = 1; category == 0 && filled <= found->second.category_count; ++filled) {
      question.node.add_category(filled);
    }
    return question;
  }

  std::map<u32, std::string> names_;  // by hash
  std::map<std::size_t, Numeric> numeric_;
  std::map<std::size_t, OneHot> one_hot_;
};

// One of CatBoost's trees.
struct Shape {
  std::vector<Node> nodes;
  std::vector<double> values;   // [leaf][class]
  std::vector<double> weights;  // [leaf]

  void add_node(Question question, i32 no, i32 yes) {
    question.node.left = question.yes_left ? yes : no;
    question.node.right = question.yes_left ? no : yes;
    nodes.push_back(std::move(question.node));
  }
};

// Bit i of a leaf's number is the answer to split i. The last split is the root, as in CatBoost's explanations.
Shape read_symmetric(const Json& tree, const Features& features) {
  Shape shape;
  const Json::array_t& splits = items_at(tree, "splits");
  for (const Json& value : items_at(tree, "leaf_values")) shape.values.push_back(value.get<double>());
  for (const Json& weight : items_at(tree, "leaf_weights")) shape.weights.push_back(weight.get<double>());
  require_sound(splits.size() <= kMostSymmetricDepth && shape.values.size() >> splits.size() > 0, "leaf_values");
  const i32 node_count = (1 << splits.size()) - 1;
  if (shape.weights.empty()) shape.weights.resize(node_count + 1);
  const auto link = [&](i32 place) { return place < node_count ? place : ~(place - node_count); };
  for (std::size_t level = 0; level < splits.size(); ++level) {
    const Question question = features.question(splits[splits.size() - 1 - level]);
    for (i32 node = (1 << level) - 1; node < (2 << level) - 1; ++node) {
      shape.add_node(question, link(2 * node + 1), link(2 * node + 2));
    }
  }
  return shape;
}

// The trees of the policies Depthwise and Lossguide.
Shape read_nested(const Json& root, const Features& features) {
  Shape shape;
  std::vector<const Json*> sources;
  const auto link = [&](const Json& source) {
    if (source.contains("split")) {
      sources.push_back(&source);
      return static_cast<i32>(sources.size() - 1);
    }
    const Json& value = source.at("value");
    if (!value.is_array()) shape.values.push_back(value.get<double>());
    for (std::size_t place = 0; value.is_array() && place < value.size(); ++place) {
      shape.values.push_back(value[place].get<double>());
    }
    shape.weights.push_back(source.value("weight", 0.0));
    return ~static_cast<i32>(shape.weights.size() - 1);
  };
  link(root);
  while (shape.nodes.size() < sources.size()) {
    const Json& source = *sources[shape.nodes.size()];
    const i32 no = link(source.at("left"));
    const i32 yes = link(source.at("right"));
    shape.add_node(features.question(source["split"]), no, yes);
  }
  return shape;
}

void add_round(const Shape& shape, double scale, Model& model) {
  const std::size_t leaf_count = shape.nodes.size() + 1;
  require_sound(shape.weights.size() == leaf_count && shape.values.size() == leaf_count * model.output_count,
                "a tree's lists differ in length");
  for (u32 output = 0; output < model.output_count; ++output) {
    Tree& tree = model.trees.emplace_back();
    tree.nodes = shape.nodes;
    for (std::size_t leaf = 0; leaf < leaf_count; ++leaf) {
      tree.leaves.push_back(
          {.value = scale * shape.values[leaf * model.output_count + output], .hessian = shape.weights[leaf]});
    }
    fill_node_values(tree);
  }
}

void read_loss(const Json& info, Model& model) {
  // A sum of models may have none.
  const bool named = info.contains("params") && info["params"].contains("loss_function");
  const std::string loss = named ? info["params"]["loss_function"].at("type").get<std::string>() : "";
  const auto* found = std::ranges::find_if(kLosses, [&](const auto& entry) { return has_word(entry.first, loss); });
  if (found == std::end(kLosses)) fail(Fault::kData, "its loss {:?} is not supported", loss);
  set_objective(model, found->second);
  model.parameters.push_back({"catboost_loss", loss});
}

// Classes that training never saw have no score.
void read_classes(const Json& info, Schema& schema) {
  if (schema.classes.empty() || !info.contains("class_params")) return;
  const Json::array_t& all = items_at(info["class_params"], "class_names");
  std::vector<std::string> names;
  for (const Json& label : items_at(info["class_params"], "class_to_label")) {
    const double place = label.get<double>();
    require_sound(all.empty() || (place >= 0 && place < static_cast<double>(all.size())), "class_to_label");
    const Json& name = all.empty() ? label : all[static_cast<std::size_t>(place)];
    require_sound(name.is_primitive(), "class_names");
    names.push_back(name.is_string() ? name.get<std::string>() : name.dump());
  }
  if (names.size() == schema.classes.size()) set_classes(schema, names, Fault::kData);
}

}  // namespace

Model read_model(std::string_view text) {
  const Json document = Json::parse(text);
  const Json& info = document.at("features_info");
  if (!items_at(info, "ctrs").empty()) {
    fail(Fault::kData,
         "it splits on counters of its categories, and only numeric and one-hot features can be imported; retrain it "
         "with one_hot_max_size at least the number of categories");
  }
  Model model;
  model.imported_from = "catboost";
  const Json& scale_and_bias = document.at("scale_and_bias");
  for (const Json& bias : scale_and_bias.at(1)) model.base_scores.push_back(bias.get<double>());
  require_sound(!model.base_scores.empty(), "scale_and_bias");
  model.output_count = static_cast<u32>(model.base_scores.size());
  read_loss(document.at("model_info"), model);
  read_classes(document["model_info"], model.schema);
  const Features features(info, model.schema);
  const double scale = scale_and_bias.at(0).get<double>();
  for (const Json& tree : items_at(document, "oblivious_trees"))
    add_round(read_symmetric(tree, features), scale, model);
  for (const Json& tree : items_at(document, "trees")) add_round(read_nested(tree, features), scale, model);
  require_sound(!model.trees.empty(), "it has no trees");
  return model;
}

}  // namespace trainer::catboost
