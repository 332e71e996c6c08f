// Grows trees on a Vulkan device, with one wait a round where the number of waves is guessed well.
#pragma once

#include <memory>

#include "engine/backend/vulkan/grow/tuning.h"
#include "engine/backend/vulkan/rows.h"
#include "engine/grow/grower.h"

namespace trainer::vulkan {

// The least bytes that each stage has had to move.
struct Traffic {
  double quantize = 0;
  double partition = 0;
  double histogram = 0;
  double search = 0;
  double place = 0;
};

// `rows` must be prepared for the plan's tree count. It and `traffic`, which is added to, outlive the grower.
std::unique_ptr<Grower> make_grower(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning,
                                    Traffic& traffic);

}  // namespace trainer::vulkan
