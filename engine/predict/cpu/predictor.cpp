// No row walks a tree here. Each node is visited once for a block of 512 rows, with bitwise operations.
//
// Number a tree's leaves from left to right, and let S[j] be the rows whose leaf is number j or later. A node
// whose leaves run from a up to b, and whose right side starts at j, gives S[j] in one step: a row that
// answers "right" is in S[j] if it is in S[a], and any other row if it is in S[b]. Bit k of a row's leaf
// number is then the parity of the sets S[j] that hold it, over those j that 2^k divides.
// The cost depends on the number of nodes, not on the tree's shape.
#include "engine/predict/cpu/predictor.h"

#include <algorithm>
#include <array>
#include <bit>
#include <tuple>
#include <vector>

#include "engine/base/parallel.h"
#include "engine/base/vectors.h"
#include "engine/columns/feature_reader.h"
#include "engine/model/sparse_features.h"
#include "engine/predict/cpu/conditions.h"

namespace trainer {
namespace {

// Leaf values of this many trees are added for each load and store of a row's sum.
constexpr std::size_t kTreesAbreast = 8;
constexpr std::size_t kBlockBytes = sizeof(RowSet);

// One node. Its fields are byte offsets into arrays of RowSet, which saves the inner loop four shifts.
struct Step {
  u32 condition;
  u32 begin;   // a
  u32 middle;  // j
  u32 end;     // b
};

struct FlatTree {
  std::vector<Step> steps;        // breadth first, so that neighbouring steps are independent
  std::vector<double> values;     // from left to right
  std::vector<u32> leaf_numbers;  // likewise
};

// One value for each row of a block, in the order that transposing bits gives: see slot_of.
template <typename T>
struct alignas(64) Slots : std::array<T, kBlockRows> {};

std::size_t slot_of(std::size_t row) { return row % 8 * kBlockBytes + row / 8; }

// What a thread needs for a block of rows.
struct Scratch {
  std::vector<RowSet> conditions;
  std::vector<RowSet> later;  // S
  std::tuple<std::array<Slots<u8>, kTreesAbreast>, std::array<Slots<u32>, kTreesAbreast>> places;
  Slots<double> sums;

  // A byte is enough where no tree has more than 256 leaves.
  template <typename Place>
  Slots<Place>& places_of(std::size_t tree) {
    return std::get<std::array<Slots<Place>, kTreesAbreast>>(places)[tree];
  }
};

FlatTree flatten(const Tree& tree, std::size_t tree_number, const Conditions& conditions) {
  std::vector<u32> leaves_under(tree.nodes.size());
  const auto leaf_count = [&](i32 place) { return place < 0 ? 1 : leaves_under[place]; };
  for (std::size_t node = tree.nodes.size(); node-- > 0;) {
    leaves_under[node] = leaf_count(tree.nodes[node].left) + leaf_count(tree.nodes[node].right);
  }

  FlatTree flat{{}, std::vector<double>(tree.leaves.size()), std::vector<u32>(tree.leaves.size())};
  const auto offset = [](std::size_t set) { return static_cast<u32>(set * kBlockBytes); };
  std::vector<std::pair<i32, u32>> queue = {{tree.root(), 0}};  // a place, and its first leaf from the left
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const auto [place, begin] = queue[next];
    if (place < 0) {
      flat.values[begin] = tree.leaves[~place].value;
      flat.leaf_numbers[begin] = ~place;
      continue;
    }
    const Node& node = tree.nodes[place];
    const u32 middle = begin + leaf_count(node.left);
    flat.steps.push_back({offset(conditions.set_of(tree_number, place)), offset(begin), offset(middle),
                          offset(begin + leaves_under[place])});
    queue.emplace_back(node.left, begin);
    queue.emplace_back(node.right, middle);
  }
  return flat;
}

template <std::size_t kBytes>
Vector<u64, kBytes>& bits_at(RowSet* sets, std::size_t offset_bytes) {
  return *reinterpret_cast<Vector<u64, kBytes>*>(reinterpret_cast<char*>(sets) + offset_bytes);
}

template <std::size_t kBytes>
void fill_later_sets(const FlatTree& tree, RowSet* conditions, RowSet* later) {
  later[0].words.fill(~u64{0});
  later[tree.values.size()] = {};
  for (const Step step : tree.steps) {
#pragma GCC unroll 4
    for (std::size_t part = 0; part < kBlockBytes; part += kBytes) {
      const Vector<u64, kBytes>& right = bits_at<kBytes>(conditions, step.condition + part);
      bits_at<kBytes>(later, step.middle + part) =
          (right & bits_at<kBytes>(later, step.begin + part)) | bits_at<kBytes>(later, step.end + part);
    }
  }
}

// Within each byte lane, exchanges bit i of vector k with bit k of vector i.
template <std::size_t kBytes>
void transpose_bits(Vector<u64, kBytes>* planes) {
  constexpr std::array<u64, 3> kMasks = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f};
#pragma GCC unroll 3
  for (std::size_t stage = 0; stage < kMasks.size(); ++stage) {
    const std::size_t distance = std::size_t{1} << stage;
#pragma GCC unroll 8
    for (std::size_t low = 0; low < 8; ++low) {
      if ((low & distance) != 0) continue;
      const Vector<u64, kBytes> change = ((planes[low] >> distance) ^ planes[low + distance]) & kMasks[stage];
      planes[low + distance] ^= change;
      planes[low] ^= change << distance;
    }
  }
}

// Gives bits `lowest` to `lowest` + 7 of each row's place. `parity` carries the bit above them in, and theirs out.
template <std::size_t kBytes>
void gather_byte(RowSet* later, std::size_t leaf_count, unsigned lowest, RowSet& parity, Slots<u8>& bytes) {
  for (std::size_t part = 0; part < kBlockBytes; part += kBytes) {
    Vector<u64, kBytes> planes[8];  // NOLINT(modernize-avoid-c-arrays): std::array would drop the vector attribute
    Vector<u64, kBytes> bits = bits_at<kBytes>(&parity, part);
    for (unsigned plane = 8; plane-- > 0;) {
      const std::size_t unit = std::size_t{1} << (lowest + plane);
#pragma GCC unroll 4
      for (std::size_t set = unit; set < leaf_count; set += 2 * unit) {
        bits ^= bits_at<kBytes>(later, set * kBlockBytes + part);
      }
      planes[plane] = bits;
    }
    bits_at<kBytes>(&parity, part) = bits;
    transpose_bits<kBytes>(planes);
#pragma GCC unroll 8
    for (std::size_t plane = 0; plane < 8; ++plane) {
      *reinterpret_cast<Vector<u64, kBytes>*>(&bytes[plane * kBlockBytes + part]) = planes[plane];
    }
  }
}

// Each row's leaf, counted from the left.
template <std::size_t kBytes>
void find_places(const FlatTree& tree, Scratch& scratch, Slots<u8>& places) {
  fill_later_sets<kBytes>(tree, scratch.conditions.data(), scratch.later.data());
  RowSet parity;
  gather_byte<kBytes>(scratch.later.data(), tree.values.size(), 0, parity, places);
}

template <std::size_t kBytes>
void find_places(const FlatTree& tree, Scratch& scratch, Slots<u32>& places) {
  fill_later_sets<kBytes>(tree, scratch.conditions.data(), scratch.later.data());
  const std::size_t leaf_count = tree.values.size();
  unsigned lowest = (std::max<unsigned>(std::bit_width(leaf_count - 1), 1) - 1) / 8 * 8;
  RowSet parity;
  Slots<u8> bytes;
  gather_byte<kBytes>(scratch.later.data(), leaf_count, lowest, parity, bytes);
  for (std::size_t slot = 0; slot < kBlockRows; ++slot) places[slot] = bytes[slot];
  while (lowest > 0) {
    lowest -= 8;
    gather_byte<kBytes>(scratch.later.data(), leaf_count, lowest, parity, bytes);
    for (std::size_t slot = 0; slot < kBlockRows; ++slot) places[slot] = places[slot] << 8 | bytes[slot];
  }
}

// Adds kCount trees to the sums, in order; they lie `stride` apart.
template <typename Sum, typename Place, std::size_t kCount>
void add_trees(const FlatTree* trees, std::size_t stride, Scratch& scratch) {
  std::array<const double*, kCount> values{};
  for (std::size_t tree = 0; tree < kCount; ++tree) {
    with_widest_vectors([&]<std::size_t kBytes>() {
      find_places<kBytes>(trees[tree * stride], scratch, scratch.places_of<Place>(tree));
    });
    values[tree] = trees[tree * stride].values.data();
  }
  for (std::size_t slot = 0; slot < kBlockRows; ++slot) {
    double sum = scratch.sums[slot];
#pragma GCC unroll 8
    for (std::size_t tree = 0; tree < kCount; ++tree) {
      sum = static_cast<Sum>(sum + values[tree][scratch.places_of<Place>(tree)[slot]]);
    }
    scratch.sums[slot] = sum;
  }
}

template <typename Sum, typename Place>
void sum_class(std::span<const FlatTree> trees, std::size_t first, std::size_t stride, Scratch& scratch) {
  scratch.sums.fill(0);
  std::size_t tree = first;
  for (; tree + (kTreesAbreast - 1) * stride < trees.size(); tree += kTreesAbreast * stride) {
    add_trees<Sum, Place, kTreesAbreast>(&trees[tree], stride, scratch);
  }
  for (; tree < trees.size(); tree += stride) add_trees<Sum, Place, 1>(&trees[tree], stride, scratch);
}

double value_in(const FeatureColumn& column, std::size_t row) {
  if (!column.sparse) return column.values[row];
  const auto entry = std::ranges::lower_bound(column.rows, row);
  return entry != column.rows.end() && *entry == row ? column.values[entry - column.rows.begin()] : column.absent;
}

// Linear leaves need the row's values as well as its leaf.
void score_by_walking(const Model& model, const FeatureRows& rows, std::span<double> scores) {
  const std::vector<u32> used = rows.columns == nullptr ? std::vector<u32>() : used_features(model);
  parallel_ranges(rows.count, kBlockRows, [&](std::size_t begin, std::size_t end) {
    std::vector<double> gathered(model.schema.features.size());
    for (std::size_t row = begin; row < end; ++row) {
      for (const u32 feature : used) gathered[feature] = value_in(rows.columns[feature], rows.first_row + row);
      const std::span<const double> values =
          rows.columns == nullptr ? rows.slice(row, row + 1).values : std::span<const double>(gathered);
      std::ranges::copy(model.raw_scores(values), &scores[row * model.output_count]);
    }
  });
}

}  // namespace

struct Predictor::Tables {
  explicit Tables(const Model& model) : conditions(model), trees(model.trees.size()) {
    parallel_for(trees.size(), [&](std::size_t tree) { trees[tree] = flatten(model.trees[tree], tree, conditions); });
    for (const Tree& tree : model.trees) most_leaves = std::max(most_leaves, tree.leaves.size());
  }

  // Calls task(first row, row count, scratch) for each block, with its conditions answered.
  template <typename Task>
  void for_each_block(const FeatureRows& rows, const Task& task) const {
    std::vector<Scratch> scratches(thread_count());
    parallel_ranges(rows.count, kBlockRows, [&](std::size_t begin, std::size_t end) {
      Scratch& scratch = scratches[thread_index()];
      scratch.conditions.resize(conditions.set_count());
      scratch.later.resize(most_leaves + 1);
      conditions.answer(rows.slice(begin, end), scratch.conditions);
      task(begin, end - begin, scratch);
    });
  }

  Conditions conditions;
  std::vector<FlatTree> trees;
  std::size_t most_leaves = 0;
};

Predictor::Predictor(const Model& model) : model_(model), tables_(std::make_unique<Tables>(model)) {}

Predictor::~Predictor() = default;

void Predictor::raw_scores(const FeatureRows& rows, std::span<double> scores) const {
  const std::size_t class_count = model_.output_count;
  if (model_.has_linear_leaves()) return score_by_walking(model_, rows, scores);
  const bool fits_bytes = tables_->most_leaves <= 256;
  const auto add_up = model_.sums_in_floats() ? (fits_bytes ? sum_class<float, u8> : sum_class<float, u32>)
                                              : (fits_bytes ? sum_class<double, u8> : sum_class<double, u32>);
  tables_->for_each_block(rows, [&](std::size_t first, std::size_t count, Scratch& scratch) {
    for (std::size_t class_number = 0; class_number < class_count; ++class_number) {
      add_up(tables_->trees, class_number, class_count, scratch);
      for (std::size_t row = 0; row < count; ++row) {
        scores[(first + row) * class_count + class_number] = model_.raw_score(class_number, scratch.sums[slot_of(row)]);
      }
    }
  });
}

void Predictor::find_leaves(const FeatureRows& rows, std::span<u32> leaves) const {
  const std::vector<FlatTree>& trees = tables_->trees;
  tables_->for_each_block(rows, [&](std::size_t first, std::size_t count, Scratch& scratch) {
    Slots<u32>& places = scratch.places_of<u32>(0);
    for (std::size_t tree = 0; tree < trees.size(); ++tree) {
      with_widest_vectors([&]<std::size_t kBytes>() { find_places<kBytes>(trees[tree], scratch, places); });
      for (std::size_t row = 0; row < count; ++row) {
        leaves[(first + row) * trees.size() + tree] = trees[tree].leaf_numbers[places[slot_of(row)]];
      }
    }
  });
}

}  // namespace trainer
