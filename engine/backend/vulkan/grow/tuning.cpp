#include "engine/backend/vulkan/grow/tuning.h"

#include <array>
#include <charconv>
#include <cstdlib>

#include "engine/base/error.h"

namespace trainer::vulkan {
namespace {

struct Setting {
  std::string_view name;
  u32 GpuTuning::*field;
  u32 least;
  u32 most;
  bool power_of_two;
};

constexpr std::array kSettings = {
    Setting{"partition_threads", &GpuTuning::partition_threads, 256, 1024, true},
    Setting{"partition_entries", &GpuTuning::partition_entries, 4, 16, true},
    Setting{"histogram_threads", &GpuTuning::histogram_threads, 128, 1024, true},
    Setting{"histogram_rows", &GpuTuning::histogram_rows, 1, 4, true},
    Setting{"histogram_groups", &GpuTuning::histogram_groups, 1, 16384, false},
    Setting{"min_histogram_rows", &GpuTuning::min_histogram_rows, 1, 65536, false},
    Setting{"filling_groups", &GpuTuning::filling_groups, 1, 16384, false},
    Setting{"large_histogram_rows", &GpuTuning::large_histogram_rows, 1, 65536, false},
    Setting{"search_groups", &GpuTuning::search_groups, 1, 4096, false},
    Setting{"search_threads", &GpuTuning::search_threads, 32, 256, true},
    Setting{"category_threads", &GpuTuning::category_threads, 64, 256, true},
    Setting{"direct_groups", &GpuTuning::direct_groups, 0, 65535, false},
    Setting{"select_threads", &GpuTuning::select_threads, 128, 512, true},
    Setting{"place_threads", &GpuTuning::place_threads, 128, 1024, true},
    Setting{"place_rows", &GpuTuning::place_rows, 1, 8, true},
    Setting{"place_groups", &GpuTuning::place_groups, 0, 65535, false},
    Setting{"place_cache", &GpuTuning::place_cache, 2, 1024, true},
    Setting{"column_copy", &GpuTuning::column_copy, 0, 1, false},
    Setting{"max_slots", &GpuTuning::max_slots, 4, ~0U, false},
    Setting{"small_rows", &GpuTuning::small_rows, 0, ~0U, false},
    Setting{"sifted_rows", &GpuTuning::sifted_rows, 0, 1U << 20, false},
    Setting{"small_histogram_rows", &GpuTuning::small_histogram_rows, 1, 65536, false},
    Setting{"stacks", &GpuTuning::stacks, 0, 1, false},
    Setting{"doubt_sixteenths", &GpuTuning::doubt_sixteenths, 0, 64, false},
    Setting{"doubt_bytes", &GpuTuning::doubt_bytes, 0, ~0U, false},
};

void apply_setting(std::string_view text, GpuTuning& tuning) {
  const std::string_view name = text.substr(0, text.find('='));
  const auto* setting = std::ranges::find(kSettings, name, &Setting::name);
  if (setting == kSettings.end()) {
    fail(Fault::kUsage, "TRAINER_VULKAN_TUNING: '{}' is not a setting; engine/backend/vulkan/grow/tuning.h lists them",
         name);
  }
  const std::string_view digits = text.substr(std::min(text.size(), name.size() + 1));
  u32 value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc() || end != digits.end() || value < setting->least || value > setting->most ||
      (setting->power_of_two && !std::has_single_bit(value))) {
    fail(Fault::kUsage, "TRAINER_VULKAN_TUNING: {} is '{}'; use a {} from {} to {}", name, digits,
         setting->power_of_two ? "power of two" : "whole number", setting->least, setting->most);
  }
  tuning.*setting->field = value;
}

}  // namespace

void apply_tuning(std::string_view settings, GpuTuning& tuning) {
  while (!settings.empty()) {
    const std::string_view setting = settings.substr(0, settings.find(','));
    apply_setting(setting, tuning);
    settings.remove_prefix(std::min(settings.size(), setting.size() + 1));
  }
}

GpuTuning tuning_for_rows(GpuTuning tuning, u64 row_count, bool sifts) {
  if (row_count > tuning.small_rows) return tuning;
  tuning.partition_threads = 256;
  tuning.partition_entries = 4;
  tuning.min_histogram_rows = tuning.small_histogram_rows;
  tuning.place_threads = 256;
  tuning.place_rows = 1;
  tuning.doubt_bytes = ~0U;  // a wave costs more than any node's rows
  if (sifts && tuning.stacks == 0) {
    tuning.search_threads = 128;
    tuning.histogram_threads = min(tuning.histogram_threads, 512U);
    tuning.min_histogram_rows = (tuning.min_histogram_rows + 1) / 2;
  }
  return tuning;
}

GpuTuning tuning_for(const compute::DeviceInfo& device, bool is_alone) {
  GpuTuning tuning;
  if (device.software) {
    tuning.search_groups = 8;
    tuning.doubt_bytes = 0;
  } else {
    const u32 units = device.compute_units != 0 ? device.compute_units : 32;
    const u32 threads = std::min(512U, std::bit_floor(device.max_workgroup_size));
    tuning.partition_threads = threads;
    tuning.histogram_threads = std::min(1024U, std::bit_floor(device.max_workgroup_size));
    tuning.histogram_rows = 1;
    tuning.filling_groups = units * 3 / 4;
    tuning.large_histogram_rows = 32768;
    tuning.histogram_groups = 4 * units;
    tuning.min_histogram_rows = 2048;
    tuning.small_histogram_rows = is_alone ? 1024 : 4096;
    tuning.stacks = is_alone ? 0 : 1;
    tuning.search_threads = 64;
    tuning.small_rows = 3000 * units;
    tuning.sifted_rows = 1000 * units;
    tuning.direct_groups = 16 * units;
    tuning.select_threads = threads;
    tuning.place_threads = std::min(1024U, std::bit_floor(device.max_workgroup_size));
    tuning.place_groups = 2 * units;
  }
  if (const char* settings = std::getenv("TRAINER_VULKAN_TUNING")) apply_tuning(settings, tuning);
  return tuning;
}

}  // namespace trainer::vulkan
