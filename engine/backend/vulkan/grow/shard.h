// A Vulkan device's part in trees that grow over several backends. The host plans the waves that select.comp
// plans for a lone device, and the same kernels run them.
#pragma once

#include <memory>

#include "engine/backend/vulkan/grow/tuning.h"
#include "engine/backend/vulkan/rows.h"
#include "engine/grow/shard.h"

namespace trainer::vulkan {

// `rows` must be prepared for the plan's tree count.
std::unique_ptr<Shard> make_shard(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning);

}  // namespace trainer::vulkan
