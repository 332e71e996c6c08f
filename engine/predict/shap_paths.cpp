#include "engine/predict/shap_paths.h"

#include <algorithm>
#include <numbers>
#include <unordered_map>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/parallel.h"

namespace trainer {
namespace {

// On [0, pi], without libm, whose last digit may differ between machines.
double cosine(double angle) {
  double sum = 1;
  for (int power = 30; power > 0; power -= 2) sum = 1 - sum * angle * angle / (power * (power - 1));
  return sum;
}

// On [0, 1]. Newton's method on the Legendre polynomial, from the usual first guess at each root.
std::vector<QuadraturePoint> gauss_legendre(u32 count) {
  constexpr int kNewtonSteps = 8;
  std::vector<QuadraturePoint> points;
  for (u32 root = 0; root < count; ++root) {
    double x = cosine(std::numbers::pi * (root + 0.75) / (count + 0.5));
    double slope = 1;
    for (int step = 0; step < kNewtonSteps; ++step) {
      double lower = 1;
      double value = x;
      for (u32 degree = 2; degree <= count; ++degree) {
        lower = std::exchange(value, ((2 * degree - 1) * x * value - (degree - 1) * lower) / degree);
      }
      slope = count * (x * value - lower) / (x * x - 1);
      x -= value / slope;
    }
    points.push_back({(1 - x) / 2, 1 / ((1 - x * x) * slope * slope)});
  }
  return points;
}

// The training rows under each node and leaf: their count, as in LightGBM, or failing that their hessians.
class Covers {
 public:
  explicit Covers(const Tree& tree) : nodes_(tree.nodes.size()) {
    const bool counted = std::ranges::any_of(tree.leaves, [](const Leaf& leaf) { return leaf.row_count > 0; });
    for (const Leaf& leaf : tree.leaves) {
      leaves_.push_back(counted ? static_cast<double>(leaf.row_count) : std::max(leaf.hessian, 0.0));
    }
    for (std::size_t node = nodes_.size(); node-- > 0;) {
      nodes_[node] = of(tree.nodes[node].left) + of(tree.nodes[node].right);
    }
  }

  [[nodiscard]] double share(i32 parent, i32 child) const { return of(parent) > 0 ? of(child) / of(parent) : 0.5; }

 private:
  [[nodiscard]] double of(i32 place) const { return place < 0 ? leaves_[~place] : nodes_[place]; }

  std::vector<double> nodes_;
  std::vector<double> leaves_;
};

// The edges from the root to the one being visited.
class Path {
 public:
  // Cuts the path back to the edge's start, fills in its earlier_ fields and appends it.
  void enter(ShapEdge& edge) {
    for (; levels_.size() > edge.depth; levels_.pop_back()) latest_[levels_.back().feature] = levels_.back().earlier;
    edge.earlier_depth = std::exchange(latest_[edge.feature], edge.depth);
    edge.earlier_share = levels_[edge.earlier_depth].feature_share;
    levels_.push_back({edge.feature, edge.earlier_depth, edge.earlier_share * edge.share, share() * edge.share,
                       feature_count() + (edge.earlier_depth == 0 ? 1 : 0)});
  }
  [[nodiscard]] double share() const { return levels_.back().share; }
  [[nodiscard]] u32 feature_count() const { return levels_.back().feature_count; }

 private:
  struct Level {
    u32 feature = 0;
    u32 earlier = 0;
    double feature_share = 1;
    double share = 1;
    u32 feature_count = 0;
  };
  std::vector<Level> levels_{Level{}};   // by depth
  std::unordered_map<u32, u32> latest_;  // a feature's deepest edge on the path
};

ShapTree lay_out(const Tree& tree) {
  ShapTree result;
  if (tree.nodes.empty()) result.mean = tree.leaves[0].value;
  const Covers covers(tree);
  Path path;
  std::vector<ShapEdge> waiting;
  const auto expand = [&](u32 node, u32 depth) {
    for (const bool right : {true, false}) {
      waiting.push_back({.node = node, .feature = tree.nodes[node].feature, .right = right, .depth = depth});
    }
  };
  if (!tree.nodes.empty()) expand(0, 1);
  while (!waiting.empty()) {
    ShapEdge& edge = result.edges.emplace_back(waiting.back());
    waiting.pop_back();
    const i32 child = edge.right ? tree.nodes[edge.node].right : tree.nodes[edge.node].left;
    edge.share = covers.share(static_cast<i32>(edge.node), child);
    path.enter(edge);
    if (child >= 0) {
      expand(child, edge.depth + 1);
      continue;
    }
    edge.leaf_value = tree.leaves[~child].value;
    edge.climb = edge.depth + 1 - (waiting.empty() ? 1 : waiting.back().depth);
    result.mean += edge.leaf_value * path.share();
    result.depth = max(result.depth, edge.depth);
    result.point_count = max(result.point_count, (path.feature_count() + 1) / 2);
  }
  return result;
}

}  // namespace

ShapPaths::ShapPaths(const Model& model) : trees(model.trees.size()), biases(model.output_count) {
  if (model.has_linear_leaves()) fail(Fault::kUsage, "--contrib and --reasons cannot explain linear leaves");
  parallel_for(trees.size(), [&](std::size_t tree) { trees[tree] = lay_out(model.trees[tree]); });
  for (std::size_t tree = 0; tree < trees.size(); ++tree) {
    const u32 point_count = trees[tree].point_count;
    if (rules.size() <= point_count) rules.resize(point_count + 1);
    if (rules[point_count].empty()) rules[point_count] = gauss_legendre(point_count);
    biases[tree % biases.size()] += trees[tree].mean;
    depth = max(depth, trees[tree].depth);
  }
  for (std::size_t place = 0; place < biases.size(); ++place) biases[place] = model.raw_score(place, biases[place]);
}

EdgeFactors edge_factors(const ShapEdge& edge, const QuadraturePoint& point) {
  const double t = point.place;
  const double own_share = edge.earlier_share * edge.share;
  const double earlier_factor = edge.earlier_share * (1 - t) + t;
  const double own_factor = own_share * (1 - t) + t;
  // A row that left the path at an earlier edge scales the product by the share, and its credit stays.
  const double ratio_leaving = own_share * (1 - t) / earlier_factor;
  const double credit_leaving = -1 / (1 - t);
  return {.ratio = edge.share,
          .ratio_earlier = ratio_leaving - edge.share,
          .ratio_own = t / earlier_factor,
          .credit_earlier = point.weight * (credit_leaving - (1 - edge.earlier_share) / earlier_factor),
          .credit_own = point.weight * ((1 - own_share) / own_factor - credit_leaving)};
}

}  // namespace trainer
