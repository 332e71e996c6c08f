#include "engine/base/vectors.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>

namespace trainer {
namespace {

constexpr std::size_t kNarrowest = 16;

std::size_t processor_vector_bytes() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("bmi2") || !__builtin_cpu_supports("fma")) return kNarrowest;
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    return 64;
  }
  if (__builtin_cpu_supports("avx2")) return 32;
#endif
  return kNarrowest;
}

std::size_t widest_within(std::size_t limit) {
  return std::clamp(std::bit_floor(limit), kNarrowest, processor_vector_bytes());
}

std::atomic<std::size_t>& chosen_bytes() {
  static std::atomic<std::size_t> bytes = [] {
    const char* limit = std::getenv("TRAINER_VECTOR_BYTES");  // NOLINT(concurrency-mt-unsafe): nothing sets it
    return limit == nullptr ? processor_vector_bytes() : widest_within(std::strtoul(limit, nullptr, 10));
  }();
  return bytes;
}

}  // namespace

std::size_t vector_bytes() { return chosen_bytes().load(std::memory_order_relaxed); }

void limit_vector_bytes(std::size_t limit) { chosen_bytes() = widest_within(limit); }

}  // namespace trainer
