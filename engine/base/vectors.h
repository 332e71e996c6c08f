// Vector code written once, for any width, and run with the widest instructions that the processor has.
#pragma once

#include <cstddef>

namespace trainer {

// 64 with AVX-512, 32 with AVX2, otherwise 16 (SSE2, NEON). The environment variable TRAINER_VECTOR_BYTES
// and limit_vector_bytes() lower it, to test and time the narrower code.
std::size_t vector_bytes();
void limit_vector_bytes(std::size_t limit);

template <typename T, std::size_t kBytes>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): Clang drops these attributes from a dependent alias.
  typedef T Type __attribute__((vector_size(kBytes), may_alias));
};

// Arithmetic, shifts and bitwise operators work lane by lane. Pass these by reference: functions compiled
// for different instruction sets disagree on how to pass them by value.
template <typename T, std::size_t kBytes>
using Vector = typename VectorOf<T, kBytes>::Type;

// Vector number `index` of an array that is aligned to 64 bytes.
template <std::size_t kBytes, typename T>
Vector<T, kBytes>& vector_at(T* values, std::size_t index) {
  return reinterpret_cast<Vector<T, kBytes>*>(values)[index];
}

namespace vectors_detail {

#ifdef __x86_64__
template <typename Kernel>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl"), gnu::flatten]] void run_avx512(const Kernel& kernel) {
  kernel.template operator()<64>();
}

template <typename Kernel>
[[gnu::target("avx2"), gnu::flatten]] void run_avx2(const Kernel& kernel) {
  kernel.template operator()<32>();
}
#endif

}  // namespace vectors_detail

// Calls a lambda of the form `[&]<std::size_t kBytes>() { .. }`, compiled together with all that it inlines
// for vectors of kBytes = vector_bytes().
template <typename Kernel>
void with_widest_vectors(const Kernel& kernel) {
#ifdef __x86_64__
  if (vector_bytes() == 64) return vectors_detail::run_avx512(kernel);
  if (vector_bytes() == 32) return vectors_detail::run_avx2(kernel);
#endif
  kernel.template operator()<16>();
}

}  // namespace trainer
