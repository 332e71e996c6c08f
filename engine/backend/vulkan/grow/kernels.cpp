#include "engine/backend/vulkan/grow/kernels.h"

#include <vector>

#include "shaders/grow/state.h"

namespace trainer::vulkan {
namespace {

std::vector<u32> histogram_constants(const GpuTuning& tuning, const KernelNeeds& needs) {
  // Each row costs a counter one bit of the gradient's field, one of the hessian's and one of the count's.
  // Narrower values gain nothing past 2^15 rows, so they share the kernel that reaches that.
  const u32 gradient_bits = kNarrowBits + 1;
  const u32 drain_bits = std::min(15U, (64 - gradient_bits - needs.hessian_bits) / 3);
  const u32 rows = std::min(tuning.histogram_rows, (1U << drain_bits) / tuning.histogram_threads);
  return {tuning.histogram_threads, rows, gradient_bits, drain_bits, needs.sifts ? 1U : 0U};
}

}  // namespace

GrowKernels::GrowKernels(const compute::Device& device, const GpuTuning& tuning, const KernelNeeds& needs) {
  const compute::DeviceInfo& info = device.info();
  const std::string atomics = info.int64_atomics ? "INT64_ATOMICS" : "";
  const std::string subgroups = info.subgroup_operations ? "SUBGROUPS" : "";
  const std::string both = info.int64_atomics && info.subgroup_operations ? "SUBGROUPS+INT64_ATOMICS" : "";
  const std::vector<u32> chunk = {tuning.partition_threads, tuning.partition_entries};

  std::vector<compute::KernelSpec> specs;
  std::vector<compute::Kernel*> targets;
  const auto want = [&](compute::Kernel& target, compute::KernelSpec spec) {
    targets.push_back(&target);
    specs.push_back(std::move(spec));
  };
  const auto want_wave = [&](WaveKernel& target, compute::KernelSpec spec, bool may_stack = true) {
    want(target.plain, spec);
    if (may_stack && tuning.stacks != 0 && !both.empty()) spec.variant += spec.variant.empty() ? "STACKED" : "+STACKED";
    want(target.direct, std::move(spec));
  };
  want_wave(select, {"grow/select", {tuning.select_threads}});
  want_wave(search, {"grow/search", {tuning.search_threads}});
  want_wave(histogram, {"grow/histogram", histogram_constants(tuning, needs), atomics});
  want_wave(partition, {"grow/partition", chunk, subgroups});
  want(quantize, {"grow/quantize", chunk, both});
  want(place, {"grow/place", {tuning.place_threads, tuning.place_cache, tuning.place_rows}, atomics});
  want(refine, {"grow/refine", {kRefineThreads}, atomics});
  want(begin, {"grow/begin", {tuning.select_threads}});
  want_wave(inherit, {"grow/inherit", {kInheritThreads}});
  want(transpose, {"grow/transpose", {kTransposeThreads}});
  if (needs.sparse) want_wave(sparse_histogram, {"grow/sparse_histogram", {256}, atomics}, false);
  if (needs.category_bins != 0) {
    const u32 threads = needs.category_bins <= 256 ? tuning.category_threads : 256;
    want_wave(search_categories,
              {"grow/search_categories", {threads, needs.category_bins <= 256 ? 256 : kMaxCategoryBins}});
  }
  device.compile(specs);
  for (std::size_t i = 0; i < specs.size(); ++i) *targets[i] = device.kernel(specs[i]);
}

}  // namespace trainer::vulkan
