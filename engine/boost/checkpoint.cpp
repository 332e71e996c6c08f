#include "engine/boost/checkpoint.h"

#include <algorithm>
#include <cmath>

#include "engine/base/bytes.h"
#include "engine/base/checksum.h"
#include "engine/base/read_file.h"

namespace trainer {
namespace {

constexpr std::string_view kMagic = "TRAINCKP";
constexpr u32 kFormatVersion = 1;
constexpr std::size_t kCountBytes = sizeof(u64);
constexpr std::size_t kLeastBranchBytes = 4 * sizeof(u32) + kCountBytes;
constexpr std::size_t kLeastTreeBytes = 3 * kCountBytes + sizeof(FittedLeaf);
static_assert(sizeof(FittedLeaf) == 3 * sizeof(u64));

void require_magic(std::string_view bytes, const std::string& name) {
  if (!bytes.starts_with(kMagic)) fail(Fault::kData, "{}: the file is not a checkpoint", name);
}

void write_tree(ByteWriter& writer, const FittedTree& tree) {
  writer.put_count(tree.branches.size());
  for (const Branch& branch : tree.branches) {
    writer.put(branch.feature);
    writer.put(branch.choice);
    writer.put(branch.left);
    writer.put(branch.right);
    writer.put_array(branch.left_bins);
  }
  writer.put_array(tree.gains);
  writer.put_array(tree.leaves);
}

// Whether the branches are numbered as growth numbers them: each has one parent, which comes before it, and hands its
// own leaf number to the left and the next new one to the right.
bool is_in_growth_order(const BinnedTree& branches) {
  std::vector<u32> leaf_numbers(branches.size(), kNone);
  if (!branches.empty()) leaf_numbers[0] = 0;
  const auto hand_down = [&](u32 parent, i32 child, u32 leaf) {
    if (child < 0) return static_cast<u32>(~child) == leaf;
    const auto branch = static_cast<u32>(child);
    return branch > parent && branch < branches.size() && std::exchange(leaf_numbers[branch], leaf) == kNone;
  };
  for (u32 branch = 0; branch < branches.size(); ++branch) {
    if (leaf_numbers[branch] == kNone || !hand_down(branch, branches[branch].left, leaf_numbers[branch]) ||
        !hand_down(branch, branches[branch].right, branch + 1)) {
      return false;
    }
  }
  return true;
}

FittedTree read_tree(ByteReader& reader) {
  FittedTree tree;
  tree.branches.resize(reader.get_count(kLeastBranchBytes));
  for (Branch& branch : tree.branches) {
    branch.feature = reader.get<u32>();
    branch.choice = reader.get<u32>();
    branch.left = reader.get<i32>();
    branch.right = reader.get<i32>();
    branch.left_bins = reader.get_array<u32>();
  }
  tree.gains = reader.get_array<double>();
  tree.leaves = reader.get_array<FittedLeaf>();
  reader.require(tree.gains.size() == tree.branches.size() && is_in_growth_order(tree.branches), "a tree's shape");
  const auto is_finite = [](double value) { return std::isfinite(value); };
  reader.require(std::ranges::all_of(tree.gains, is_finite) &&
                     std::ranges::all_of(tree.leaves, is_finite, &FittedLeaf::output) &&
                     std::ranges::all_of(tree.leaves, is_finite, &FittedLeaf::hessian),
                 "a tree's values");
  return tree;
}

BoostState read_state(ByteReader& reader) {
  BoostState state;
  state.rounds.resize(reader.get_count(kCountBytes + kLeastTreeBytes));
  for (Round& round : state.rounds) {
    round.resize(reader.get_count(kLeastTreeBytes));
    for (std::size_t output = 0; output < round.size(); ++output) {
      round[output] = read_tree(reader);
      reader.require(round[output].leaves.size() == shape_of(round, output).branches.size() + 1, "a tree's shape");
    }
  }
  state.history.resize(reader.get_count(3 * kCountBytes));
  for (Curve& curve : state.history) {
    curve.set = reader.get_text();
    curve.metric = reader.get_text();
    curve.values = reader.get_array<double>();
    reader.require(curve.values.size() == state.rounds.size(), "the history");
  }
  return state;
}

// Bin 0 always goes right.
bool holds_only_categories(std::span<const u32> words, u32 bin_count) {
  if (words.size() != (bin_count + 31) / 32) return false;
  return (words.front() & 1U) == 0 && (words.back() >> (bin_count - 1) % 32) <= 1;
}

bool branch_fits(const Branch& branch, const Layout& layout) {
  if (branch.feature >= layout.features.size()) return false;
  const FeatureLayout& feature = layout.features[branch.feature];
  if (feature.bin_count < 2) return false;
  if (feature.categorical != 0) return holds_only_categories(branch.left_bins, feature.bin_count);
  return branch.left_bins.empty() && (branch.choice >> 1) < value_bin_count(feature);
}

}  // namespace

std::string encode_checkpoint(std::span<const Parameter> identity, const BoostState& state) {
  ByteWriter writer;
  writer.put_raw(kMagic);
  writer.put(kFormatVersion);
  writer.put_count(identity.size());
  for (const Parameter& entry : identity) {
    writer.put_text(entry.name);
    writer.put_text(entry.value);
  }
  writer.put_count(state.rounds.size());
  for (const Round& round : state.rounds) {
    writer.put_count(round.size());
    for (const FittedTree& tree : round) write_tree(writer, tree);
  }
  writer.put_count(state.history.size());
  for (const Curve& curve : state.history) {
    writer.put_text(curve.set);
    writer.put_text(curve.metric);
    writer.put_array(curve.values);
  }
  if (!state.rounds.empty() && !state.rounds.front().front().linear.empty()) {
    for (const Round& round : state.rounds) {
      for (const FittedTree& tree : round) write_linear_leaves(writer, tree.linear);
    }
  }
  writer.put(checksum(writer.bytes()));
  return writer.take();
}

std::string read_checkpoint_bytes(const std::string& path) {
  return read_file(path, [&](std::string_view start) {
    require_magic(start, path);
    return std::string::npos;
  });
}

Checkpoint decode_checkpoint(std::string_view bytes, const std::string& name) {
  require_magic(bytes, name);
  ByteReader reader(bytes.substr(kMagic.size()), name);
  if (const auto version = reader.get<u32>(); version != kFormatVersion) {
    fail(Fault::kData, "{}: the checkpoint has format version {}; this program reads version {}", name, version,
         kFormatVersion);
  }
  const std::size_t body_bytes = bytes.size() - sizeof(u64);
  reader.require(ByteReader(bytes.substr(body_bytes), name).get<u64>() == checksum(bytes.substr(0, body_bytes)),
                 "the checksum differs");

  Checkpoint checkpoint;
  checkpoint.identity.resize(reader.get_count(2 * kCountBytes));
  for (Parameter& entry : checkpoint.identity) {
    entry.name = reader.get_text();
    entry.value = reader.get_text();
  }
  checkpoint.state = read_state(reader);
  if (reader.bytes_left() > sizeof(u64)) {
    for (Round& round : checkpoint.state.rounds) {
      for (FittedTree& tree : round) tree.linear = read_linear_leaves(reader, tree.leaves.size());
    }
  }
  reader.require(reader.bytes_left() == sizeof(u64), "its length");
  return checkpoint;
}

void check_state_fits(const BoostState& state, const BoostState& fresh, const GrowthPlan& growth, const Layout& layout,
                      const std::string& name, u32 output_count) {
  const auto same_curve = [](const Curve& a, const Curve& b) { return a.set == b.set && a.metric == b.metric; };
  const auto tree_fits = [&](const FittedTree& tree) {
    return tree.leaves.size() <= growth.rules.max_leaves &&
           std::ranges::all_of(tree.branches, [&](const Branch& branch) { return branch_fits(branch, layout); });
  };
  const auto round_fits = [&](const Round& round) {
    for (std::size_t output = 0; output < round.size(); ++output) {
      const FittedTree& tree = round[output];
      const bool has_shape = output < growth.tree_count;
      if (tree.leaves.size() != (has_shape ? tree : round.front()).branches.size() + 1 ||
          (!has_shape && !tree.branches.empty()) || !tree_fits(tree)) {
        return false;
      }
    }
    return round.size() == output_count;
  };
  if (!std::ranges::equal(state.history, fresh.history, same_curve) || !std::ranges::all_of(state.rounds, round_fits)) {
    fail(Fault::kData, "{}: the file is damaged (its trees or history do not fit the data)", name);
  }
}

}  // namespace trainer
