// Puts a grower's case on a device, and takes its results back.
#pragma once

#include "engine/backend/vulkan/rows.h"
#include "tests/grow/cases.h"

namespace trainer::test {

inline void write_gradients(const GrowCase& input, const vulkan::Rows& rows) {
  const std::size_t row_count = input.sets.front().row_count;
  for (const vulkan::DeviceRows& block : rows.sets.front().blocks) {
    for (std::size_t tree = 0; tree < input.plan.tree_count; ++tree) {
      block.gradients.slice(tree * block.row_count, block.row_count)
          .write(std::span(input.gradients).subspan(tree * row_count + block.first, block.row_count));
    }
  }
  rows.largest.write(input.largest);
}

// Also overwrites them on the device.
inline LeafNumbers take_leaves(const vulkan::Rows& rows, std::size_t tree_count) {
  LeafNumbers result;
  for (const vulkan::SetRows& set : rows.sets) {
    std::vector<u16>& leaves = result.emplace_back(set.data.row_count * tree_count);
    for (const vulkan::DeviceRows& block : set.blocks) {
      for (std::size_t tree = 0; tree < tree_count; ++tree) {
        block.leaves.slice(tree * block.row_count, block.row_count)
            .read(std::span(leaves).subspan(tree * set.data.row_count + block.first, block.row_count));
      }
      block.leaves.fill(~0U);
    }
  }
  return result;
}

}  // namespace trainer::test
