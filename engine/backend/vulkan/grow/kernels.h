// The growth kernels, in the variants and sizes that suit a device.
#pragma once

#include "engine/backend/vulkan/grow/tuning.h"
#include "engine/compute/device.h"

namespace trainer::vulkan {

inline constexpr u32 kTransposeThreads = 256;
inline constexpr u32 kInheritThreads = 64;
inline constexpr u32 kRefineThreads = 128;

// What a run's kernels depend on besides the device.
struct KernelNeeds {
  u32 hessian_bits = 0;   // as in GrowthRules
  u32 category_bins = 0;  // of the largest categorical feature; 0 if there is none
  bool sparse = false;
  bool sifts = false;
};

struct WaveKernel {
  compute::Kernel plain = nullptr;
  compute::Kernel direct = nullptr;  // for a dispatch of known size: the stacked variant, where runs share dispatches
};

struct GrowKernels {
  // Compiles in parallel those that the device does not have yet.
  GrowKernels(const compute::Device& device, const GpuTuning& tuning, const KernelNeeds& needs);

  compute::Kernel transpose = nullptr;
  compute::Kernel quantize = nullptr;
  compute::Kernel refine = nullptr;
  compute::Kernel begin = nullptr;
  WaveKernel partition;
  WaveKernel histogram;
  WaveKernel sparse_histogram;
  WaveKernel inherit;
  WaveKernel search;
  WaveKernel search_categories;
  WaveKernel select;
  compute::Kernel place = nullptr;
};

}  // namespace trainer::vulkan
