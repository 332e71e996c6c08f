// Runs a loop compiled for the widest vector instructions that this processor has.
#pragma once

#include "engine/base/vectors.h"

namespace trainer::cpu {

#ifdef __x86_64__

template <typename Loop>
[[gnu::flatten, gnu::target("avx512f,avx512bw,avx512dq,avx512vl,bmi,bmi2,lzcnt")]] auto with_avx512(Loop loop) {
  return loop();
}

template <typename Loop>
[[gnu::flatten, gnu::target("avx2,bmi,bmi2,lzcnt")]] auto with_avx2(Loop loop) {
  return loop();
}

// `loop` should capture by value, so that the compiler knows that its stores change no bound or pointer.
template <typename Loop>
auto vectorized(Loop loop) {
  if (vector_bytes() == 64) return with_avx512(loop);
  if (vector_bytes() == 32) return with_avx2(loop);
  return loop();
}

#else

template <typename Loop>
auto vectorized(Loop loop) {
  return loop();
}

#endif

}  // namespace trainer::cpu
