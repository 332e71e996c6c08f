#include "engine/grow/linear_leaves.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "engine/base/error.h"
#include "engine/objective/numbers.h"
#include "engine/objective/over_rows.h"
#include "shaders/common/stored.h"

namespace trainer {
namespace {

// A leaf takes the features nearest to it on its path.
constexpr std::size_t kMostTerms = 12;
// Slopes shrink as if the leaf had this many more rows, which showed no trend. That also settles collinear features.
constexpr double kFlatRows = 2;
// Under a link, the most that a leaf's slopes may add to a raw score among its own rows.
constexpr double kMostLinkedSwing = 2;

using Features = std::vector<u32>;

std::vector<Features> path_features(const Tree& tree) {
  std::vector<Features> of_nodes(tree.nodes.size());
  std::vector<Features> of_leaves(tree.leaves.size());
  for (std::size_t number = 0; number < tree.nodes.size(); ++number) {
    const Node& node = tree.nodes[number];
    Features path = std::move(of_nodes[number]);
    if (!node.categorical()) {
      std::erase(path, node.feature);
      path.insert(path.begin(), node.feature);
      path.resize(min(path.size(), kMostTerms));
    }
    for (const i32 child : {node.left, node.right}) (child < 0 ? of_leaves[~child] : of_nodes[child]) = path;
  }
  return of_leaves;
}

// The least and greatest of each of a leaf's features, and its largest gradient and hessian, over its rows that have
// them all.
struct Box {
  std::array<double, kMostTerms> low = filled(std::numeric_limits<double>::max());
  std::array<double, kMostTerms> high = filled(std::numeric_limits<double>::lowest());
  GradientPair largest{};
  u64 row_count = 0;

  static std::array<double, kMostTerms> filled(double value) {
    std::array<double, kMostTerms> values{};
    values.fill(value);
    return values;
  }
  // Sums are over (value - middle) / half, which lies in [-1, 1].
  [[nodiscard]] double middle(std::size_t term) const { return low[term] / 2 + high[term] / 2; }
  [[nodiscard]] double half(std::size_t term) const { return high[term] / 2 - low[term] / 2; }
  [[nodiscard]] bool varies(std::size_t term) const { return half(term) > 0x1p-40 * std::abs(middle(term)) + 0x1p-500; }
};

Box joined_box(Box a, const Box& b) {
  for (std::size_t term = 0; term < kMostTerms; ++term) {
    a.low[term] = min(a.low[term], b.low[term]);
    a.high[term] = max(a.high[term], b.high[term]);
  }
  a.largest = widened(a.largest, b.largest);
  a.row_count += b.row_count;
  return a;
}

// With z[0] = 1 and z[1..] a row's scaled values, a leaf's sums are, for each i: gradient * z[i], and then
// hessian * z[i] * z[j] for j up to i.
constexpr std::size_t first_sum(std::size_t i) { return i * (i + 3) / 2; }

// Solves matrix * x = right in place, by Cholesky's method. Only the lower triangle is read.
void solve(std::vector<std::vector<double>>& matrix, std::vector<double>& right) {
  const std::size_t count = right.size();
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      for (std::size_t k = 0; k < j; ++k) matrix[i][j] -= matrix[i][k] * matrix[j][k];
      matrix[i][j] = j == i ? std::sqrt(max(matrix[i][i], 0x1p-200)) : matrix[i][j] / matrix[j][j];
    }
    for (std::size_t k = 0; k < i; ++k) right[i] -= matrix[i][k] * right[k];
    right[i] /= matrix[i][i];
  }
  for (std::size_t i = count; i-- > 0;) {
    for (std::size_t k = i + 1; k < count; ++k) right[i] -= matrix[k][i] * right[k];
    right[i] /= matrix[i][i];
  }
}

class LinearFit {
 public:
  LinearFit(const Tree& tree, std::span<const GradientPair> gradients, const Dataset& train, const ScoringPlan& scoring)
      : tree_(tree),
        gradients_(gradients),
        train_(train),
        scoring_(scoring),
        features_(path_features(tree)),
        leaves_(train.row_count) {
    for (const Features& features : features_) starts_.push_back(starts_.back() + first_sum(features.size() + 1));
    find_boxes();
    sum_products();
  }

  [[nodiscard]] LinearLeaf leaf(std::size_t number, const Schema& schema, const TrainParams& params) const;

 private:
  [[nodiscard]] std::span<const double> row_of(std::size_t row) const {
    return train_.values.subspan(row * train_.values_per_row(), train_.values_per_row());
  }
  [[nodiscard]] std::size_t grain() const { return max(kRowsPerPiece, train_.row_count / thread_count() + 1); }
  [[nodiscard]] Shifts shifts(std::size_t leaf) const {
    return wide_shifts(boxes_[leaf].largest, boxes_[leaf].row_count);
  }

  void find_boxes() {
    const auto of_range = [&](std::size_t begin, std::size_t end) {
      std::vector<Box> boxes(features_.size());
      for (std::size_t row = begin; row < end; ++row) {
        const std::span<const double> values = row_of(row);
        const u32 leaf = tree_.find_leaf(values);
        const Features& features = features_[leaf];
        const bool counts = gradients_[row].hessian != kOutOfBag &&
                            std::ranges::all_of(features, [&](u32 feature) { return std::isfinite(values[feature]); });
        leaves_[row] = counts ? leaf : kNone;
        if (!counts) continue;
        Box& box = boxes[leaf];
        for (std::size_t term = 0; term < features.size(); ++term) {
          // Adding 0 turns -0 into 0, so that the order of rows cannot choose between them.
          box.low[term] = min(box.low[term], values[features[term]] + 0.0);
          box.high[term] = max(box.high[term], values[features[term]] + 0.0);
        }
        box.largest = widened(box.largest, gradients_[row]);
        ++box.row_count;
      }
      return boxes;
    };
    const auto join = [](std::vector<Box> a, const std::vector<Box>& b) {
      std::ranges::transform(a, b, a.begin(), joined_box);
      return a;
    };
    boxes_ =
        scoring_.team->combine(reduce_ranges<std::vector<Box>>(train_.row_count, join, of_range, grain()), joined_box);
  }

  void sum_products() {
    struct Scale {
      std::array<double, kMostTerms> middles{};
      std::array<double, kMostTerms> factors{};
      Shifts shifts{};
    };
    const std::vector<Scale> scales = map_rows(boxes_.size(), [&](std::size_t leaf) {
      Scale scale{.shifts = shifts(leaf)};
      for (std::size_t term = 0; term < features_[leaf].size(); ++term) {
        scale.middles[term] = boxes_[leaf].middle(term);
        scale.factors[term] = boxes_[leaf].varies(term) ? 1 / boxes_[leaf].half(term) : 0;
      }
      return scale;
    });
    const auto of_range = [&](std::size_t begin, std::size_t end) {
      std::vector<i64> sums(starts_.back());
      std::array<double, kMostTerms + 1> z{1};
      for (std::size_t row = begin; row < end; ++row) {
        if (leaves_[row] == kNone) continue;
        const Features& features = features_[leaves_[row]];
        const Scale& scale = scales[leaves_[row]];
        const std::span<const double> values = row_of(row);
        for (std::size_t term = 0; term < features.size(); ++term)
          z[term + 1] = (values[features[term]] - scale.middles[term]) * scale.factors[term];
        const auto gradient = static_cast<double>(wide_value(gradients_[row].gradient, scale.shifts.gradient));
        const auto hessian = static_cast<double>(wide_value(gradients_[row].hessian, scale.shifts.hessian));
        i64* sum = &sums[starts_[leaves_[row]]];
        for (std::size_t i = 0; i <= features.size(); ++i) {
          *sum++ += static_cast<i64>(gradient * z[i]);
          const double weighted_value = hessian * z[i];
          for (std::size_t j = 0; j <= i; ++j) *sum++ += static_cast<i64>(weighted_value * z[j]);
        }
      }
      return sums;
    };
    sums_ = scoring_.team->combine(reduce_ranges<std::vector<i64>>(train_.row_count, AddEach(), of_range, grain()),
                                   std::plus<>());
  }

  const Tree& tree_;
  std::span<const GradientPair> gradients_;
  const Dataset& train_;
  const ScoringPlan& scoring_;
  std::vector<Features> features_;  // by leaf
  std::vector<u32> leaves_;         // by row; kNone if it takes no part
  std::vector<Box> boxes_;
  std::vector<std::size_t> starts_ = {0};  // of each leaf's sums
  std::vector<i64> sums_;
};

// At its rows' mean a leaf keeps its constant output, with all its penalties, and the slopes turn about that point.
LinearLeaf LinearFit::leaf(std::size_t number, const Schema& schema, const TrainParams& params) const {
  const Box& box = boxes_[number];
  const i64* sums = &sums_[starts_[number]];
  const auto gradient = [&](std::size_t i) { return static_cast<double>(sums[first_sum(i)]); };
  const auto product = [&](std::size_t i, std::size_t j) { return static_cast<double>(sums[first_sum(i) + 1 + j]); };
  const double hessian = product(0, 0);
  const auto mean = [&](std::size_t i) { return product(i, 0) / hessian; };
  std::vector<std::size_t> used;  // places in z
  for (std::size_t i = 1; i <= features_[number].size() && hessian > 0; ++i) {
    if (box.varies(i - 1) && product(i, i) / hessian - mean(i) * mean(i) > 0x1p-30) used.push_back(i);
  }
  LinearLeaf result{.constant = tree_.leaves[number].value};
  if (used.empty() || box.row_count <= used.size() + 1) return result;

  const i32 hessian_exponent = scoring_.hessian_exponent - shifts(number).hessian;
  const double unit = power_of_two(scoring_.gradient_exponent - shifts(number).gradient - hessian_exponent);
  const auto count = static_cast<double>(box.row_count);
  std::vector<std::vector<double>> matrix;
  std::vector<double> slopes;
  for (const std::size_t i : used) {
    std::vector<double>& line = matrix.emplace_back();
    for (std::size_t j = 0; j < matrix.size(); ++j)
      line.push_back(product(i, used[j]) / hessian - mean(i) * mean(used[j]));
    const double penalty =
        std::ldexp(params.linear_lambda / hessian, -hessian_exponent) / box.half(i - 1) / box.half(i - 1);
    line.back() += line.back() * max(kFlatRows / count, 1e-6) + min(penalty, 0x1p200);
    slopes.push_back((mean(i) * gradient(0) - gradient(i)) / hessian * unit);
  }
  solve(matrix, slopes);

  double swing = 0;
  for (std::size_t term = 0; term < used.size(); ++term)
    swing += std::abs(slopes[term]) * (1 + std::abs(mean(used[term])));
  const bool linked =
      scoring_.objective->transform != Transform::kIdentity || scoring_.objective->task == Task::kRanking;
  const double kept = linked && swing > kMostLinkedSwing ? kMostLinkedSwing / swing : 1;
  for (std::size_t term = 0; term < used.size(); ++term) {
    const std::size_t place = used[term] - 1;
    const u32 feature = features_[number][place];
    const double slope = kept * slopes[term] / box.half(place);
    const FeatureSummary& all = schema.features[feature].summary;
    const double range = all.max - all.min;
    result.terms.push_back(
        {feature, slope, min(box.low[place], all.min) - range, max(box.high[place], all.max) + range});
    result.constant -= slope * (box.middle(place) + mean(used[term]) * box.half(place));
  }
  return result.is_sound(schema.features.size()) ? result : LinearLeaf{.constant = tree_.leaves[number].value};
}

}  // namespace

void check_linear_leaves(const TrainParams& params, const ScoringPlan& scoring, const Schema& schema,
                         std::span<const Dataset> sets) {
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
}

std::vector<LinearLeaf> fit_linear_leaves(const Tree& tree, std::span<const GradientPair> gradients,
                                          const Dataset& train, const Schema& schema, const TrainParams& params,
                                          const ScoringPlan& scoring) {
  const LinearFit fit(tree, gradients, train, scoring);
  return map_rows(tree.leaves.size(), [&](std::size_t leaf) { return fit.leaf(leaf, schema, params); });
}

void exchange_values(const Tree* before, const Tree& after, const Dataset& data, i32 score_exponent,
                     std::span<i64> scores) {
  const double steps_per_unit = power_of_two(-score_exponent);
  const std::size_t width = data.values_per_row();
  parallel_ranges(data.row_count, kRowsPerPiece, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      const auto steps = [&](const Tree& tree) {
        return rounded(tree.value(data.values.subspan(row * width, width)) * steps_per_unit, kScoreLimit);
      };
      scores[row] = saturated(scores[row] + steps(after) - (before == nullptr ? 0 : steps(*before)));
    }
  });
}

}  // namespace trainer
