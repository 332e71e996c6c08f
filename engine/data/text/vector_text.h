// The two inner loops of reading, with the vector instructions that every x86-64 processor has. Both read
// outside the text they are given, so it must lie in a buffer with kTextPadding bytes on either side.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace trainer {

inline constexpr std::size_t kTextPadding = 64;
inline constexpr std::size_t kWindowBytes = 64;

// Up to 16 digits without their decimal mark.
struct DigitHalves {
  std::int32_t high;
  std::int32_t low;

  // The digits and a divisor from split_short_decimal are both exact in a double, so this rounds correctly.
  [[nodiscard]] double over(double divisor) const { return (high * 1e8 + low) / divisor; }
};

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

// Splits -ddd.ddd of up to 15 characters after the sign, with no branch on its shape; false for anything else.
[[gnu::always_inline]] inline bool split_short_decimal(const char* begin, const char* end, char mark,
                                                       DigitHalves& digits, double& divisor) {
  // Loaded from index n, this selects the last n of 16 bytes.
  static constexpr std::array<std::int8_t, 32> kTail = {0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,
                                                        -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
  // By sign, then by the place of the mark among the 16 bytes; 0 stands for no mark.
  static constexpr std::array<double, 32> kDivisors = [] {
    std::array<double, 32> divisors{};
    double power = 1;
    for (std::size_t place = 15; place > 0; --place, power *= 10) divisors[place] = power;
    divisors[0] = 1;
    for (std::size_t place = 0; place < 16; ++place) divisors[16 + place] = -divisors[place];
    return divisors;
  }();
  const auto negative = static_cast<std::size_t>(*begin == '-');
  const std::size_t size = static_cast<std::size_t>(end - begin) - negative;
  if (size - 1 >= 15) return false;

  const __m128i bytes = (load_vector(end - 16) ^ _mm_set1_epi8('0')) & load_vector(&kTail[size]);
  const __m128i is_mark = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(static_cast<char>(mark ^ '0')));
  const auto marks = static_cast<unsigned>(_mm_movemask_epi8(is_mark));
  const auto others = static_cast<unsigned>(_mm_movemask_epi8(_mm_adds_epu8(bytes, _mm_set1_epi8(0x80 - 10))));
  // A mark at the end, which may be all there is, is left to the general parser.
  if (((others ^ marks) | (marks & ((marks - 1) | 0x8000U))) != 0) return false;

  const auto mark_place = static_cast<std::size_t>(std::countr_zero(marks | 0x10000U)) % 16;
  const __m128i fraction = load_vector(&kTail[15 - mark_place]);
  const __m128i packed = (bytes & fraction) | (_mm_slli_si128(bytes, 1) & ~fraction);
  const __m128i pairs = _mm_srli_epi16(_mm_mullo_epi16(packed, _mm_set1_epi16(10 << 8 | 1)), 8);
  const __m128i fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
  const __m128i eights = _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000));
  digits = std::bit_cast<DigitHalves>(_mm_cvtsi128_si64(eights));
  divisor = kDivisors[16 * negative + mark_place];
  return true;
}

#else

template <typename... Chars>
inline std::uint64_t find_bytes(const char* window, Chars... wanted) {
  std::uint64_t found = 0;
  for (std::size_t at = 0; at < kWindowBytes; ++at) found |= std::uint64_t{((window[at] == wanted) || ...)} << at;
  return found;
}

// Every cell takes the general parser, which gives the same values.
inline bool split_short_decimal(const char*, const char*, char, DigitHalves&, double&) { return false; }

#endif

}  // namespace trainer
