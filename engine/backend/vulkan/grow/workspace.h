// The device memory in which a run's trees grow. shaders/grow/state.h describes the arrays.
#pragma once

#include <vector>

#include "engine/backend/vulkan/grow/outcome.h"
#include "engine/backend/vulkan/grow/search_plan.h"
#include "engine/backend/vulkan/grow/tuning.h"
#include "engine/backend/vulkan/rows.h"
#include "engine/grow/grower.h"

namespace trainer::vulkan {

// How many parts of `size` cover `count`.
inline u32 parts_of(u64 count, u64 size) { return static_cast<u32>((count + size - 1) / size); }

// Whether the table is small enough for children to be sifted (state.h).
bool may_sift(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning);

// One block of one set, as the kernels see it.
struct BlockWork {
  GrowParams params{};
  std::vector<compute::Buffer> inputs;
  compute::Buffer leaves;
  std::shared_ptr<const compute::Buffer> column_bins;
  bool fills_column_bins = false;  // otherwise another run has
};

class Workspace {
 public:
  // Histograms take what memory is left; with fewer of them, waves are smaller and subtract less often.
  Workspace(const Rows& rows, const GrowthPlan& plan, const SearchPlan& search, const GpuTuning& tuning);

  // The array of `growth` that starts at `address`.
  [[nodiscard]] const compute::Buffer& array_at(u64 address) const {
    return *std::ranges::find(state, address, &compute::Buffer::address);
  }

  // What the wave of this number, counted from the root's, cannot exceed.
  [[nodiscard]] WaveSize greatest_wave(u32 number) const;

  Growth growth{};
  std::vector<std::vector<BlockWork>> sets;
  Outcome outcome;
  compute::Tensor<WaveSize> wave_sizes;
  std::vector<compute::Buffer> slots;
  // Everything that waves write.
  std::vector<compute::Buffer> state;

 private:
  template <typename T>
  u64 reserve(std::size_t count, const char* purpose);
  template <typename T>
  u64 provide(const std::vector<T>& values);

  void describe_blocks(const Rows& rows);
  void share_entries(const Rows& rows);
  void reserve_column_bins(const Rows& rows, u64 spare_bytes);
  void reserve_slots(const GpuTuning& tuning);
  void reserve_trays();
  void reserve_waves(const Rows& rows, const GpuTuning& tuning);
  [[nodiscard]] u64 free_bytes() const;
  [[nodiscard]] u64 slot_bytes() const;

  compute::Device device_;
  u64 block_rows_ = 0;  // in the mean
  std::vector<compute::Buffer> constants_;
};

}  // namespace trainer::vulkan
