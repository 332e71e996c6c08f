// The rows of every set on the device, and the per-row state that the Vulkan scorer and grower share.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "engine/backend/vulkan/lane.h"
#include "engine/compute/tensor.h"
#include "engine/dataset/dataset.h"
#include "shaders/common/gradient.h"

namespace trainer::vulkan {

// A block's dense bins, which all runs on its set share.
struct SharedBins {
  SharedArray<u8> source;
  compute::Tensor<u8> by_row;
  std::weak_ptr<const compute::Buffer> by_column;  // growers keep it
};

// Consecutive rows of a set, in whole groups: few enough that 8 bytes a row and tree fit one allocation and
// stay below 2 GiB. Arrays count rows from the block's first.
struct DeviceRows {
  u32 first = 0;  // its first row's place in the set
  u32 row_count = 0;

  compute::Tensor<u8> bins;            // [row][row_bytes]; if paged, the scratch block that `page` is unpacked into
  std::shared_ptr<SharedBins> shared;  // unless paged
  compute::Tensor<u8> page;
  compute::Tensor<u32> sparse_starts;  // [row_count + 1], if the layout has sparse features
  compute::Tensor<u32> sparse_cells;
  compute::Tensor<u32> row_numbers;  // if empty, a row's number is first_number + row
  u32 first_number = 0;

  compute::Tensor<u16> leaves;              // [tree][row]; the grower writes them
  compute::Tensor<GradientPair> gradients;  // [tree][row]; training set only; the scorer writes them
  std::array<compute::Tensor<u64>, 2>
      entries;  // likewise; the grower partitions them back and forth. Pages share the first
};

struct SetRows {
  Dataset data;
  std::vector<DeviceRows> blocks;  // none if the set is empty
};

struct Rows {
  explicit Rows(const compute::Device& on) : Rows(on, std::make_unique<Lane>(on), std::make_shared<Uploads>()) {}
  // For a run beside this one, in its convoy. Only one of them may prepare, or make a grower, at a time.
  [[nodiscard]] Rows sibling() const { return {device, lane->sibling(), uploads_}; }

  void load(std::span<const Dataset> datasets);
  // Makes the blocks and `largest` of a run. The scorer calls it first. If the device has no room for the bins with
  // the partition, they are paged (pages.h). Other arrays that find no room are streamed, and those that a tree reads
  // most often get their place first.
  void prepare(u32 tree_count);

  compute::Device device;
  std::unique_ptr<Lane> lane;
  std::vector<SetRows> sets;              // the first trains
  compute::Tensor<GradientPair> largest;  // [tree]; the scorer clears and writes it
  bool is_paged = false;
  std::array<compute::Buffer, 2> page_slots;  // for a Conveyor of the training pages
  compute::Tensor<u16> page_marks;            // as in PagePass

 private:
  using Uploads = std::vector<std::weak_ptr<SharedBins>>;

  Rows(compute::Device on, std::unique_ptr<Lane> own_lane, std::shared_ptr<Uploads> uploads)
      : device(std::move(on)), lane(std::move(own_lane)), uploads_(std::move(uploads)) {}

  std::shared_ptr<SharedBins> share(SharedArray<u8> bins);
  void upload_blocks(SetRows& set, u32 tree_count);
  void make_blocks(u32 tree_count);
  void make_resident_blocks(u32 tree_count);
  void make_pages(u32 tree_count, u64 headroom);

  std::shared_ptr<Uploads> uploads_;
};

}  // namespace trainer::vulkan
