// A model as one C file. Its trees are tables that a loop walks: nested branches would take hours to compile.
#include <algorithm>
#include <tuple>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/model/formats/c/file.h"
#include "engine/model/formats/export.h"
#include "engine/model/formats/export_support.h"
#include "engine/model/signature.h"

namespace trainer {
namespace {

constexpr std::string_view kCOpening =
    R"(/* A model of gradient-boosted trees, written by `trainer export`. It is C99, and needs only libm.
 *
 * $_predict takes a cell for each of $_columns, as a CSV file would spell it in UTF-8, or NULL for a missing
 * one. It fills `out` with a number for each of $_outputs and returns 0, or it returns 1 + the index of a cell that
 * it cannot read. It keeps no state, so any number of threads may call it. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __FAST_MATH__
#error "missing values are NaN, which -ffast-math breaks"
#endif

#ifdef __cplusplus
extern "C" {
#endif
extern const char *const $_columns[], *const $_outputs[], *const $_classes[];
extern const int $_column_count, $_output_count, $_class_count;
int $_predict(const char *const *cells, double *out);
#ifdef __cplusplus
}
#endif

typedef struct {
  double threshold;
  int32_t feature, first_word, words; /* a categorical split has words, whose bits are the categories that go left */
  char missing_left, zero_is_missing;
} $_split;

)";

void add_c_list(CFile& file, std::string_view list, std::string_view count, const std::vector<std::string>& names) {
  std::string items;
  for (const std::string& name : names) items += "  " + c_string(name) + ",\n";
  file.declare(fmt::format("const int $_{}_count = {};\nconst char *const $_{}[] = {{\n{}  NULL}};\n", count,
                           names.size(), list, items));
}

// Trees repeat their splits, so each distinct one is listed once.
void add_c_trees(const Model& model, CFile& file) {
  std::map<std::tuple<u32, double, bool, bool, std::vector<u32>>, i64> split_numbers;
  std::vector<std::string> splits;
  std::vector<u32> categories;
  std::vector<i64> nodes;
  std::vector<i64> roots;
  std::vector<double> leaves;
  for (const Tree& tree : trees_or_stumps(model)) {
    const auto place = [first_node = std::ssize(nodes) / 3, first_leaf = std::ssize(leaves)](i32 child) {
      return child >= 0 ? child + first_node : child - first_leaf;
    };
    roots.push_back(place(tree.root()));
    for (const Node& node : tree.nodes) {
      const auto [split, is_new] = split_numbers.try_emplace(
          {node.feature, node.threshold, node.missing_left, node.zero_is_missing, node.left_categories}, splits.size());
      if (is_new) {
        splits.push_back(fmt::format("{{{}, {}, {}, {}, {:d}, {:d}}}", c_number(node.threshold), node.feature,
                                     categories.size(), node.left_categories.size(), node.missing_left,
                                     node.zero_is_missing));
        categories.insert(categories.end(), node.left_categories.begin(), node.left_categories.end());
      }
      nodes.insert(nodes.end(), {split->second, place(node.left), place(node.right)});
    }
    for (const Leaf& leaf : tree.leaves) leaves.push_back(leaf.value);
  }
  file.table("$_split", "splits", splits, "{0, 0, 0, 0, 0, 0}");
  file.wholes("uint32_t", "categories", categories);
  file.wholes("int32_t", "nodes", nodes);
  file.wholes("int32_t", "roots", roots);
  file.numbers("leaves", leaves);
  file.numbers("base_scores", model.base_scores);
  file.need("trees");
  const std::size_t output_count = model.base_scores.size();
  file.line("for (int k = 0; k < {}; ++k) {{", output_count);
  file.line("  double sum = 0;");
  file.line("  for (size_t tree = (size_t)k; tree < {}; tree += {}) {{", roots.size(), output_count);
  file.line("    sum = {}(sum + $_leaves[$_find_leaf($_roots[tree], features)]);",
            model.sums_in_floats() ? "(float)" : "");
  file.line("  }}");
  file.line("  out[k] = $_base_scores[k] + sum / {} + offset;", c_number(model.divisor()));
  file.line("}}");
}

std::string c_polyline(const Polyline& line, std::string_view x, CFile& file) {
  file.need("polyline");
  const std::string xs = file.numbers("knots", line.xs);
  return fmt::format("$_polyline({}, {}, {}, {})", x, xs, file.numbers("heights", line.ys), line.xs.size());
}

void add_c_transform(const Model& model, CFile& file) {
  const std::string each = fmt::format("for (int k = 0; k < {}; ++k)", model.base_scores.size());
  switch (model.transform) {
    case Transform::kIdentity:
      return;
    case Transform::kSigmoid:
      return file.line("{} out[k] = 1 / (1 + exp({} * out[k]));", each, c_number(-model.sigmoid_slope));
    case Transform::kExp:
      return file.line("{} out[k] = exp(out[k]);", each);
    case Transform::kSoftplus:
      return file.line("{} out[k] = fmax(out[k], 0) + log1p(exp(-fabs(out[k])));", each);
    case Transform::kSignedSquare:
      return file.line("{} out[k] *= fabs(out[k]);", each);
    case Transform::kAscending:
      file.need("sort");
      return file.line("$_sort(out, {});", model.base_scores.size());
    case Transform::kSoftmax:
      file.line("double highest = out[0], total = 0;");
      file.line("{} highest = fmax(highest, out[k]);", each);
      file.line("{} total += out[k] = exp(out[k] - highest);", each);
      return file.line("{} out[k] /= total;", each);
  }
}

// As finish_results.
void add_c_results(const Model& model, CFile& file) {
  const Decision& decision = model.decision;
  const std::size_t output_count = model.base_scores.size();
  for (std::size_t k = 0; k < decision.slopes.size(); ++k) {
    file.line("out[{0}] = {1} * out[{0}] + {2};", k, c_number(decision.slopes[k]), c_number(decision.intercepts[k]));
  }
  add_c_transform(model, file);
  for (std::size_t k = 0; k < decision.curves.size(); ++k) {
    file.line("out[{}] = {};", k, c_polyline(decision.curves[k], fmt::format("out[{}]", k), file));
  }
  if (decision.curves.size() > 1) {
    file.line("double calibrated = 0;");
    file.line("for (int k = 0; k < {}; ++k) calibrated += out[k];", output_count);
    file.line("for (int k = 0; k < {}; ++k) out[k] /= calibrated;", output_count);
  }
  if (decision.threshold) file.line("out[1] = out[0] >= {};", c_number(*decision.threshold));
  const std::size_t last = model.quantiles.size();
  if (last > 0) {
    file.line("memmove(out + 1, out, {} * sizeof *out);", last);
    file.line("out[0] = out[{}];", 1 + central_quantile(model.quantiles));
  }
  if (decision.interval) {
    file.line("const double margin = {};", c_polyline(decision.interval->margin, "out[0]", file));
    file.line("out[{}] = fmin(out[0], fmax({}, out[{}] - margin));", last + 1, c_number(decision.interval->floor),
              last > 0 ? 1 : 0);
    file.line("out[{}] = fmax(out[0], out[{}] + margin);", last + 2, last);
  }
  file.line("return 0;");
}

}  // namespace

std::string export_c(const Model& model, const std::string& name) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  if (name.empty() || !is_letter(name.front()) ||
      !std::ranges::all_of(name, [&](char c) { return is_letter(c) || is_digit(c) || c == '_'; })) {
    fail(Fault::kUsage, "--name is {}; use a letter, and then letters, digits and underscores", in_quotes(name));
  }
  CFile file;
  file.declare(kCOpening);
  add_c_list(file, "columns", "column", input_columns(model.schema));
  add_c_list(file, "outputs", "output", result_names(model));
  add_c_list(file, "classes", "class", model.schema.classes);
  add_c_features(model, file);
  add_c_trees(model, file);
  add_c_results(model, file);
  return file.text(name);
}

}  // namespace trainer
