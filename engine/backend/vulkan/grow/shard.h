// A Vulkan device's part in trees whose splits the host chooses.
#pragma once

#include <memory>

#include "engine/backend/vulkan/grow/tuning.h"
#include "engine/backend/vulkan/rows.h"
#include "engine/grow/shard.h"

namespace trainer::vulkan {

// `rows` must be prepared for the plan's tree count, and outlive the shard. The second is for rows that are paged.
std::unique_ptr<Shard> make_resident_shard(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning);
std::unique_ptr<Shard> make_paged_shard(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning);

}  // namespace trainer::vulkan
