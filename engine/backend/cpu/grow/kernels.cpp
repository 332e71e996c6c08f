// Highway includes this file again for each instruction set.
#include "engine/backend/cpu/grow/kernels.h"

#include <array>
#include <cstring>

#include "engine/backend/cpu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backend/cpu/grow/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace trainer::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using WordTag = hn::CappedTag<u32, kLanes>;
using IntTag = hn::RebindToSigned<WordTag>;
using Words = hn::Vec<WordTag>;
constexpr WordTag kWord;
constexpr IntTag kInt;
constexpr std::size_t kWidth = hn::MaxLanes(kWord);

// ---- Passes over rows. The compiler vectorises the plain loops.

// Counts faint hessians in the high half of `faint`, and gradients in the low.
HWY_INLINE u32 narrow_or_zero(GradientPair pair, Shifts shifts, u32 noise, u32& faint) {
  const u32 in_bag = pair.hessian == kOutOfBag ? 0U : ~0U;
  faint +=
      (u32{is_faint(pair.gradient, shifts.gradient)} | (u32{is_faint(pair.hessian, shifts.hessian)} << 16)) & in_bag;
  return narrow_pair(pair, shifts, noise) & in_bag;
}

// Short loops let the processor overlap their turns, so the draws wait where the narrow values will go.
Census quantize(std::span<const GradientPair> pairs, const TreeRules& rules, const u32* HWY_RESTRICT numbers,
                u32 first_number, u32* HWY_RESTRICT narrow) {
  constexpr std::size_t kStep = 1024;
  const Shifts shifts = rules.narrow;
  const u64 key = rules.rounding_key;
  Census census{};
  for (std::size_t begin = 0; begin < pairs.size(); begin += kStep) {
    const std::size_t end = min(pairs.size(), begin + kStep);
    if (numbers != nullptr) {
      for (std::size_t i = begin; i < end; ++i) narrow[i] = draw(key, numbers[i]);
    } else {
      u32 number = first_number + static_cast<u32>(begin);
      for (std::size_t i = begin; i < end; ++i) narrow[i] = draw(key, number++);
    }
    u32 faint = 0;
    for (std::size_t i = begin; i < end; ++i) narrow[i] = narrow_or_zero(pairs[i], shifts, narrow[i], faint);
    i32 gradient = 0;
    u32 hessian = 0;
    u32 count = 0;
    for (std::size_t i = begin; i < end; ++i) {
      gradient += narrow_gradient(narrow[i]);
      hessian += narrow_hessian(narrow[i]);
      count += narrow[i] != 0 ? 1 : 0;
    }
    census = census_plus(census, {make_cell(gradient, hessian, count), faint & 0xffff, faint >> 16});
  }
  return census;
}

constexpr std::size_t kWideStep = 256;
// The wide values of a step's rows, [row % 2][row / 2].
using WideValues = std::array<std::array<LeafSums, kWideStep / 2>, 2>;

// Writes the wide_value of both halves of each pair, or zeros for a row that is out of the bag.
HWY_INLINE void widen(std::span<const GradientPair> pairs, Shifts wide, WideValues& values) {
  std::size_t row = 0;
#if HWY_TARGET != HWY_SCALAR
  // Gradients are in the even lanes, and hessians in the odd. Each 16 bytes are two rows.
  constexpr hn::Repartition<u64, WordTag> kLong;
  const Words zero = hn::Zero(kWord);
  const Words most =
      hn::BitCast(kWord, hn::OddEven(hn::Set(kInt, 190 - wide.hessian), hn::Set(kInt, 190 - wide.gradient)));
  for (; row + kWidth / 2 <= pairs.size(); row += kWidth / 2) {
    const Words words = hn::LoadU(kWord, &pairs[row].gradient);
    const auto is_nothing = hn::Or(hn::DupOdd(words) == hn::Set(kWord, kOutOfBag), words + words == zero);
    const Words mantissas = hn::IfThenZeroElse(is_nothing, hn::ShiftLeft<8>(words) | hn::Set(kWord, kSignBit));
    const Words shifts = hn::Min(most - hn::ShiftRight<24>(words + words), hn::Set(kWord, 63));
    const Words signs = hn::BitCast(kWord, hn::BroadcastSignBit(hn::BitCast(kInt, words)));
    const auto store = [&](auto joined, LeafSums* to) HWY_ATTR {
      const auto sign = hn::BitCast(kLong, joined(signs, signs));
      const auto size = hn::BitCast(kLong, joined(zero, mantissas)) >> hn::BitCast(kLong, joined(shifts, zero));
      hn::Store((size ^ sign) - sign, kLong, reinterpret_cast<u64*>(to));
    };
    store([&](Words low, Words high) HWY_ATTR { return hn::InterleaveLower(kWord, low, high); }, &values[0][row / 2]);
    store([&](Words low, Words high) HWY_ATTR { return hn::InterleaveUpper(kWord, low, high); }, &values[1][row / 2]);
  }
#endif
  for (; row < pairs.size(); ++row) {
    const u32 in_bag = pairs[row].hessian == kOutOfBag ? 0U : ~0U;
    values[row % 2][row / 2] = {wide_value(pairs[row].gradient & in_bag, wide.gradient),
                                wide_value(pairs[row].hessian & in_bag, wide.hessian)};
  }
}

// Where leaves are few, rows take turns among copies of the sums, so that those of one leaf do not wait for each other.
void sum_leaves(std::span<const GradientPair> pairs, Shifts wide, const u16* leaves, std::span<LeafSums> sums) {
  constexpr std::size_t kFewLeaves = 128;
  constexpr std::size_t kCopies = 4;
  using Pair = Vector<i64, sizeof(LeafSums)>;
  const auto add = [](LeafSums& sum, LeafSums value) {
    sum = std::bit_cast<LeafSums>(std::bit_cast<Pair>(sum) + std::bit_cast<Pair>(value));
  };
  HWY_ALIGN WideValues values;
  HWY_ALIGN std::array<std::array<LeafSums, kCopies>, kFewLeaves> copies;
  const bool are_few = sums.size() <= kFewLeaves;
  const std::span used(copies.data(), are_few ? sums.size() : 0);
  for (auto& of_leaf : used) of_leaf = {};
  for (std::size_t begin = 0; begin < pairs.size(); begin += kWideStep) {
    const std::size_t count = min(kWideStep, pairs.size() - begin);
    widen(pairs.subspan(begin, count), wide, values);
    std::size_t i = 0;
    for (; are_few && i + kCopies <= count; i += kCopies) {
#pragma GCC unroll 4
      for (std::size_t turn = 0; turn < kCopies; ++turn)
        add(copies[leaves[begin + i + turn]][turn], values[turn % 2][i / 2 + turn / 2]);
    }
    for (; i < count; ++i) add(sums[leaves[begin + i]], values[i % 2][i / 2]);
  }
  for (std::size_t leaf = 0; leaf < used.size(); ++leaf) {
    for (const LeafSums copy : used[leaf]) add(sums[leaf], copy);
  }
}

// The places of each byte's set bits. Highway 1.0's Compress has such a table too, but GCC copies that one to the stack
// on every call.
constexpr auto kChosenLanes = [] {
  std::array<std::array<u8, 8>, 256> table{};
  for (std::size_t bits = 0; bits < table.size(); ++bits) {
    for (std::size_t rest = bits, at = 0; rest != 0; rest &= rest - 1) table[bits][at++] = std::countr_zero(rest);
  }
  return table;
}();

#if HWY_TARGET <= HWY_AVX3
HWY_INLINE Words compress(Words words, u32 lane_bits) {
  const auto bits = static_cast<u16>(lane_bits);
  return hn::Compress(words, hn::LoadMaskBits(kWord, reinterpret_cast<const u8*>(&bits)));
}
#else
HWY_INLINE Words compress(Words words, u32 lane_bits) {
  const Words lanes = hn::PromoteTo(kWord, hn::LoadU(hn::Rebind<u8, WordTag>(), kChosenLanes[lane_bits].data()));
  return hn::TableLookupLanes(words, hn::IndicesFromVec(kWord, lanes));
}
#endif

// Bit i is flags[i].
HWY_INLINE u32 flag_bits(const u8* flags) {
  constexpr hn::Rebind<u8, WordTag> kByte;
  std::array<u8, 8> bits{};
  hn::StoreMaskBits(kByte, hn::LoadU(kByte, flags) == hn::Set(kByte, 1), bits.data());
  return kWidth > 8 ? bits[0] | (bits[1] << 8) : bits[0];
}

std::size_t partition(std::span<u32> values, const u8* flags, u32* HWY_RESTRICT spare) {
  std::size_t left_count = 0;
  std::size_t at = 0;
  // A whole vector stored on the left covers only values that were already read.
  for (; at + kWidth <= values.size(); at += kWidth) {
    const Words words = hn::LoadU(kWord, &values[at]);
    const u32 left = flag_bits(flags + at);
    hn::StoreU(compress(words, left ^ ((1U << kWidth) - 1)), kWord, spare + (at - left_count));
    hn::StoreU(compress(words, left), kWord, &values[left_count]);
    left_count += hwy::PopCount(left);
  }
  for (; at < values.size(); ++at) {
    values[left_count] = spare[at - left_count] = values[at];
    left_count += flags[at];
  }
  std::memcpy(values.data() + left_count, spare, (values.size() - left_count) * sizeof(u32));
  return left_count;
}

// ---- Rows as bits

constexpr hn::CappedTag<u8, kWordRows> kBytes;
using Bytes = hn::Vec<decltype(kBytes)>;

// Bit i is whether bytes[i] passes the test, for kWordRows bytes.
template <typename Test>
HWY_INLINE u64 test_bytes(const u8* bytes, const Test& test) {
  u64 word = 0;
  for (std::size_t at = 0; at < kWordRows; at += hn::MaxLanes(kBytes)) {
    u64 bits = 0;
    hn::StoreMaskBits(kBytes, test(hn::LoadU(kBytes, bytes + at)), reinterpret_cast<u8*>(&bits));
    word |= bits << at;
  }
  return word;
}

[[maybe_unused]] HWY_INLINE u64 nonzero_bytes(const u8* bytes) {
  return ~test_bytes(bytes, [](Bytes some) HWY_ATTR { return some == hn::Zero(kBytes); });
}

u32 take_bits(std::span<u64> words, const u8* codes, const u8* is_taken, u64* HWY_RESTRICT taken) {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
  const auto taken_of = [&](u64 word, const u8* word_codes) {
    u64 bits = 0;
    for (; word != 0; word &= word - 1) bits |= word & -word & -u64{is_taken[word_codes[std::countr_zero(word)]]};
    return bits;
  };
#else
  // A code's high five bits choose a byte of the 32 in `set`, and its low three a bit of that.
  HWY_ALIGN std::array<u64, kCodes / kWordRows> set;
  for (std::size_t word = 0; word < set.size(); ++word) set[word] = nonzero_bytes(is_taken + word * kWordRows);
  const Bytes low_set = hn::LoadDup128(kBytes, reinterpret_cast<const u8*>(set.data()));
  const Bytes high_set = hn::LoadDup128(kBytes, reinterpret_cast<const u8*>(&set[2]));
  const Bytes powers = hn::BitCast(kBytes, hn::Set(hn::Repartition<u64, decltype(kBytes)>(), 0x8040201008040201));
  const auto is_in_set = [&](Bytes code) HWY_ATTR {
    constexpr hn::RebindToSigned<decltype(kBytes)> kSigned;
    const Bytes place = hn::ShiftRight<3>(code) & hn::Set(kBytes, 15);
    const Bytes byte = hn::IfThenElse(hn::RebindMask(kBytes, hn::BitCast(kSigned, code) < hn::Zero(kSigned)),
                                      hn::TableLookupBytes(high_set, place), hn::TableLookupBytes(low_set, place));
    return hn::TestBit(byte, hn::TableLookupBytes(powers, code & hn::Set(kBytes, 7)));
  };
  const auto taken_of = [&](u64 word, const u8* word_codes)
                            HWY_ATTR { return word & test_bytes(word_codes, is_in_set); };
#endif
  std::size_t count = 0;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const u64 bits = taken_of(words[at], codes + at * kWordRows);
    taken[at] = bits;
    words[at] ^= bits;
    count += hwy::PopCount(bits);
  }
  return static_cast<u32>(count);
}

// Skips the empty bytes, and writes eight places for each other one while there is room.
template <bool kHasValues>
void list_bytes(std::span<const u64> words, u32 first_row, std::span<u32> rows, const u32* by_place, u32* values) {
  constexpr hn::CappedTag<u32, 8> kPlaces;
  const auto* bytes = reinterpret_cast<const u8*>(words.data());
  std::size_t count = 0;
  for (std::size_t line = 0; line < words.size_bytes(); line += kWordRows) {
    for (u64 left = nonzero_bytes(bytes + line); left != 0; left &= left - 1) {
      const std::size_t at = line + std::countr_zero(left);
      const u8 byte = bytes[at];
      if (count + 8 <= rows.size()) [[likely]] {
        const auto places =
            hn::PromoteTo(kPlaces, hn::LoadU(hn::Rebind<u8, decltype(kPlaces)>(), kChosenLanes[byte].data()));
        hn::StoreU(places + hn::Set(kPlaces, static_cast<u32>(first_row + 8 * at)), kPlaces, &rows[count]);
        if constexpr (kHasValues) {
          const auto eight = hn::LoadU(kPlaces, by_place + 8 * at);
          hn::StoreU(hn::TableLookupLanes(eight, hn::IndicesFromVec(kPlaces, places)), kPlaces, values + count);
        }
        count += hwy::PopCount(byte);
        continue;
      }
      for (u32 bits = byte; bits != 0; bits &= bits - 1, ++count) {
        const std::size_t place = 8 * at + std::countr_zero(bits);
        rows[count] = static_cast<u32>(first_row + place);
        if constexpr (kHasValues) values[count] = by_place[place];
      }
    }
  }
}

void list_bits(std::span<const u64> words, u32 first_row, std::span<u32> rows, const u32* by_place, u32* values) {
  if constexpr (kWidth >= 8) {
    (values != nullptr ? list_bytes<true> : list_bytes<false>)(words, first_row, rows, by_place, values);
  } else {
    u32* next = rows.data();
    for (std::size_t word = 0; word < words.size(); ++word) {
      for (u64 left = words[word]; left != 0; left &= left - 1)
        *next++ = static_cast<u32>(first_row + word * kWordRows + std::countr_zero(left));
    }
    for (std::size_t i = 0; values != nullptr && i < rows.size(); ++i) values[i] = by_place[rows[i] - first_row];
  }
}

void fill_bits(const u64* words, u16 value, std::span<u16> values) {
  constexpr hn::CappedTag<u16, kWordRows> kValues;
  constexpr std::size_t kStep = hn::MaxLanes(kValues);
  const auto* bytes = reinterpret_cast<const u8*>(words);
  std::size_t row = 0;
  for (; kStep % 8 == 0 && row + kStep <= values.size(); row += kStep) {
    const auto is_set = hn::LoadMaskBits(kValues, bytes + row / 8);
    hn::StoreU(hn::IfThenElse(is_set, hn::Set(kValues, value), hn::LoadU(kValues, &values[row])), kValues,
               &values[row]);
  }
  for (row -= row % kWordRows; row < values.size(); row += kWordRows) {
    for (u64 left = words[row / kWordRows]; left != 0; left &= left - 1) values[row + std::countr_zero(left)] = value;
  }
}

void count_up(u32 first, std::span<u32> rows) {
  for (u32& row : rows) row = first++;
}

const Kernels kKernels{quantize, sum_leaves, partition, take_bits, list_bits, fill_bits, count_up};

}  // namespace
}  // namespace trainer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trainer::cpu {

const Kernels& grow_kernels() { return TRAINER_WIDEST_VERSION(kKernels); }

}  // namespace trainer::cpu
#endif
