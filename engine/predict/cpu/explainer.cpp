// shap_paths.h has the method. Here each vector lane is a row, and a pass over a tree serves 64 rows.
#include "engine/predict/cpu/explainer.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "engine/base/parallel.h"
#include "engine/base/vectors.h"

namespace trainer {
namespace {

constexpr std::size_t kTileRows = 64;  // one word of a RowSet

struct alignas(64) Tile : std::array<double, kTileRows> {};
struct alignas(64) ByteFlags : std::array<double, 8> {};

// Each bit of a byte as 0.0 or 1.0.
constexpr std::array<ByteFlags, 256> kFlags = [] {
  std::array<ByteFlags, 256> flags{};
  for (std::size_t byte = 0; byte < flags.size(); ++byte) {
    for (std::size_t bit = 0; bit < 8; ++bit) flags[byte][bit] = static_cast<double>((byte >> bit) & 1U);
  }
  return flags;
}();

template <std::size_t kBytes>
const Vector<double, kBytes>& flags_at(u64 rows, std::size_t part) {
  constexpr std::size_t kLanes = kBytes / sizeof(double);
  return *reinterpret_cast<const Vector<double, kBytes>*>(kFlags[(rows >> (part * kLanes)) % (1U << kLanes)].data());
}

// One edge of the path being visited.
struct Level {
  Tile product{};
  Tile sum{};            // of value * product, over the leaves seen so far below the edge
  u64 own_rows = 0;      // those with s = 1
  u64 earlier_rows = 0;  // those with s = 1 at the earlier edge
  std::size_t edge = 0;
};

template <std::size_t kBytes>
void descend(const EdgeFactors factors, const double leaf_value, Level& parent, Level& level) {
  const u64 earlier_rows = level.earlier_rows;
  const u64 own_rows = level.own_rows;
#pragma GCC unroll 8
  for (std::size_t part = 0; part < sizeof(Tile) / kBytes; ++part) {
    const Vector<double, kBytes> ratio = factors.ratio + flags_at<kBytes>(earlier_rows, part) * factors.ratio_earlier +
                                         flags_at<kBytes>(own_rows, part) * factors.ratio_own;
    const Vector<double, kBytes> product = vector_at<kBytes>(parent.product.data(), part) * ratio;
    vector_at<kBytes>(level.product.data(), part) = product;
    vector_at<kBytes>(level.sum.data(), part) = product * leaf_value;
  }
}

template <std::size_t kBytes>
void climb(const EdgeFactors factors, Level& level, Level& parent, Tile& credit) {
  const u64 earlier_rows = level.earlier_rows;
  const u64 own_rows = level.own_rows;
#pragma GCC unroll 8
  for (std::size_t part = 0; part < sizeof(Tile) / kBytes; ++part) {
    const Vector<double, kBytes> sum = vector_at<kBytes>(level.sum.data(), part);
    vector_at<kBytes>(credit.data(), part) += sum * (flags_at<kBytes>(earlier_rows, part) * factors.credit_earlier +
                                                     flags_at<kBytes>(own_rows, part) * factors.credit_own);
    vector_at<kBytes>(parent.sum.data(), part) += sum;
  }
}

}  // namespace

// Explains one block of rows at a time.
class Explainer::Worker {
 public:
  explicit Worker(const Explainer& owner)
      : owner_(owner), sets_(owner.conditions_.set_count()), levels_(owner.paths_.depth + 1) {
    levels_[0].product.fill(1);
    levels_[0].own_rows = ~u64{0};
  }

  void explain(const FeatureRows& rows, std::span<double> contributions) {
    const Model& model = owner_.model_;
    const std::size_t tile_count = (rows.count + kTileRows - 1) / kTileRows;
    owner_.conditions_.answer(rows, sets_);
    for (std::size_t class_number = 0; class_number < model.output_count; ++class_number) {
      credits_.assign(tile_count * feature_count(), Tile{});
      for (std::size_t tree = class_number; tree < model.trees.size(); tree += model.output_count) {
        add_tree(tree, tile_count);
      }
      for (std::size_t row = 0; row < rows.count; ++row) {
        double* output = &contributions[row * contribution_count(model) + class_number * (feature_count() + 1)];
        for (std::size_t feature = 0; feature < feature_count(); ++feature) {
          output[feature] = credits_[row / kTileRows * feature_count() + feature][row % kTileRows] / model.divisor();
        }
        output[feature_count()] = owner_.paths_.biases[class_number];
      }
    }
  }

 private:
  [[nodiscard]] std::size_t feature_count() const { return owner_.model_.schema.features.size(); }

  void add_tree(std::size_t tree_number, std::size_t tile_count) {
    const ShapTree& tree = owner_.paths_.trees[tree_number];
    for (const QuadraturePoint& point : owner_.paths_.rules[tree.point_count]) {
      factors_.clear();
      for (const ShapEdge& edge : tree.edges) factors_.push_back(edge_factors(edge, point));
      with_widest_vectors([&]<std::size_t kBytes>() {
        for (std::size_t tile = 0; tile < tile_count; ++tile) visit_edges<kBytes>(tree_number, tile);
      });
    }
  }

  template <std::size_t kBytes>
  void visit_edges(std::size_t tree_number, std::size_t tile) {
    const std::vector<ShapEdge>& edges = owner_.paths_.trees[tree_number].edges;
    Tile* credits = &credits_[tile * feature_count()];
    for (std::size_t number = 0; number < edges.size(); ++number) {
      const ShapEdge& edge = edges[number];
      const u64 right_rows = sets_[owner_.conditions_.set_of(tree_number, edge.node)].words[tile];
      Level* level = &levels_[edge.depth];
      level->edge = number;
      level->earlier_rows = levels_[edge.earlier_depth].own_rows;
      level->own_rows = level->earlier_rows & (edge.right ? right_rows : ~right_rows);
      descend<kBytes>(factors_[number], edge.leaf_value, level[-1], *level);
      for (u32 step = 0; step < edge.climb; ++step, --level) {
        climb<kBytes>(factors_[level->edge], *level, level[-1], credits[edges[level->edge].feature]);
      }
    }
  }

  const Explainer& owner_;
  std::vector<RowSet> sets_;
  std::vector<Level> levels_;         // by depth; level 0 stands above the root
  std::vector<EdgeFactors> factors_;  // by edge, at the current point
  std::vector<Tile> credits_;         // [tile][feature], for the current class
};

void Explainer::explain(const FeatureRows& rows, std::span<double> contributions) const {
  const std::size_t width = contribution_count(model_);
  std::vector<std::optional<Worker>> workers(thread_count());
  const std::size_t grain = std::clamp(rows.count / workers.size() / kTileRows * kTileRows, kTileRows, kBlockRows);
  parallel_ranges(rows.count, grain, [&](std::size_t begin, std::size_t end) {
    std::optional<Worker>& worker = workers[thread_index()];
    if (!worker) worker.emplace(*this);
    worker->explain(rows.slice(begin, end), contributions.subspan(begin * width));
  });
}

}  // namespace trainer
