// The graph has one input for each feature, so that columns bind by name there too.
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "engine/base/log.h"
#include "engine/model/formats/export.h"
#include "engine/model/formats/export_support.h"
#include "engine/model/formats/onnx_trees.h"

namespace trainer {
namespace {

using onnx::Type;

constexpr onnx::Graph::Versions kDoubleVersions{.file = 10, .operators = 21, .ml_operators = 5};
constexpr onnx::Graph::Versions kFloatVersions{.file = 7, .operators = 13, .ml_operators = 2};

// Inputs share their names with the outputs and with the graph's own values.
std::string onnx_name(const Model& model, std::string name) {
  const bool reserved =
      (!model.quantiles.empty() && name == "quantiles") || (model.decision.threshold && name == "decision") ||
      (model.decision.interval && (name == "lower" || name == "upper")) || name == "prediction" ||
      name == "probabilities" || name == "raw" || name == "init_score" ||
      (model.schema.init_score_is_exposure && name == "exposure") || name.starts_with(onnx::Graph::kPrefix);
  return reserved ? "feature_" + name : name;
}

class GraphBuilder {
 public:
  GraphBuilder(const Model& model, OnnxOperators operators)
      : model_(model), real_(operators == OnnxOperators::kDouble ? Type::kDouble : Type::kFloat) {}

  std::string build() {
    add_feature_inputs();
    const std::string raw = raw_scores();
    const std::string predictions = calibrated(raw);
    const std::size_t class_count = model_.output_count;
    if (!model_.quantiles.empty()) {
      const std::vector<std::string> sorted = in_ascending_order(raw);
      const std::string& central = sorted[central_quantile(model_.quantiles)];
      graph_.add_output("prediction", central, real_, 1);
      graph_.add_output("quantiles", graph_.apply("Concat", sorted, {"axis", 1}), real_, class_count);
      add_decision_outputs(central, sorted.front(), sorted.back());
    } else if (!model_.schema.more_labels.empty()) {
      graph_.add_output("prediction", predictions, real_, class_count);
    } else if (class_count == 1) {
      graph_.add_output("prediction", predictions, real_, 1);
      add_decision_outputs(predictions, predictions, predictions);
    } else {
      const std::string best = graph_.apply("ArgMax", {model_.decision.calibrates() ? predictions : raw}, {"axis", 1});
      const std::string classes = graph_.constant(onnx::text_tensor(model_.schema.classes));
      graph_.add_output("prediction", graph_.apply("Gather", {classes, best}), Type::kString, 1);
      graph_.add_output("probabilities", predictions, real_, class_count);
    }
    graph_.add_output("raw", raw, real_, class_count);
    graph_.add_metadata("objective", model_.objective);
    for (std::size_t number = 0; number < model_.schema.classes.size(); ++number) {
      graph_.add_metadata(fmt::format("class_{}", number), model_.schema.classes[number]);
    }
    return graph_.encode(real_ == Type::kDouble ? kDoubleVersions : kFloatVersions);
  }

 private:
  std::string numbers(std::span<const double> values) { return graph_.constant(onnx::real_tensor(values, real_)); }
  std::string number(double value) { return numbers({&value, 1}); }

  // Each row's values times the weights, added up: one column.
  std::string weighted_sum(const std::string& rows, std::span<const double> weights) {
    return graph_.apply("Flatten", {graph_.apply("MatMul", {rows, numbers(weights)})}, {"axis", 1});
  }

  std::string one_of(const std::string& outputs, std::size_t output) {
    std::vector<double> weights(model_.base_scores.size());
    weights[output] = 1;
    return weighted_sum(outputs, weights);
  }

  // One column for each output, by an insertion sort.
  std::vector<std::string> in_ascending_order(const std::string& outputs) {
    std::vector<std::string> sorted;
    while (sorted.size() < model_.base_scores.size()) {
      std::string next = one_of(outputs, sorted.size());
      for (std::string& column : sorted) {
        const std::vector<std::string> pair = {column, next};
        column = graph_.apply("Min", pair);
        next = graph_.apply("Max", pair);
      }
      sorted.push_back(next);
    }
    return sorted;
  }

  // The first knot's height, and of each piece's rise the share that lies below the value.
  std::string along(const Polyline& line, const std::string& column) {
    const double least_run = real_ == Type::kDouble ? 0 : std::numeric_limits<float>::min();
    std::vector<double> runs(line.xs.size(), 1);
    std::vector<double> rises(line.xs.size());
    for (std::size_t piece = 0; piece + 1 < line.xs.size(); ++piece) {
      runs[piece] = std::max(line.xs[piece + 1] - line.xs[piece], least_run);
      rises[piece] = line.ys[piece + 1] - line.ys[piece];
    }
    std::string shares = graph_.apply("Div", {graph_.apply("Sub", {column, numbers(line.xs)}), numbers(runs)});
    shares = graph_.apply("Min", {graph_.apply("Max", {shares, number(0)}), number(1)});
    return graph_.apply("Add", {weighted_sum(shares, rises), number(line.ys.front())});
  }

  std::string calibrated(std::string raw) {
    const Decision& decision = model_.decision;
    if (!decision.slopes.empty()) {
      raw = graph_.apply("Add", {graph_.apply("Mul", {raw, numbers(decision.slopes)}), numbers(decision.intercepts)});
    }
    std::string outputs = transformed(raw);
    if (decision.curves.empty()) return outputs;
    std::vector<std::string> columns;
    for (const Polyline& curve : decision.curves) columns.push_back(along(curve, one_of(outputs, columns.size())));
    if (columns.size() == 1) return columns.front();
    outputs = graph_.apply("Concat", columns, {"axis", 1});
    return graph_.apply("Div", {outputs, weighted_sum(outputs, std::vector<double>(columns.size(), 1))});
  }

  // `first` and `last` are as Interval describes them.
  void add_decision_outputs(const std::string& prediction, const std::string& first, const std::string& last) {
    if (const std::optional<double>& threshold = model_.decision.threshold) {
      const std::vector<std::string> digits = {"0", "1"};
      const std::string classes =
          graph_.constant(onnx::text_tensor(model_.schema.classes.size() == 2 ? model_.schema.classes : digits));
      const std::string positive = graph_.apply("GreaterOrEqual", {prediction, number(*threshold)});
      const std::string place = graph_.apply("Cast", {positive}, {"to", static_cast<i64>(Type::kInt64)});
      graph_.add_output("decision", graph_.apply("Gather", {classes, place}), Type::kString, 1);
    }
    if (const std::optional<Interval>& interval = model_.decision.interval) {
      const std::string margin = along(interval->margin, prediction);
      const std::string lower = graph_.apply("Max", {graph_.apply("Sub", {first, margin}), number(interval->floor)});
      graph_.add_output("lower", graph_.apply("Min", {prediction, lower}), real_, 1);
      graph_.add_output("upper", graph_.apply("Max", {prediction, graph_.apply("Add", {last, margin})}), real_, 1);
    }
  }

  void add_feature_inputs() {
    const std::vector<std::string> names =
        export_names(model_.schema, [&](std::string name) { return onnx_name(model_, std::move(name)); });
    for (std::size_t place = 0; place < names.size(); ++place) {
      const Feature& feature = model_.schema.features[place];
      graph_.add_input(names[place], feature.categorical() ? Type::kString : real_);
      columns_.push_back(feature.categorical() ? category_numbers(feature, names[place]) : names[place]);
    }
  }

  std::string category_numbers(const Feature& feature, const std::string& input) {
    std::vector<std::string> keys = {""};
    keys.insert(keys.end(), feature.categories.begin(), feature.categories.end());
    std::vector<i64> codes(keys.size());
    std::iota(codes.begin(), codes.end(), 0);
    const std::vector<onnx::Attribute> mapping = {
        {"keys_strings", keys}, {"values_int64s", codes}, {"default_int64", i64{feature.other_bin()}}};
    return graph_.apply("Cast", {graph_.apply("ml.LabelEncoder", {input}, mapping)}, {"to", static_cast<i64>(real_)});
  }

  // Points the nodes that take zero for missing at a copy of their column with NaN in its place.
  void add_columns_without_zeros(std::vector<Tree>& trees) {
    std::map<u32, u32> copies;
    for (Tree& tree : trees) {
      for (Node& node : tree.nodes) {
        if (!node.zero_is_missing || node.categorical()) continue;
        const auto [copy, is_new] = copies.try_emplace(node.feature, columns_.size());
        if (is_new) {
          const std::string column = columns_[node.feature];
          const std::string zero = graph_.apply("LessOrEqual", {graph_.apply("Abs", {column}), number(kLightGbmZero)});
          columns_.push_back(graph_.apply("Where", {zero, number(std::numeric_limits<double>::quiet_NaN()), column}));
        }
        node.feature = copy->second;
      }
    }
  }

  std::string raw_scores() {
    std::vector<Tree> trees = trees_or_stumps(model_);
    add_columns_without_zeros(trees);
    const std::string rows = graph_.apply("Concat", columns_, {"axis", 1});
    std::string raw = real_ == Type::kDouble
                          ? graph_.apply("ml.TreeEnsemble", {rows}, onnx::tree_ensemble(trees, model_.output_count))
                          : graph_.apply("ml.TreeEnsembleRegressor", {rows},
                                         onnx::tree_ensemble_regressor(trees, model_.output_count));
    if (model_.average) raw = graph_.apply("Div", {raw, number(model_.divisor())});
    raw = graph_.apply("Add", {raw, graph_.constant(onnx::real_tensor(model_.base_scores, real_))});
    if (model_.schema.init_score.empty()) return raw;
    if (model_.schema.init_score_is_exposure) {
      graph_.add_input("exposure", real_);
      return graph_.apply("Add", {raw, graph_.apply("Log", {"exposure"})});
    }
    graph_.add_input("init_score", real_);
    return graph_.apply("Add", {raw, "init_score"});
  }

  std::string transformed(const std::string& raw) {
    switch (model_.transform) {
      case Transform::kSigmoid:
        return graph_.apply("Sigmoid", {graph_.apply("Mul", {raw, number(model_.sigmoid_slope)})});
      case Transform::kSoftmax:
        return graph_.apply("Softmax", {raw}, {"axis", 1});
      case Transform::kExp:
        return graph_.apply("Exp", {raw});
      case Transform::kSoftplus:  // onnxruntime's own Softplus takes no doubles
        return graph_.apply("Log", {graph_.apply("Add", {graph_.apply("Exp", {raw}), number(1)})});
      case Transform::kSignedSquare:
        return graph_.apply("Mul", {raw, graph_.apply("Abs", {raw})});
      default:
        return raw;
    }
  }

  const Model& model_;
  Type real_;
  onnx::Graph graph_;
  std::vector<std::string> columns_;  // of the tree operator's input
};

// Whether float32 loses the threshold: past its range, or merged with the next bin edge on either side.
bool lost_in_float(const Feature& feature, double threshold) {
  const auto rounded = static_cast<float>(threshold);
  if (std::isnormal(threshold) && !std::isnormal(rounded)) return true;
  const auto [first, last] =
      std::ranges::equal_range(feature.edges, rounded, {}, [](double edge) { return static_cast<float>(edge); });
  return rounded != 0 && last - first > 1;
}

}  // namespace

std::string export_onnx(const Model& model, OnnxOperators operators) {
  warn_of_date_parts(model.schema, "ONNX");
  info("{}", operators == OnnxOperators::kFloat
                 ? "onnxruntime before 1.24 can take minutes to load the splits on many categories"
                 : "this graph needs onnxruntime 1.23 or later; for an older one, add --float");
  if (operators == OnnxOperators::kFloat) {
    info("the float operators round to float32: a value within that rounding of a threshold may take the other side");
    warn_of_lost_splits(model, "float32 has too few digits or too small a range", [&](const Node& node) {
      return lost_in_float(model.schema.features[node.feature], node.threshold);
    });
  }
  return GraphBuilder(model, operators).build();
}

}  // namespace trainer
