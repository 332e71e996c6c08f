// Sizes that change how fast trees grow on a device, and never which trees.
#pragma once

#include <string_view>

#include "engine/compute/device.h"
#include "shaders/common/portable.h"

namespace trainer::vulkan {

struct GpuTuning {
  u32 partition_threads = 256;
  u32 partition_entries = 8;  // per invocation
  u32 histogram_threads = 256;
  u32 histogram_rows = 2;         // per invocation and step
  u32 histogram_groups = 16;      // workgroups to aim for in a wave
  u32 min_histogram_rows = 4096;  // per workgroup
  u32 filling_groups = 16;        // workgroups that fill the device; past them, each takes more rows..
  u32 large_histogram_rows = 1;   // ..up to these
  u32 search_groups = 64;         // workgroups per node, beyond which each takes several pieces
  u32 search_threads = 32;
  u32 category_threads = 64;  // for features of up to 256 bins
  u32 direct_groups = 0;      // a stage with at most this many workgroups is dispatched at its greatest size
  u32 select_threads = 128;   // twice the most expansions a tree has in one wave
  u32 place_threads = 256;
  u32 place_rows = 2;      // per invocation and step
  u32 place_groups = 0;    // workgroups to aim for; 0 gives each a short run of rows
  u32 place_cache = 1024;  // branches and leaves kept in shared memory
  u32 column_copy = 1;     // keep the bins by column too, where memory allows
  u32 max_slots = ~0U;     // histograms per tree
  u32 small_rows = 0;      // over a round's trees; up to these, see tuning_for_rows
  u32 sifted_rows = 0;     // likewise, times the tiles of a row; up to these, histograms do not wait for the partition
  u32 small_histogram_rows = 1024;  // min_histogram_rows on a small table
  u32 stacks = 0;                   // runs side by side share their dispatches
  u32 doubt_sixteenths = 14;
  u32 doubt_bytes = 1U << 17;  // bins of a node that is small enough to expand on a guess
};

// The defaults for a device, and for a run that is alone on it or not, changed by the environment's
// TRAINER_VULKAN_TUNING.
GpuTuning tuning_for(const compute::DeviceInfo& device, bool is_alone = true);

// A small table cannot fill a GPU, and is done sooner by more workgroups that each do less.
GpuTuning tuning_for_rows(GpuTuning tuning, u64 row_count, bool sifts);

// Applies "name=value,name=value".
void apply_tuning(std::string_view settings, GpuTuning& tuning);

}  // namespace trainer::vulkan
