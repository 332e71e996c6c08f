// Highway's settings for the CPU backend. A file of kernels includes this first, and then <hwy/foreach_target.h>,
// which compiles that file again for each instruction set.
#pragma once

#define HWY_IS_DEBUG_BUILD 0
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)

#include <hwy/detect_targets.h>

#include <type_traits>

#include "engine/base/vectors.h"

namespace trainer::cpu {

// A version that was not compiled is null.
template <typename Table>
const Table& widest_version(const Table& baseline, std::type_identity_t<const Table*> avx2,
                            std::type_identity_t<const Table*> avx512) {
  if (avx512 != nullptr && vector_bytes() >= 64) return *avx512;
  return avx2 != nullptr && vector_bytes() >= 32 ? *avx2 : baseline;
}

}  // namespace trainer::cpu

// The version of a table of kernels that suits vector_bytes().
#define TRAINER_WIDEST_VERSION(table) \
  widest_version(HWY_STATIC_DISPATCH(table), HWY_CHOOSE_AVX2(table), HWY_CHOOSE_AVX3(table))
