#include "engine/grow/linear_leaves.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/base/error.h"
#include "engine/objective/linear_setup.h"
#include "engine/objective/numbers.h"
#include "engine/objective/scoring_setup.h"

namespace trainer {
namespace {

// Slopes shrink as if the leaf had this many more rows, which showed no trend. That also settles collinear features.
constexpr double kFlatRows = 2;
// Under a link, the most that a leaf's slopes may add to a raw score among its own rows.
constexpr double kMostLinkedSwing = 2;
// Of a term in [-1, 1]. Rounding could account for less.
constexpr double kLeastVariance = 0x1p-24;

using Path = std::array<u32, kMostTerms>;
using Line = std::array<double, kMostTerms>;

// Writes [leaf][width]: the numeric features on each leaf's path, from the nearest.
void list_terms(const BinnedTree& branches, const Schema& schema, u32 width, std::span<u32> terms) {
  std::vector<Path> paths(branches.size());
  if (!paths.empty()) paths.front().fill(kNoTerm);
  for (std::size_t number = 0; number < branches.size(); ++number) {
    const Branch& branch = branches[number];
    Path path = paths[number];
    if (!schema.features[branch.feature].categorical()) {
      std::shift_right(path.begin(), std::find(path.begin(), path.end() - 1, branch.feature) + 1, 1);
      path.front() = branch.feature;
    }
    for (const i32 child : {branch.left, branch.right}) {
      if (child >= 0) {
        paths[child] = path;
      } else {
        std::copy_n(path.begin(), width, &terms[static_cast<std::size_t>(~child) * width]);
      }
    }
  }
}

// Solves (matrix + ridge) * x = right in place, by Cholesky's method. Only the lower triangle is read. In exact
// arithmetic no pivot is below its ridge, so none may be here.
void solve(std::span<Line> matrix, const Line& ridge, Line& right) {
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      for (std::size_t k = 0; k < j; ++k) matrix[i][j] -= matrix[i][k] * matrix[j][k];
      matrix[i][j] = j == i ? std::sqrt(max(matrix[i][i], 0.0) + ridge[i]) : matrix[i][j] / matrix[j][j];
    }
    for (std::size_t k = 0; k < i; ++k) right[i] -= matrix[i][k] * right[k];
    right[i] /= matrix[i][i];
  }
  for (std::size_t i = matrix.size(); i-- > 0;) {
    for (std::size_t k = i + 1; k < matrix.size(); ++k) right[i] -= matrix[k][i] * right[k];
    right[i] /= matrix[i][i];
  }
}

// One leaf's parts of the terms and of a LinearSums.
struct LeafEquations {
  std::span<const u32> features;
  std::span<const u32> box;
  std::span<const i64> products;

  // Over the sum of hessians, and with each z in [-1, 1]. Line features.size() + 1 is the gradient's.
  [[nodiscard]] double mean(std::size_t line, std::size_t column) const {
    return static_cast<double>(products[line * (features.size() + 1) + column]) / static_cast<double>(products[0]);
  }
};

// A term that varies in its leaf. Its feature's value is middle + half * z.
struct VaryingTerm {
  u32 feature = 0;
  std::size_t place = 0;  // in z
  double mean = 0;        // of z
  double middle = 0;
  double half = 0;
};

std::vector<VaryingTerm> varying_terms(const LeafEquations& leaf, const LinearSetup& setup) {
  std::vector<VaryingTerm> terms;
  terms.reserve(setup.width);
  for (std::size_t term = 0; term < setup.width && leaf.features[term] != kNoTerm && leaf.products[0] > 0; ++term) {
    const double mean = leaf.mean(term + 1, 0);
    if (leaf.mean(term + 1, term + 1) - mean * mean < kLeastVariance) continue;
    const TermScale scale = term_scale(leaf.box[kBoxHeadWords + 2 * term], leaf.box[kBoxHeadWords + 2 * term + 1]);
    const FeatureCoding& coding = setup.codings[leaf.features[term]];
    const double step =
        power_of_two(stored_exponent(scale.largest) + 1 - i32{kCodeBits}) * power_of_two(coding.exponent);
    terms.push_back({.feature = leaf.features[term],
                     .place = term + 1,
                     .mean = mean,
                     .middle = coding.centre + scale.middle * step,
                     .half = step * power_of_two(scale.dropped + kTermBits)});
  }
  return terms;
}

// At its rows' mean a leaf keeps its `constant` output, with all its penalties, and the slopes turn about that point.
LinearLeaf solve_leaf(const LeafEquations& leaf, double constant, const ScoringPlan& scoring, double lambda) {
  const LinearSetup& setup = *scoring.linear;
  const std::vector<VaryingTerm> terms = varying_terms(leaf, setup);
  const u32 row_count = leaf.box[0];
  LinearLeaf result{.constant = constant};
  if (terms.empty() || row_count <= terms.size() + 1) return result;

  const i32 hessian_top = scoring.hessian_exponent + stored_exponent(leaf.box[2]);
  const double unit = power_of_two(scoring.gradient_exponent + stored_exponent(leaf.box[1]) - hessian_top);
  const double penalty = std::ldexp(lambda / static_cast<double>(leaf.products[0]),
                                    kTermBits + static_cast<i32>(pair_bits(row_count)) - 1 - hessian_top);
  std::array<Line, kMostTerms> matrix{};
  Line ridge{};
  Line slopes{};
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const VaryingTerm& term = terms[i];
    for (std::size_t j = 0; j <= i; ++j)
      matrix[i][j] = leaf.mean(term.place, terms[j].place) - term.mean * terms[j].mean;
    ridge[i] = matrix[i][i] * max(kFlatRows / row_count, 1e-6) + min(penalty / term.half / term.half, 0x1p200);
    slopes[i] = (term.mean * leaf.mean(setup.width + 1, 0) - leaf.mean(setup.width + 1, term.place)) * unit;
  }
  solve(std::span(matrix).first(terms.size()), ridge, slopes);

  double swing = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) swing += std::abs(slopes[i]) * (1 + std::abs(terms[i].mean));
  const bool linked = scoring.objective->transform != Transform::kIdentity || scoring.objective->task == Task::kRanking;
  const double kept = linked && swing > kMostLinkedSwing ? kMostLinkedSwing / swing : 1;
  result.terms.reserve(terms.size());
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const VaryingTerm& term = terms[i];
    const double slope = kept * slopes[i] / term.half;
    result.terms.push_back({term.feature, slope, setup.codings[term.feature].low, setup.codings[term.feature].high});
    result.constant -= slope * (term.middle + term.mean * term.half);
  }
  return result.is_sound(setup.codings.size()) ? result : LinearLeaf{.constant = constant};
}

}  // namespace

std::shared_ptr<const LinearSetup> plan_linear_leaves(const TrainParams& params, const ScoringPlan& scoring,
                                                      const Schema& schema, std::span<const Dataset> sets) {
  const auto refuse_if = [](bool fault, std::string_view what) {
    if (fault) fail(Fault::kUsage, "linear_tree cannot be combined with {}", what);
  };
  refuse_if(scoring.refits_leaves, fmt::format("objective {}, whose leaves are percentiles", scoring.objective->name));
  refuse_if(scoring.shares_trees, "multi_strategy = \"multi_output_tree\"");
  refuse_if(params.boosting == Boosting::kForest, "boosting = \"rf\"");
  refuse_if(std::ranges::any_of(params.monotone_constraints, [](const auto& entry) { return entry.second != 0; }),
            "monotone_constraints");
  refuse_if(std::ranges::any_of(
                sets, [&](const Dataset& set) { return set.values.size() != set.row_count * schema.features.size(); }),
            "a binned dataset, derived features, or a search over linear_tree itself");
  const u32 longest_path = params.max_depth > 0 ? static_cast<u32>(params.max_depth) : scoring.setup->max_leaves - 1;
  return std::make_shared<LinearSetup>(plan_linear_setup(schema, sets, longest_path, *scoring.team));
}

void fit_linear_leaves(Round& round, Scorer& scorer, const ScoringPlan& scoring, const Schema& schema, double lambda) {
  const LinearSetup& setup = *scoring.linear;
  const std::size_t max_leaves = scoring.setup->max_leaves;
  std::vector<u32> terms(round.size() * max_leaves * setup.width, kNoTerm);
  for (std::size_t output = 0; output < round.size(); ++output)
    list_terms(round[output].branches, schema, setup.width,
               std::span(terms).subspan(output * max_leaves * setup.width));
  const LinearSums sums = scorer.sum_linear_terms(terms);
  for (std::size_t output = 0; output < round.size(); ++output) {
    FittedTree& tree = round[output];
    const std::vector<i64> constants = leaf_steps(tree, 1);
    for (std::size_t leaf = 0; leaf < constants.size(); ++leaf) {
      const auto part = [&](const auto& all, std::size_t size) {
        return std::span(all).subspan((output * max_leaves + leaf) * size, size);
      };
      const LeafEquations equations{.features = part(terms, setup.width),
                                    .box = part(sums.boxes, box_words(setup.width)),
                                    .products = part(sums.products, setup.sums_per_leaf())};
      const double constant = static_cast<double>(constants[leaf]) * power_of_two(scoring.steps_of(output).exponent);
      tree.linear.push_back(solve_leaf(equations, constant, scoring, lambda));
    }
  }
}

std::vector<i64> linear_values(const Round& round, double weight, const ScoringPlan& scoring) {
  const LinearSetup& setup = *scoring.linear;
  const std::size_t words = value_words(setup.width);
  std::vector<i64> values(round.size() * scoring.setup->max_leaves * words, kNoTerm);
  for (std::size_t output = 0; output < round.size(); ++output) {
    const i32 exponent = scoring.steps_of(output).exponent;
    const std::vector<i64> fallbacks = leaf_steps(round[output], weight);
    for (std::size_t number = 0; number < fallbacks.size(); ++number) {
      const LinearLeaf& leaf = round[output].linear[number];
      const std::span own = std::span(values).subspan((output * scoring.setup->max_leaves + number) * words, words);
      double at_centre = leaf.constant;
      std::size_t word = kValueHeadWords;
      for (const LinearTerm& term : leaf.terms) {
        const FeatureCoding& coding = setup.codings[term.feature];
        at_centre += term.slope * coding.centre;
        own[word++] = static_cast<i64>(term.feature);
        own[word++] = real_scale(real_multiply(real_of(term.slope), real_of(weight)), coding.exponent - exponent);
      }
      const double constant = at_centre * weight * power_of_two(-exponent);
      own[0] = std::isnan(constant) ? 0 : rounded(constant, kConstantLimit);
      own[1] = fallbacks[number];
    }
  }
  return values;
}

bool has_linear_leaves_for(const FittedTree& tree, const ScoringPlan& scoring) {
  if (scoring.linear == nullptr) return tree.linear.empty();
  const std::vector<std::vector<i32>>& codes = scoring.linear->codes.front();
  return tree.linear.size() == tree.leaves.size() && std::ranges::all_of(tree.linear, [&](const LinearLeaf& leaf) {
           return leaf.is_sound(codes.size()) && leaf.terms.size() <= scoring.linear->width &&
                  std::ranges::none_of(leaf.terms, [&](const LinearTerm& term) { return codes[term.feature].empty(); });
         });
}

}  // namespace trainer
