#include "engine/predict/vulkan/shap_program.h"

#include <algorithm>
#include <span>

#include "engine/base/parallel.h"

namespace trainer::vulkan {
namespace {

// A slice ends at the first leaf past this many steps, which keeps a submission to milliseconds.
constexpr std::size_t kMostSliceSteps = 2048;
constexpr std::size_t kEdgeFactors = std::size_t{kStandingCount} * 2 * kShapPoints;
constexpr std::size_t kMostEdges = (std::size_t{1} << 31) / (kEdgeFactors * sizeof(double));
constexpr u32 kKindMask = 255;

// One run over a tree's edges, for up to kShapPoints of its points.
struct Pass {
  std::size_t tree;
  std::span<const QuadraturePoint> points;
  std::size_t first_edge;  // among the factors
};

// Points that a pass lacks keep factors of zero.
void write_factors(const ShapEdge& edge, std::span<const QuadraturePoint> points, double* target) {
  const double scale = edge.climb > 0 ? edge.leaf_value : 1;
  for (std::size_t point = 0; point < points.size(); ++point) {
    const EdgeFactors factors = edge_factors(edge, points[point]);
    const auto write = [&](u32 standing, double ratio, double credit) {
      target[2 * standing * kShapPoints + point] = ratio * scale;
      target[(2 * standing + 1) * kShapPoints + point] = credit;
    };
    const double ratio = factors.ratio + factors.ratio_earlier;
    write(kLeftEarlier, factors.ratio, 0);
    write(kLeavesHere, ratio, factors.credit_earlier);
    write(kPasses, ratio + factors.ratio_own, factors.credit_earlier + factors.credit_own);
  }
}

// Appends one class's steps, in slices of even length. Credits add up over leaves, so a slice may end within a tree:
// it climbs to the root, and the next one descends again.
class Slicer {
 public:
  Slicer(ShapProgram& program, std::size_t edge_count) : program_(program), first_slice_(program.slice_starts.size()) {
    const std::size_t step_count = edge_count * 3 / 2;
    slice_steps_ = step_count / (kShapLanes * (step_count / (kShapLanes * kMostSliceSteps) + 1)) + 1;
  }

  void add(const ShapEdge& edge, CodedSplit split, std::size_t number) {
    const u32 shape = (edge.right ? 1U << 8 : 0) | edge.depth << 16 | edge.earlier_depth << 24;
    const u32 kind = edge.climb > 0 ? kStepLeaf : kStepDescend;
    program_.steps.push_back({split.test, split.column, static_cast<u32>(number), shape | kind});
    if (kind == kStepDescend) {
      path_.push_back(program_.steps.back());
      return;
    }
    climb(edge.climb - 1);
    if (program_.steps.size() - program_.slice_starts.back() >= slice_steps_ + 2 * path_.size()) start_next_slice();
  }

  void finish() {
    while (program_.slice_starts.back() < program_.steps.size() || slice_count() % kShapLanes != 0) start_next_slice();
    program_.slice_counts.push_back(slice_count());
  }

 private:
  [[nodiscard]] u32 slice_count() const { return static_cast<u32>(program_.slice_starts.size() - first_slice_); }

  void climb(std::size_t edge_count) {
    for (; edge_count > 0; --edge_count, path_.pop_back()) {
      ShapStep& step = program_.steps.emplace_back(path_.back());
      step.shape = (step.shape & ~kKindMask) | kStepClimb;
    }
  }

  void start_next_slice() {
    const std::vector<ShapStep> path = path_;
    climb(path.size());
    program_.slice_starts.push_back(static_cast<u32>(program_.steps.size()));
    program_.steps.insert(program_.steps.end(), path.begin(), path.end());
    path_ = path;
  }

  ShapProgram& program_;
  std::size_t first_slice_;
  std::size_t slice_steps_ = 0;
  std::vector<ShapStep> path_;  // the descents that are still to be climbed
};

}  // namespace

ShapProgram::ShapProgram(const Model& model, const ShapPaths& paths, const Coder& coder) {
  require_fit(paths.depth <= UINT8_MAX, "too deep a tree");
  std::vector<Pass> passes;
  std::size_t edge_count = 0;
  for (std::size_t class_number = 0; class_number < model.output_count; ++class_number) {
    const std::size_t first_pass = passes.size();
    const std::size_t first_edge = edge_count;
    for (std::size_t tree = class_number; tree < paths.trees.size(); tree += model.output_count) {
      const std::span<const QuadraturePoint> rule = paths.rules[paths.trees[tree].point_count];
      for (std::size_t point = 0; point < rule.size(); point += kShapPoints) {
        passes.push_back(
            {tree, rule.subspan(point, std::min<std::size_t>(kShapPoints, rule.size() - point)), edge_count});
        edge_count += paths.trees[tree].edges.size();
      }
    }
    require_fit(edge_count < kMostEdges, "too many leaves");
    Slicer slicer(*this, edge_count - first_edge);
    for (const Pass& pass : std::span(passes).subspan(first_pass)) {
      std::size_t number = pass.first_edge;
      for (const ShapEdge& edge : paths.trees[pass.tree].edges) {
        slicer.add(edge, coder.split(pass.tree, edge.node), number++);
      }
    }
    slicer.finish();
  }

  factors.resize(edge_count * kEdgeFactors);
  parallel_for(passes.size(), [&](std::size_t pass) {
    std::size_t number = passes[pass].first_edge;
    for (const ShapEdge& edge : paths.trees[passes[pass].tree].edges) {
      write_factors(edge, passes[pass].points, &factors[kEdgeFactors * number++]);
    }
  });
}

}  // namespace trainer::vulkan
