#include "engine/columns/short_decimals.h"

#include <algorithm>
#include <array>
#include <bit>

#include "engine/base/vectors.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace trainer {

#ifdef __x86_64__
namespace {

// A cell is loaded so that it ends with its 16 bytes. Its *shape* is a sum over them: kMark plus the place of the mark
// (from 1), kMinus for a sign, and kStray for anything else but a digit. Two marks also reach kStray.
constexpr char kMinus = 16;
constexpr char kMark = 64;
constexpr int kStray = 128;

// By the sign and the mark's place.
constexpr std::array<double, 32> kDivisors = [] {
  std::array<double, 32> divisors = {1};
  double power = 10;
  for (std::size_t place = 15; place > 0; --place, power *= 10) divisors[place] = power;
  for (std::size_t place = 0; place < kMinus; ++place) divisors[kMinus + place] = -divisors[place];
  return divisors;
}();

// Two cells, one in each half of a vector.
struct CellPair {
  __m256i digits;  // a byte each, with zeros in front
  __m256i shape;
};

// `sizes` has a cell's size in each of its bytes.
[[gnu::target("avx2"), gnu::always_inline]] inline CellPair split_pair(const char* low_end, const char* high_end,
                                                                       __m256i sizes, __m256i mark) {
  const __m256i places =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16));
  // A sign or a mark in the last byte is left to the general parser, so there is always a digit.
  const __m256i last_byte = _mm256_cmpeq_epi8(places, _mm256_set1_epi8(16));
  const __m256i first_place = _mm256_sub_epi8(_mm256_set1_epi8(17), sizes);
  const __m256i text = _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(high_end - 16),
                                           reinterpret_cast<const __m128i*>(low_end - 16));
  const __m256i is_mark = _mm256_cmpeq_epi8(text, mark) & ~last_byte & ~_mm256_cmpgt_epi8(first_place, places);
  const __m256i is_minus =
      _mm256_cmpeq_epi8(text, _mm256_set1_epi8('-')) & _mm256_cmpeq_epi8(first_place, places & ~last_byte);
  const __m256i digits =
      (text ^ _mm256_set1_epi8('0')) & ~(_mm256_cmpgt_epi8(first_place, places) | is_mark | is_minus);

  const __m256i strays = _mm256_adds_epu8(digits, _mm256_set1_epi8(kStray - 10)) & _mm256_set1_epi8(-kStray);
  const __m256i terms = (is_mark & (places | _mm256_set1_epi8(kMark))) | (is_minus & _mm256_set1_epi8(kMinus)) | strays;
  const __m256i halves = _mm256_sad_epu8(terms, _mm256_setzero_si256());
  const __m256i shape = _mm256_add_epi64(halves, _mm256_shuffle_epi32(halves, _MM_SHUFFLE(1, 0, 3, 2)));

  // The digits before the mark move up to close its gap.
  const __m256i mark_place = _mm256_shuffle_epi8(shape & _mm256_set1_epi8(kMinus - 1), _mm256_setzero_si256());
  const __m256i closed =
      _mm256_blendv_epi8(_mm256_slli_si256(digits, 1), digits, _mm256_cmpgt_epi8(places, mark_place));
  return {closed, shape};
}

// Four cells' digits without their marks, and their shapes, which are kStray or more for a cell of unfit size too.
struct CellQuad {
  __m256i even;
  __m256i odd;
  std::array<u64, 4> shapes;
};

[[gnu::target("avx2"), gnu::always_inline]] inline void split_quad(const char* text, CellSpan a, CellSpan b, CellSpan c,
                                                                   CellSpan d, __m256i mark, CellQuad& quad) {
  const __m256i bounds =
      _mm256_setr_epi64x(std::bit_cast<i64>(a), std::bit_cast<i64>(b), std::bit_cast<i64>(c), std::bit_cast<i64>(d));
  const __m256i sizes = _mm256_srli_epi64(bounds, 32) - (bounds & _mm256_set1_epi64x(0xFFFFFFFF));
  const CellPair even = split_pair(text + a.end, text + c.end, _mm256_shuffle_epi8(sizes, _mm256_set1_epi8(0)), mark);
  const CellPair odd = split_pair(text + b.end, text + d.end, _mm256_shuffle_epi8(sizes, _mm256_set1_epi8(8)), mark);
  const __m256i unfit = _mm256_srli_epi64((sizes - 1) | (15 - sizes), 56) & kStray;
  quad.even = even.digits;
  quad.odd = odd.digits;
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(quad.shapes.data()),
                      _mm256_unpacklo_epi64(even.shape, odd.shape) | unfit);
}

[[gnu::target("avx2"), gnu::always_inline]] inline __m256i fours(__m256i digits) {
  return _mm256_madd_epi16(_mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10)),
                           _mm256_set1_epi32(1 << 16 | 100));
}

// The digits and the power of ten are both exact in a double, so one division rounds correctly.
[[gnu::target("avx2"), gnu::always_inline]] inline u64 finish_quad(const CellQuad& quad, double* out) {
  const __m256i eights =
      _mm256_madd_epi16(_mm256_packs_epi32(fours(quad.even), fours(quad.odd)), _mm256_set1_epi32(1 << 16 | 10000));
  const __m256i whole = _mm256_mul_epu32(eights, _mm256_set1_epi64x(100000000)) + _mm256_srli_epi64(eights, 32);
  const __m256d offset = _mm256_set1_pd(0x1p52);
  const __m256d magnitude = _mm256_castsi256_pd(whole | _mm256_castpd_si256(offset)) - offset;
  const auto divisor = [&](std::size_t cell) { return kDivisors[quad.shapes[cell] % kDivisors.size()]; };
  _mm256_storeu_pd(out, magnitude / _mm256_setr_pd(divisor(0), divisor(1), divisor(2), divisor(3)));
  const __m256i shapes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(quad.shapes.data()));
  return static_cast<u64>(_mm256_movemask_pd(_mm256_castsi256_pd(kStray - 1 - shapes)));
}

// Two loops keep each chain of dependent instructions short, so that the processor overlaps more cells.
[[gnu::target("avx2")]] u64 parse_with_avx2(const ColumnCells& cells, std::size_t first, std::size_t count, char mark,
                                            double* out) {
  const __m256i marks = _mm256_set1_epi8(mark);
  const char* const text = cells.text;
  const std::size_t stride = cells.stride;
  const CellSpan* const run = cells.first + first * stride;
  const std::size_t whole_quads = count / 4;
  std::array<CellQuad, kRunCells / 4> quads;
  for (std::size_t i = 0; i < whole_quads; ++i) {
    const CellSpan* const at = run + 4 * i * stride;
    split_quad(text, at[0], at[stride], at[2 * stride], at[3 * stride], marks, quads[i]);
  }
  u64 left = 0;
  for (std::size_t i = 0; i < whole_quads; ++i) left |= finish_quad(quads[i], out + 4 * i) << (4 * i);

  const std::size_t done = 4 * whole_quads;
  if (done == count) return left;
  const CellSpan last = run[(count - 1) * stride];
  split_quad(text, run[done * stride], run[min(done + 1, count - 1) * stride], last, last, marks, quads[0]);
  std::array<double, 4> tail;
  left |= finish_quad(quads[0], tail.data()) << done;
  std::copy_n(tail.begin(), count - done, out + done);
  return left;
}

}  // namespace
#endif

u64 parse_short_decimals(const ColumnCells& cells, std::size_t first, [[maybe_unused]] char mark,
                         [[maybe_unused]] double* out) {
  const std::size_t count = min(kRunCells, cells.count - first);
  const u64 all = ~u64{0} >> (kRunCells - count);
#ifdef __x86_64__
  if (vector_bytes() >= 32) return parse_with_avx2(cells, first, count, mark, out) & all;
#endif
  return all;
}

}  // namespace trainer
