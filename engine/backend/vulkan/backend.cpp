#include "engine/backend/vulkan/backend.h"

#include <utility>

#include "engine/backend/cluster/grower.h"
#include "engine/backend/vulkan/grow/grower.h"
#include "engine/backend/vulkan/grow/kernels.h"
#include "engine/backend/vulkan/grow/shard.h"
#include "engine/backend/vulkan/score/scorer.h"
#include "engine/base/log.h"
#include "engine/objective/scorer.h"

namespace trainer::vulkan {
namespace {

class VulkanBackend final : public Backend {
 public:
  explicit VulkanBackend(const compute::Device& device) : rows_(device), tuning_(tuning_for(device.info())) {
    const GrowKernels usual(device, tuning_, {.hessian_bits = kNarrowBits});
  }

  explicit VulkanBackend(const Rows& sibling)
      : rows_(sibling.sibling()), tuning_(tuning_for(sibling.device.info(), false)) {}

  void load(std::span<const Dataset> sets) override { rows_.load(sets); }

  std::unique_ptr<Scorer> make_scorer(const ScoringPlan& plan) override { return vulkan::make_scorer(rows_, plan); }

  std::unique_ptr<Grower> make_grower(const GrowthPlan& plan) override {
    if (rows_.is_paged) {
      return cluster::make_grower(Team::alone(), *rows_.sets.front().data.layout, clock_, make_shard(plan), plan);
    }
    std::unique_ptr<Grower> grower = vulkan::make_grower(rows_, plan, tuning_, traffic_);
    log_streaming_plan();
    return grower;
  }

  std::unique_ptr<Shard> make_shard(const GrowthPlan& plan) override {
    std::unique_ptr<Shard> shard = (rows_.is_paged ? make_paged_shard : make_resident_shard)(rows_, plan, tuning_);
    log_streaming_plan();
    return shard;
  }

  [[nodiscard]] Sharing sharing() const override {
    const compute::MemoryUse use = rows_.device.memory();
    // The other half is for the pool's gaps, the copies by column and the headroom below which rows are streamed.
    return {.spare_bytes = (use.limit_bytes - min(use.limit_bytes, use.current_bytes)) / 2, .in_step = true};
  }

  std::unique_ptr<Backend> make_sibling() override { return std::make_unique<VulkanBackend>(rows_); }

  void hold_work() override { rows_.lane->hold(); }

  void release_work() override { rows_.lane->send_convoy(); }

  [[nodiscard]] std::string name() const override { return rows_.device.info().name + " (vulkan)"; }

  [[nodiscard]] u64 peak_device_bytes() const override { return rows_.device.memory().peak_bytes; }

  [[nodiscard]] bool streamed() const override { return rows_.is_paged || rows_.device.memory().streamed; }

  [[nodiscard]] std::vector<StageCost> profile() const override {
    std::vector<StageCost> costs;
    for (const compute::StepTime& step : rows_.device.profile()) {
      costs.push_back({step.name, step.seconds, bytes_moved(step.name)});
    }
    return costs;
  }

 private:
  void log_streaming_plan() {
    const std::string earlier = std::exchange(streaming_plan_, rows_.device.streaming_plan());
    if (streaming_plan_.empty() && rows_.is_paged)
      streaming_plan_ = name() + " is short of memory, and holds the bins packed in pages";
    if (!streaming_plan_.empty() && streaming_plan_ != earlier) log_line(streaming_plan_);
  }

  [[nodiscard]] double bytes_moved(std::string_view stage) const {
    if (stage == "quantize") return traffic_.quantize;
    if (stage == "partition") return traffic_.partition;
    if (stage == "histogram") return traffic_.histogram;
    if (stage == "search") return traffic_.search;
    return stage == "place" ? traffic_.place : 0;
  }

  Rows rows_;
  GpuTuning tuning_;
  Traffic traffic_;
  cpu::StageClock clock_;       // unused; the host's part in a paged round is slight
  std::string streaming_plan_;  // as last logged
};

}  // namespace

std::unique_ptr<Backend> make_backend(const compute::Device& device) { return std::make_unique<VulkanBackend>(device); }

}  // namespace trainer::vulkan
