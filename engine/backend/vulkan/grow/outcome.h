// A round's finished trees: one buffer on the device, and its copy on the host.
#pragma once

#include <span>
#include <vector>

#include "engine/compute/ferry.h"
#include "engine/dataset/dataset.h"
#include "engine/grow/grower.h"
#include "shaders/grow/state.h"

namespace trainer::vulkan {

class Outcome {
 public:
  // The arrays of the same names in Growth.
  struct Arrays {
    compute::Buffer all;
    compute::Tensor<TreeState> trees;
    compute::Tensor<DeviceBranch> branches;
    compute::Tensor<LeafSums> leaf_sums;
    compute::Tensor<u32> branch_bins;
  };

  Outcome() = default;
  Outcome(const compute::Device& device, u32 tree_count, u32 max_leaves, u32 category_words);

  [[nodiscard]] const Arrays& device() const { return device_; }
  [[nodiscard]] const Arrays& host() const { return host_; }

  // Both from the host's copy. It is sound if every number that indexes an array lies within it.
  [[nodiscard]] bool is_sound(const Layout& layout) const;
  [[nodiscard]] std::vector<GrownTree> decode(const Layout& layout) const;
  // Makes `trees` the device's finished trees.
  void upload(std::span<const BinnedTree> trees) const;
  // Likewise, with the ferry's next run. Their `rules` may be absent, and matter only to leaf sums.
  void send(compute::Ferry& ferry, std::span<const BinnedTree> trees, std::span<const TreeRules> rules) const;

 private:
  struct Encoded {
    std::vector<TreeState> states;
    std::vector<DeviceBranch> branches;
    std::vector<u32> words;
  };

  [[nodiscard]] Encoded encode(std::span<const BinnedTree> trees, std::span<const TreeRules> rules) const;

  u32 max_leaves_ = 0;
  u32 category_words_ = 0;
  Arrays device_;
  Arrays host_;
};

}  // namespace trainer::vulkan
