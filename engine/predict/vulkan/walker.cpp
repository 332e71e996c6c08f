#include "engine/predict/vulkan/walker.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "engine/base/parallel.h"

namespace trainer::vulkan {
namespace {

constexpr std::size_t kMostChunkRows = 1 << 20;
// Nodes that an invocation visits in one submission. This keeps submissions far below a driver's watchdog.
constexpr u32 kStageVisits = 8192;
// lavapipe 22.3 silently ends an invocation's loops after 65,535 iterations.
constexpr u32 kDeepestTree = 30000;
constexpr u32 kFillingGroups = 2048;
constexpr u32 kLeastPartRounds = 16;
constexpr std::size_t kMostSlots = (std::size_t{1} << 31) / sizeof(u64);
constexpr std::size_t kScoresPerTask = 16384;

// The value of the lowest set bit of a number other than zero.
double lowest_bit(double value) {
  const auto size = std::bit_cast<u64>(std::abs(value));
  return std::ldexp(1.0, static_cast<int>(double_exponent(size)) - 1075 + std::countr_zero(double_digits(size)));
}

std::optional<double> exact_unit(const Model& model) {
  if (model.sums_in_floats()) return std::nullopt;
  double unit = 1;
  std::vector<double> largest_sums(model.output_count);
  for (std::size_t tree = 0; tree < model.trees.size(); ++tree) {
    double largest = 0;
    for (const Leaf& leaf : model.trees[tree].leaves) {
      if (leaf.value != 0) unit = std::min(unit, lowest_bit(leaf.value));
      largest = std::max(largest, std::abs(leaf.value));
    }
    largest_sums[tree % largest_sums.size()] += largest;
  }
  return std::ranges::max(largest_sums) < 0x1p53 * unit ? std::optional(unit) : std::nullopt;
}

std::vector<u32> plan_stages(const Model& model) {
  std::vector<u32> ends;
  u32 visits = 0;
  for (u32 round = 0; round < model.round_count(); ++round) {
    u32 depth = 0;
    for (const Tree& tree : std::span(model.trees).subspan(round * model.output_count, model.output_count)) {
      depth = max(depth, tree.depth());
    }
    require_fit(depth <= kDeepestTree, "too deep a tree");
    visits += depth + 2;
    if (visits >= kStageVisits || round + 1 == model.round_count()) {
      ends.push_back(round + 1);
      visits = 0;
    }
  }
  return ends;
}

struct SlotWriter {
  const Coder& coder;
  std::optional<double> unit;
  u32 child_bits;
  std::vector<u64> slots{};
  std::vector<u32> leaf_numbers{};  // by slot
  std::vector<u32> roots{};

  void add_tree(const Tree& tree, std::size_t tree_number) {
    roots.push_back(static_cast<u32>(slots.size()));
    std::vector<i32> places = {tree.root()};
    if (tree.nodes.empty()) {  // a walk starts at a node, so this tree gets one with its leaf on both sides
      add_node({}, ~0, ~0, 1);
      places.push_back(~0);
    }
    for (std::size_t next = 0; next < places.size(); ++next) {
      const i32 place = places[next];
      if (place < 0) {
        add_leaf(tree.leaves[~place].value, ~place);
        continue;
      }
      const Node& node = tree.nodes[place];
      add_node(coder.split(tree_number, place), node.left, node.right, places.size());
      places.insert(places.end(), {node.left, node.right});
    }
  }

  void add_node(CodedSplit split, i32 left, i32 right, u64 left_slot) {
    const u32 test = split.test | (left < 0 ? kTestLeftIsLeaf : 0) | (right < 0 ? kTestRightIsLeaf : 0);
    slots.push_back((u64{split.column} << child_bits | left_slot) << 32 | test);
    leaf_numbers.push_back(0);
  }

  void add_leaf(double value, u32 number) {
    slots.push_back(unit ? static_cast<u64>(static_cast<i64>(value / *unit)) : std::bit_cast<u64>(value));
    leaf_numbers.push_back(number);
  }
};

}  // namespace

Walker::Walker(const compute::Device& device, const Model& model, const Coder& coder)
    : device_(device),
      model_(model),
      coder_(coder),
      unit_(exact_unit(model)),
      child_bits_(32 - std::bit_width(coder.columns().size())),
      stage_ends_(plan_stages(model)) {
  require_fit(model.output_count <= UINT16_MAX, "too many classes");
  SlotWriter writer{coder, unit_, child_bits_};
  for (std::size_t tree = 0; tree < model.trees.size(); ++tree) {
    require_fit(2 * model.trees[tree].nodes.size() >> child_bits_ == 0, "too many features for its largest tree");
    writer.add_tree(model.trees[tree], tree);
  }
  require_fit(writer.slots.size() < kMostSlots, "too many leaves");
  slots_ = compute::upload(device, writer.slots, "the model");
  roots_ = compute::upload(device, writer.roots, "the model");
  leaf_numbers_ = compute::upload(device, writer.leaf_numbers, "the model");
  const u32 rounding_walk = model.sums_in_floats() ? kWalkAddsFloats : kWalkAddsDoubles;
  adding_kernel_ = coder.kernel("predict/walk", unit_ ? kWalkAddsIntegers : rounding_walk);
}

void Walker::walk(compute::Kernel kernel, const CodedChunk& chunk, const compute::Buffer& results) const {
  WalkParams params{.rows = chunk.rows,
                    .slots = slots_.address(),
                    .roots = roots_.address(),
                    .leaf_numbers = leaf_numbers_.address(),
                    .results = results.address(),
                    .child_bits = child_bits_,
                    .class_count = model_.output_count,
                    .tree_count = static_cast<u32>(model_.trees.size()),
                    .first_round = 0,
                    .end_round = 0,
                    .part_rounds = 0};
  // A walk is one long chain of loads, so a batch of rows alone would leave most of the device waiting.
  const bool in_any_order = unit_ || kernel != adding_kernel_;
  const u32 wanted_parts = kFillingGroups / (chunk.group_count() * model_.output_count) + 1;
  for (const u32 end : stage_ends_) {
    params.first_round = std::exchange(params.end_round, end);
    const u32 rounds = end - params.first_round;
    params.part_rounds = in_any_order ? max(kLeastPartRounds, (rounds + wanted_parts - 1) / wanted_parts) : rounds;
    compute::Graph graph(device_);
    graph.dispatch("walk", kernel, params,
                   {chunk.group_count(), model_.output_count, (rounds - 1) / params.part_rounds + 1},
                   {.reads = {chunk.codes}, .writes = {results}});
    graph.submit();
  }
}

void Walker::raw_scores(const FeatureRows& rows, std::span<double> scores) const {
  const std::size_t class_count = model_.output_count;
  coder_.for_each_chunk(rows, kMostChunkRows, class_count * sizeof(u64), [&](const CodedChunk& chunk) {
    const compute::Tensor<double> sums(device_, chunk.rows.row_count * class_count, "the scores");
    sums.fill(0);
    walk(adding_kernel_, chunk, sums);
    const std::span<double> target = scores.subspan(chunk.first_row * class_count, sums.size());
    sums.read(target);
    parallel_ranges(chunk.rows.row_count, kScoresPerTask, [&](std::size_t begin, std::size_t end) {
      for (double* score = &target[begin * class_count]; begin < end; ++begin) {
        for (std::size_t number = 0; number < class_count; ++number, ++score) {
          *score = model_.raw_score(number, unit_ ? static_cast<double>(std::bit_cast<i64>(*score)) * *unit_ : *score);
        }
      }
    });
  });
}

void Walker::find_leaves(const FeatureRows& rows, std::span<u32> leaves) const {
  const std::size_t tree_count = model_.trees.size();
  coder_.for_each_chunk(rows, kMostChunkRows, tree_count * sizeof(u32), [&](const CodedChunk& chunk) {
    const compute::Tensor<u32> found(device_, chunk.rows.row_count * tree_count, "the leaves");
    walk(coder_.kernel("predict/walk", kWalkFindsLeaves), chunk, found);
    found.read(leaves.subspan(chunk.first_row * tree_count, found.size()));
  });
}

}  // namespace trainer::vulkan
