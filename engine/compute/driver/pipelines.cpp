#include "engine/compute/driver/pipelines.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <stdexcept>

#include "engine/base/context.h"
#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/compute/driver/kernel_cache.h"
#include "engine/compute/graph.h"
#include "engine/compute/shader.h"

namespace trainer::compute {
namespace {

std::vector<Shader>& known_shaders() {
  static std::vector<Shader> shaders = trainer_shaders();
  return shaders;
}

std::span<const std::uint32_t> find_code(const KernelSpec& spec) {
  for (const Shader& shader : known_shaders()) {
    if (shader.name == spec.shader && shader.variant == spec.variant) return shader.code;
  }
  throw std::logic_error("there is no shader '" + spec.shader + "' with the variant '" + spec.variant + "'");
}

// On threads of its own, so that it need not queue behind the file reading that it usually overlaps.
void run_on_new_threads(std::size_t count, const std::function<void(std::size_t)>& task) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < count; i = next++) task(i);
  };
  std::vector<std::future<void>> helpers;
  for (std::size_t i = 1; i < std::min<std::size_t>(count, thread_count()); ++i) {
    helpers.push_back(std::async(std::launch::async, in_this_job(work)));
  }
  work();
  for (auto& helper : helpers) helper.get();
}

// Such as "kernel grow/place 256,1024,2 INT64_ATOMICS: Spill Count=0; Fill Count=0; ..", in the driver's own words.
void log_statistics(const Gpu& gpu, const KernelSpec& spec, VkPipeline pipeline) {
  const VkPipelineExecutableInfoKHR executable{.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
                                               .pipeline = pipeline};
  std::vector<VkPipelineExecutableStatisticKHR> statistics(
      64, {.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR});
  std::uint32_t count = statistics.size();
  gpu.api().vkGetPipelineExecutableStatisticsKHR(gpu.handle(), &executable, &count, statistics.data());
  std::string line = fmt::format("kernel {} {} {}:", spec.shader, fmt::join(spec.constants, ","), spec.variant);
  for (const VkPipelineExecutableStatisticKHR& statistic : std::span(statistics).first(count)) {
    if (statistic.format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR) {
      line += fmt::format(" {}={};", statistic.name, statistic.value.u64);
    }
  }
  log_line(line);
}

}  // namespace

void add_shaders(std::span<const Shader> shaders) {
  known_shaders().insert(known_shaders().end(), shaders.begin(), shaders.end());
}

Pipelines::Pipelines(const Gpu& gpu) : gpu_(gpu) {
  const VolkDeviceTable& api = gpu.api();
  const VkPushConstantRange params{.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT, .size = kMaxParamBytes};
  const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .pushConstantRangeCount = 1,
                                          .pPushConstantRanges = &params};
  layout_ = gpu.create(api.vkCreatePipelineLayout, api.vkDestroyPipelineLayout, layout, "create a pipeline layout");
  const std::string saved = load_kernel_cache(gpu);
  saved_bytes_ = saved.size();
  const VkPipelineCacheCreateInfo cache{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                        .initialDataSize = saved.size(),
                                        .pInitialData = saved.data()};
  cache_ = gpu.create(api.vkCreatePipelineCache, api.vkDestroyPipelineCache, cache, "create a pipeline cache");
}

std::vector<Kernel> Pipelines::get(std::span<const KernelSpec> specs) {
  std::vector<Pipeline*> found;
  std::vector<std::size_t> fresh;
  {
    const std::lock_guard lock(mutex_);
    for (const KernelSpec& spec : specs) {
      const auto [entry, is_new] = pipelines_.try_emplace({spec.shader, spec.variant, spec.constants});
      if (is_new) {
        entry->second.is_stacked = spec.variant.ends_with("STACKED");
        fresh.push_back(found.size());
      }
      found.push_back(&entry->second);
    }
  }
  const auto finish = [&](std::size_t i) {
    const std::lock_guard lock(found[i]->compiling);
    if (found[i]->handle.get() == VK_NULL_HANDLE) found[i]->handle = compile(specs[i]);
  };
  run_on_new_threads(fresh.size(), [&](std::size_t i) { finish(fresh[i]); });
  // Another thread may still be compiling one of the rest.
  for (std::size_t i = 0; i < specs.size(); ++i) finish(i);
  if (!fresh.empty()) save_cache();
  return {found.begin(), found.end()};
}

Owned<VkPipeline> Pipelines::compile(const KernelSpec& spec) const {
  const VolkDeviceTable& api = gpu_.api();
  const auto code = find_code(spec);
  const VkShaderModuleCreateInfo source{
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = code.size_bytes(), .pCode = code.data()};
  const auto shader = gpu_.create(api.vkCreateShaderModule, api.vkDestroyShaderModule, source, "load a shader");

  constexpr std::uint32_t kWord = sizeof(std::uint32_t);
  std::vector<VkSpecializationMapEntry> entries;
  for (std::uint32_t id = 0; id < spec.constants.size(); ++id) entries.push_back({id, id * kWord, kWord});
  const VkSpecializationInfo constants{.mapEntryCount = static_cast<std::uint32_t>(entries.size()),
                                       .pMapEntries = entries.data(),
                                       .dataSize = entries.size() * kWord,
                                       .pData = spec.constants.data()};
  const bool reports = gpu_.adapter().reports_statistics;
  // No subgroup size is asked for. Intel's compiler narrows it to give a kernel the registers that it needs.
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .flags = reports ? VkPipelineCreateFlags{VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR} : 0,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = shader.get(),
                .pName = "main",
                .pSpecializationInfo = entries.empty() ? nullptr : &constants},
      .layout = layout_.get()};
  VkPipeline pipeline = VK_NULL_HANDLE;
  gpu_.check(api.vkCreateComputePipelines(gpu_.handle(), cache_.get(), 1, &info, nullptr, &pipeline),
             ("compile the shader " + spec.shader).c_str());
  if (reports) log_statistics(gpu_, spec, pipeline);
  return {gpu_.handle(), pipeline, api.vkDestroyPipeline};
}

void Pipelines::save_cache() {
  const std::lock_guard lock(mutex_);
  const auto get_data = gpu_.api().vkGetPipelineCacheData;
  std::size_t size = 0;
  if (get_data(gpu_.handle(), cache_.get(), &size, nullptr) != VK_SUCCESS || size <= saved_bytes_) return;
  std::string data(size, '\0');
  if (get_data(gpu_.handle(), cache_.get(), &size, data.data()) != VK_SUCCESS) return;
  data.resize(size);
  save_kernel_cache(gpu_, data);
  saved_bytes_ = size;
}

}  // namespace trainer::compute
