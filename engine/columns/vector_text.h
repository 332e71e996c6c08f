// Searches text a window at a time, with the vector instructions that every x86-64 processor has. Vector code reads
// outside the text it is given, so that must lie in a buffer with kTextPadding bytes on either side.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace trainer {

inline constexpr std::size_t kTextPadding = 64;
inline constexpr std::size_t kWindowBytes = 64;

#ifdef __SSE2__

inline __m128i load_vector(const void* at) { return _mm_loadu_si128(static_cast<const __m128i*>(at)); }

// Bit i says whether window[i] is one of `wanted`.
template <typename... Chars>
[[gnu::always_inline]] inline std::uint64_t find_bytes(const char* window, Chars... wanted) {
  std::uint64_t found = 0;
#pragma GCC unroll 4
  for (std::size_t at = 0; at < kWindowBytes; at += 16) {
    const __m128i bytes = load_vector(window + at);
    const __m128i equal = (_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted)) | ...);
    found |= static_cast<std::uint64_t>(_mm_movemask_epi8(equal)) << at;
  }
  return found;
}

#else

template <typename... Chars>
inline std::uint64_t find_bytes(const char* window, Chars... wanted) {
  std::uint64_t found = 0;
  for (std::size_t at = 0; at < kWindowBytes; ++at) found |= std::uint64_t{((window[at] == wanted) || ...)} << at;
  return found;
}

#endif

}  // namespace trainer
