// No row walks a tree here either. Give each leaf of the model a bit, from left to right. A split that sends the row
// right rules out the leaves on its left, whether the row reaches it or not, and the row's leaf is the first of its
// tree that is left. What one feature rules out depends only on its bin, so it is looked up as one mask:
//
//   x <= 1 ? a : (y <= 5 ? b : c)      leaves  a b c
//   x = 3 rules out a                          0 1 1
//   y = 4 rules out nothing                    1 1 1
//   the first that is left is b                0 1 1
#include "engine/predict/cpu/row_predictor.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "engine/base/vectors.h"

namespace trainer {
namespace {

constexpr std::size_t kMostMaskBytes = std::size_t{64} << 20;
// Reading this much of the masks takes as long as walking one tree.
constexpr std::size_t kMaskBytesPerWalk = 1024;

std::size_t group_key(const Node& node) { return 2 * node.feature + (node.zero_is_missing ? 1 : 0); }

}  // namespace

std::size_t RowPredictor::Group::mask_of(double value) const {
  if (categorical) return first_mask + (value > 0 && value < static_cast<double>(mask_count) ? u32(value) : 0);
  if (std::isnan(value) || (zero_is_missing && std::abs(value) <= kLightGbmZero)) return first_mask + mask_count - 1;
  // Without a branch, which a row's values would make unpredictable.
  std::size_t below = 0;
  for (std::size_t length = thresholds.size(); length > 1; length -= length / 2) {
    below += (length / 2) & -static_cast<std::size_t>(thresholds[below + length / 2 - 1] < value);
  }
  return first_mask + below + static_cast<std::size_t>(thresholds[below] < value);
}

// Returns the place of each group, by group_key.
std::vector<u32> RowPredictor::make_groups() {
  std::vector<u32> group_of(2 * model_.schema.features.size(), kNone);
  for (const Tree& tree : model_.trees) {
    for (const Node& node : tree.nodes) {
      u32& place = group_of[group_key(node)];
      if (place == kNone) {
        place = static_cast<u32>(groups_.size());
        groups_.push_back({node.feature, node.categorical(), node.zero_is_missing, 0, 0, {}});
      }
      if (!node.categorical()) groups_[place].thresholds.push_back(node.threshold);
    }
  }
  std::size_t mask_count = 0;
  for (Group& group : groups_) {
    std::ranges::sort(group.thresholds);
    group.thresholds.erase(std::unique(group.thresholds.begin(), group.thresholds.end()), group.thresholds.end());
    group.thresholds.shrink_to_fit();
    group.first_mask = mask_count;
    group.mask_count =
        group.categorical ? model_.schema.features[group.feature].categories.size() + 1 : group.thresholds.size() + 2;
    mask_count += group.mask_count;
  }
  return group_of;
}

void RowPredictor::rule_out(std::size_t mask, std::size_t first_bit, std::size_t end_bit) {
  u8* const bytes = reinterpret_cast<u8*>(&masks_[mask * lines_per_mask_]);
  for (std::size_t bit = first_bit; bit < end_bit; ++bit) bytes[bit / 8] &= static_cast<u8>(~(1U << (bit % 8)));
}

// A numeric split marks only the first bin that goes right; the constructor passes that on to the later ones.
void RowPredictor::add_tree(const Tree& tree, u32 first_byte, std::span<const u32> group_of) {
  const std::size_t first_leaf = values_.size();
  starts_.push_back({first_byte, static_cast<u32>(first_leaf)});
  values_.resize(first_leaf + tree.leaves.size());
  std::vector<u32> leaves_under(tree.nodes.size());
  const auto leaf_count = [&](i32 place) { return place < 0 ? 1 : leaves_under[place]; };
  for (std::size_t node = tree.nodes.size(); node-- > 0;) {
    leaves_under[node] = leaf_count(tree.nodes[node].left) + leaf_count(tree.nodes[node].right);
  }
  std::vector<std::pair<i32, u32>> pending = {{tree.root(), 0}};  // a place, and its first leaf from the left
  while (!pending.empty()) {
    const auto [place, begin] = pending.back();
    pending.pop_back();
    if (place < 0) {
      values_[first_leaf + begin] = tree.leaves[~place].value;
      continue;
    }
    const Node& node = tree.nodes[place];
    const Group& group = groups_[group_of[group_key(node)]];
    const std::size_t first_bit = std::size_t{8} * first_byte + begin;
    const auto goes_right = [&](std::size_t mask) {
      rule_out(group.first_mask + mask, first_bit, first_bit + leaf_count(node.left));
    };
    if (group.categorical) {
      for (std::size_t category = 0; category < group.mask_count; ++category) {
        if (!node.has_category(category)) goes_right(category);
      }
    } else {
      goes_right(std::ranges::upper_bound(group.thresholds, node.threshold) - group.thresholds.begin());
      if (!node.missing_left) goes_right(group.mask_count - 1);
    }
    pending.emplace_back(node.left, begin);
    pending.emplace_back(node.right, begin + leaf_count(node.left));
  }
}

RowPredictor::RowPredictor(const Model& model) : model_(model) {
  const std::vector<u32> group_of = make_groups();
  if (groups_.empty() || model.has_linear_leaves()) return;
  const auto bytes_of = [](const Tree& tree) { return static_cast<u32>((tree.leaves.size() + 7) / 8); };
  std::size_t mask_bytes = sizeof(u64);  // the last tree's bits are read as a whole word too
  for (const Tree& tree : model.trees) mask_bytes += bytes_of(tree);
  const std::size_t mask_count = groups_.back().first_mask + groups_.back().mask_count;
  if (mask_count * mask_bytes > kMostMaskBytes ||
      groups_.size() * mask_bytes > kMaskBytesPerWalk * model.trees.size()) {
    return;
  }
  lines_per_mask_ = (mask_bytes + sizeof(Line) - 1) / sizeof(Line);
  Line all_open{};
  all_open.words.fill(~u64{0});
  masks_.assign(mask_count * lines_per_mask_, all_open);
  u32 first_byte = 0;
  for (const Tree& tree : model.trees) {
    add_tree(tree, first_byte, group_of);
    first_byte += bytes_of(tree);
  }
  for (const Group& group : groups_) {
    Line* const lines = &masks_[group.first_mask * lines_per_mask_];
    for (std::size_t line = 0; line < group.thresholds.size() * lines_per_mask_; ++line) {
      for (std::size_t word = 0; word < 8; ++word) lines[line + lines_per_mask_].words[word] &= lines[line].words[word];
    }
  }
}

// A tree's last leaf is never ruled out, so the search ends within its own bits.
template <typename Sum>
void RowPredictor::add_leaves(const u8* open, std::span<double> scores) const {
  const Start* const starts = starts_.data();
  const double* const values = values_.data();
  for (std::size_t output = 0; output < scores.size(); ++output) {
    double sum = 0;
    for (std::size_t tree = output; tree < starts_.size(); tree += scores.size()) {
      u64 bits = 0;
      auto [byte, leaf] = starts[tree];
      for (std::memcpy(&bits, open + byte, 8); bits == 0; leaf += 64) std::memcpy(&bits, open + (byte += 8), 8);
      sum = static_cast<Sum>(sum + values[leaf + std::countr_zero(bits)]);
    }
    scores[output] = model_.raw_score(output, sum);
  }
}

void RowPredictor::raw_scores(std::span<const double> row, std::span<double> scores) const {
  if (masks_.empty()) {
    std::ranges::copy(model_.raw_scores(row), scores.begin());
    return;
  }
  thread_local std::vector<const Line*> chosen_masks;
  thread_local std::vector<Line> open_lines;
  chosen_masks.resize(groups_.size());
  open_lines.resize(lines_per_mask_);
  const std::span<const Line*> chosen = chosen_masks;
  const std::span<Line> open = open_lines;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    chosen[i] = &masks_[groups_[i].mask_of(row[groups_[i].feature]) * lines_per_mask_];
  }
  with_widest_vectors([&]<std::size_t kBytes>() {
    constexpr std::size_t kParts = sizeof(Line) / kBytes;
    for (std::size_t line = 0; line < open.size(); ++line) {
      Vector<u64, kBytes> bits[kParts];  // NOLINT(modernize-avoid-c-arrays): std::array would drop the attribute
#pragma GCC unroll 4
      for (std::size_t part = 0; part < kParts; ++part) bits[part] = ~Vector<u64, kBytes>{};
      for (const Line* mask : chosen) {
#pragma GCC unroll 4
        for (std::size_t part = 0; part < kParts; ++part) {
          bits[part] &= reinterpret_cast<const Vector<u64, kBytes>*>(mask + line)[part];
        }
      }
#pragma GCC unroll 4
      for (std::size_t part = 0; part < kParts; ++part) vector_at<kBytes>(open[line].words.data(), part) = bits[part];
    }
  });
  const u8* const bytes = reinterpret_cast<const u8*>(open.data());
  model_.sums_in_floats() ? add_leaves<float>(bytes, scores) : add_leaves<double>(bytes, scores);
}

}  // namespace trainer
