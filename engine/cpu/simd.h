// Highway's settings for the CPU backend. A file of kernels includes this first, and then <hwy/foreach_target.h>,
// which compiles that file again for each instruction set.
#pragma once

#define HWY_IS_DEBUG_BUILD 0
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)

#include <hwy/detect_targets.h>

#include <vector>

#include "engine/base/vectors.h"

namespace trainer::cpu {

// A version that was not compiled is null.
template <typename Table>
std::vector<const Table*> usable_versions(const Table* avx512, const Table* avx2, const Table* baseline) {
  std::vector<const Table*> usable;
#ifdef __x86_64__
  const bool has_extras = __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma");
#else
  const bool has_extras = false;
#endif
  if (avx512 != nullptr && has_extras && vector_bytes() >= 64) usable.push_back(avx512);
  if (avx2 != nullptr && has_extras && vector_bytes() >= 32) usable.push_back(avx2);
  usable.push_back(baseline);
  return usable;
}

}  // namespace trainer::cpu

// The versions of a table of kernels that this processor runs, fastest first.
#define TRAINER_USABLE_VERSIONS(table)                                        \
  usable_versions<std::remove_const_t<decltype(HWY_STATIC_DISPATCH(table))>>( \
      HWY_CHOOSE_AVX3(table), HWY_CHOOSE_AVX2(table), &HWY_STATIC_DISPATCH(table))
