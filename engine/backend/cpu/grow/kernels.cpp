// Highway includes this file again for each instruction set.
#include "engine/backend/cpu/grow/kernels.h"

#include <cstring>
#include <limits>
#include <type_traits>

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
using FloatTag = hn::Rebind<float, WordTag>;
using Words = hn::Vec<WordTag>;
using Ints = hn::Vec<IntTag>;
using Floats = hn::Vec<FloatTag>;
constexpr WordTag kWord;
constexpr IntTag kInt;
constexpr FloatTag kFloat;
constexpr std::size_t kWidth = hn::MaxLanes(kWord);

// ---- Passes over rows. The compiler vectorises the plain loops.

// Counts faint hessians in the high half of `faint`, and gradients in the low.
HWY_INLINE u32 narrow_or_zero(GradientPair pair, Shifts shifts, u64 key, u32 number, u32& faint) {
  const u32 in_bag = pair.hessian == kOutOfBag ? 0U : ~0U;
  faint +=
      (u32{is_faint(pair.gradient, shifts.gradient)} | (u32{is_faint(pair.hessian, shifts.hessian)} << 16)) & in_bag;
  return narrow_pair(pair, shifts, draw(key, number)) & in_bag;
}

Census quantize(std::span<const GradientPair> pairs, const TreeRules& rules, const u32* HWY_RESTRICT numbers,
                u32 first_number, u32* HWY_RESTRICT narrow) {
  constexpr std::size_t kStep = 2048;
  const Shifts shifts = rules.narrow;
  const u64 key = rules.rounding_key;
  Census census{};
  for (std::size_t begin = 0; begin < pairs.size(); begin += kStep) {
    const std::size_t end = min(pairs.size(), begin + kStep);
    u32 faint = 0;
    if (numbers != nullptr) {
      for (std::size_t i = begin; i < end; ++i) narrow[i] = narrow_or_zero(pairs[i], shifts, key, numbers[i], faint);
    } else {
      u32 number = first_number + static_cast<u32>(begin);
      for (std::size_t i = begin; i < end; ++i) narrow[i] = narrow_or_zero(pairs[i], shifts, key, number++, faint);
    }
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

// Writes the wide_value of both halves of each pair, or zeros for a row that is out of the bag.
HWY_INLINE void widen(std::span<const GradientPair> pairs, Shifts wide, LeafSums* HWY_RESTRICT values) {
  std::size_t row = 0;
#if HWY_TARGET != HWY_SCALAR
  // Gradients are in the even lanes, and hessians in the odd.
  constexpr hn::Repartition<u64, WordTag> kLong;
  constexpr hn::Half<WordTag> kHalf;
  const Words most =
      hn::BitCast(kWord, hn::OddEven(hn::Set(kInt, 190 - wide.hessian), hn::Set(kInt, 190 - wide.gradient)));
  for (; row + kWidth / 2 <= pairs.size(); row += kWidth / 2) {
    const Words words = hn::LoadU(kWord, &pairs[row].gradient);
    const auto is_nothing = hn::Or(hn::DupOdd(words) == hn::Set(kWord, kOutOfBag), words + words == hn::Zero(kWord));
    const Words mantissas = hn::IfThenZeroElse(is_nothing, hn::ShiftLeft<8>(words) | hn::Set(kWord, kSignBit));
    const Words shifts = hn::Min(most - hn::ShiftRight<24>(words + words), hn::Set(kWord, 63));
    const auto store = [&](auto half_of, LeafSums* to) HWY_ATTR {
      const auto size =
          hn::ShiftLeft<32>(hn::PromoteTo(kLong, half_of(mantissas))) >> hn::PromoteTo(kLong, half_of(shifts));
      const auto is_negative = hn::ShiftRight<31>(hn::PromoteTo(kLong, half_of(words)));
      hn::Store((size ^ (hn::Zero(kLong) - is_negative)) + is_negative, kLong, reinterpret_cast<u64*>(to));
    };
    store([&](Words all) HWY_ATTR { return hn::LowerHalf(kHalf, all); }, values + row);
    store([&](Words all) HWY_ATTR { return hn::UpperHalf(kHalf, all); }, values + row + kWidth / 4);
  }
#endif
  for (; row < pairs.size(); ++row) {
    const u32 in_bag = pairs[row].hessian == kOutOfBag ? 0U : ~0U;
    values[row] = {wide_value(pairs[row].gradient & in_bag, wide.gradient),
                   wide_value(pairs[row].hessian & in_bag, wide.hessian)};
  }
}

// Where leaves are few, rows take turns among copies of the sums, so that those of one leaf do not wait for each other.
void sum_leaves(std::span<const GradientPair> pairs, Shifts wide, const u16* leaves, std::span<LeafSums> sums) {
  constexpr std::size_t kStep = 256;
  constexpr std::size_t kFewLeaves = 128;
  using Pair = Vector<i64, sizeof(LeafSums)>;
  const auto add = [](LeafSums& sum, LeafSums value) {
    sum = std::bit_cast<LeafSums>(std::bit_cast<Pair>(sum) + std::bit_cast<Pair>(value));
  };
  HWY_ALIGN std::array<LeafSums, kStep> values;
  std::array<std::array<LeafSums, kFewLeaves>, 3> spare{};
  std::array<LeafSums*, 4> copies{sums.data(), spare[0].data(), spare[1].data(), spare[2].data()};
  if (sums.size() > kFewLeaves) copies.fill(sums.data());
  for (std::size_t begin = 0; begin < pairs.size(); begin += kStep) {
    const std::size_t count = min(kStep, pairs.size() - begin);
    widen(pairs.subspan(begin, count), wide, values.data());
    std::size_t i = 0;
    for (; i + copies.size() <= count; i += copies.size()) {
#pragma GCC unroll 4
      for (std::size_t turn = 0; turn < copies.size(); ++turn)
        add(copies[turn][leaves[begin + i + turn]], values[i + turn]);
    }
    for (; i < count; ++i) add(sums[leaves[begin + i]], values[i]);
  }
  for (const auto& copy : spare) {
    for (std::size_t leaf = 0; leaf < min(kFewLeaves, sums.size()); ++leaf) add(sums[leaf], copy[leaf]);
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

HWY_INLINE u64 nonzero_bytes(const u8* bytes) {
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

// Skips the empty bytes, and writes eight places for each other one.
void list_bits(std::span<const u64> words, u32 first_row, u32* HWY_RESTRICT rows) {
  constexpr hn::CappedTag<u32, 8> kPlaces;
  const auto* bytes = reinterpret_cast<const u8*>(words.data());
  for (u32 line = 0; line < words.size_bytes(); line += kWordRows) {
    for (u64 left = nonzero_bytes(bytes + line); left != 0; left &= left - 1) {
      const u32 at = line + std::countr_zero(left);
      const u8 byte = bytes[at];
      for (std::size_t place = 0; place < 8; place += hn::MaxLanes(kPlaces)) {
        const auto places = hn::LoadU(hn::Rebind<u8, decltype(kPlaces)>(), &kChosenLanes[byte][place]);
        hn::StoreU(hn::PromoteTo(kPlaces, places) + hn::Set(kPlaces, first_row + 8 * at), kPlaces, rows + place);
      }
      rows += hwy::PopCount(byte);
    }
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

// ---- Histograms

void pack(std::span<const u32> narrow, u64* HWY_RESTRICT values) {
  for (std::size_t i = 0; i < narrow.size(); ++i) {
    const auto gradient = static_cast<u64>(i64{narrow_gradient(narrow[i])});
    values[i] = (gradient << kCounterGradientShift) | (1U << kCounterCountShift) | narrow_hessian(narrow[i]);
  }
}

// One code's sums for kWidth lanes, modulo 2^32.
struct LowSums {
  Ints gradient;
  Ints hessian;
  Ints count;
};

HWY_INLINE Ints load_ints(const u32* words) { return hn::BitCast(kInt, hn::Load(kWord, words)); }
HWY_INLINE void store_ints(Ints ints, u32* words) { hn::Store(hn::BitCast(kWord, ints), kWord, words); }

HWY_INLINE LowSums load_sums(const u32* planes, std::size_t code, std::size_t lane) {
  const u32* words = planes + code * kCodeWords + lane;
  return {load_ints(words), load_ints(words + kLanes), load_ints(words + 2 * kLanes)};
}

HWY_INLINE LowSums load_sums(const u64* counters, std::size_t code, std::size_t lane) {
  const u64* words = counters + code * kLanes + lane;
#if HWY_TARGET == HWY_SCALAR
  const Words low = hn::Set(kWord, static_cast<u32>(*words));
  const Words high = hn::Set(kWord, static_cast<u32>(*words >> 32));
#else
  constexpr hn::Repartition<u64, WordTag> kCounter;
  const Words first = hn::BitCast(kWord, hn::Load(kCounter, words));
  const Words second = hn::BitCast(kWord, hn::Load(kCounter, words + kWidth / 2));
  const Words low = hn::ConcatEven(kWord, second, first);
  const Words high = hn::ConcatOdd(kWord, second, first);
#endif
  const Words count = hn::ShiftRight<kCounterCountShift>(low) | hn::ShiftLeft<32 - kCounterCountShift>(high);
  return {hn::ShiftRight<kCounterGradientShift - 32>(hn::BitCast(kInt, high)),
          hn::BitCast(kInt, low) & hn::Set(kInt, (1 << kCounterCountShift) - 1),
          hn::BitCast(kInt, count) & hn::Set(kInt, kCounterRows)};
}

HWY_INLINE LowSums plus(LowSums a, LowSums b) {
  return {a.gradient + b.gradient, a.hessian + b.hessian, a.count + b.count};
}

// What adding `term` carried into the high plane, given the low words of the sum.
HWY_INLINE Ints carries(LowSums sum, LowSums term) {
  const auto gradient = hn::VecFromMask(kWord, hn::BitCast(kWord, sum.gradient) < hn::BitCast(kWord, term.gradient));
  const auto hessian = hn::VecFromMask(kWord, hn::BitCast(kWord, sum.hessian) < hn::BitCast(kWord, term.hessian));
  return hn::Neg(hn::BitCast(kInt, hn::ShiftLeft<16>(gradient) + hessian));
}

// A source that is not const is zeroed.
template <Merge kHow, typename Source>
void merge_from(u32* planes, bool has_high, Source* source, const TileSums& other) {
  const std::size_t code_count = other.code_count;
  const u32* other_high = other.has_high ? other.planes + code_count * kCodeWords : nullptr;
  for (std::size_t code = 0; code < code_count; ++code) {
    for (std::size_t lane = 0; lane < kLanes; lane += kWidth) {
      const LowSums term = load_sums(source, code, lane);
      if constexpr (!std::is_const_v<Source>) std::memset(source + code * kLanes + lane, 0, kWidth * sizeof(Source));
      LowSums sum = term;
      Ints carry = hn::Zero(kInt);
      if constexpr (kHow == Merge::kAdd) {
        sum = plus(load_sums(planes, code, lane), term);
        carry = carries(sum, term);
      } else if constexpr (kHow == Merge::kSubtract) {
        const LowSums old = load_sums(planes, code, lane);
        sum = {old.gradient - term.gradient, old.hessian - term.hessian, old.count - term.count};
        carry = carries(old, term);
      }
      u32* words = planes + code * kCodeWords + lane;
      store_ints(sum.gradient, words);
      store_ints(sum.hessian, words + kLanes);
      store_ints(sum.count, words + 2 * kLanes);
      if (!has_high) continue;
      u32* high = planes + code_count * kCodeWords + code * kLanes + lane;
      Ints change = carry + (other_high != nullptr ? load_ints(other_high + code * kLanes + lane)
                                                   : hn::ShiftLeft<16>(hn::BroadcastSignBit(term.gradient)));
      if constexpr (kHow == Merge::kAdd) change = load_ints(high) + change;
      if constexpr (kHow == Merge::kSubtract) change = load_ints(high) - change;
      store_ints(change, high);
    }
  }
}

template <typename Source>
void merge_as(u32* planes, bool has_high, Merge how, Source* source, const TileSums& other) {
  if (how == Merge::kSet) merge_from<Merge::kSet>(planes, has_high, source, other);
  if (how == Merge::kAdd) merge_from<Merge::kAdd>(planes, has_high, source, other);
  if (how == Merge::kSubtract) merge_from<Merge::kSubtract>(planes, has_high, source, other);
}

void merge(u32* planes, bool has_high, Merge how, const TileSums& other) {
  if (other.counters != nullptr) {
    merge_as(planes, has_high, how, other.counters, other);
  } else {
    merge_as(planes, has_high, how, other.planes, other);
  }
}

void drain(u32* planes, bool has_high, Merge how, u64* counters, u32 code_count) {
  merge_as(planes, has_high, how, counters, {counters, nullptr, code_count, false});
}

// ---- Screening

struct Leaders {
  Floats first;
  Floats second;
  Ints candidate;
};

// Whether least <= value <= most, by one comparison.
HWY_INLINE auto is_between(Ints value, i32 least, i32 most) {
  const auto shift = static_cast<i32>(kSignBit - static_cast<u32>(least));
  return value + hn::Set(kInt, shift) < hn::Set(kInt, std::numeric_limits<i32>::min() + (most - least + 1));
}

template <bool kShrinks>
HWY_INLINE Floats squared_pull(Ints gradient, i32 lambda_l1) {
  if constexpr (kShrinks) gradient = hn::Max(hn::Abs(gradient) - hn::Set(kInt, lambda_l1), hn::Zero(kInt));
  const Floats pull = hn::ConvertTo(kFloat, gradient);
  return pull * pull;
}

// The score takes 15 roundings of 2^-24, well inside kScreenMargin, and stays below 2^113 throughout.
template <bool kShrinks>
HWY_INLINE void challenge(Leaders& leaders, const ScreenRules& rules, LowSums left, hn::Mask<IntTag> is_candidate,
                          Ints candidate) {
  const auto is_valid = hn::And(hn::And(is_candidate, is_between(left.count, rules.least_count, rules.most_count)),
                                is_between(left.hessian, rules.least_hessian, rules.most_hessian));
  const Floats l2 = hn::Set(kFloat, rules.lambda_l2);
  const Floats left_hessian = hn::ConvertTo(kFloat, left.hessian) + l2;
  const Floats right_hessian = hn::ConvertTo(kFloat, hn::Set(kInt, rules.hessian) - left.hessian) + l2;
  const Floats left_pull = squared_pull<kShrinks>(left.gradient, rules.lambda_l1);
  const Floats right_pull = squared_pull<kShrinks>(hn::Set(kInt, rules.gradient) - left.gradient, rules.lambda_l1);
  const Floats ratio = hn::MulAdd(left_pull, right_hessian, right_pull * left_hessian) / (left_hessian * right_hessian);
  const Floats score = hn::IfThenElse(hn::RebindMask(kFloat, is_valid), ratio, hn::Set(kFloat, -1));
  leaders.candidate = hn::IfThenElse(hn::RebindMask(kInt, score > leaders.first), candidate, leaders.candidate);
  leaders.second = hn::Max(leaders.second, hn::Min(leaders.first, score));
  leaders.first = hn::Max(leaders.first, score);
}

// The general form also allows for missing rows and for lambda_l1.
template <bool kGeneral, typename Source>
Leaders screen_lanes(const Source* source, std::size_t lane, std::size_t code_count, const ScreenRules rules,
                     const u32* upcoming) {
  const Ints zero = hn::Zero(kInt);
  const LowSums missing = load_sums(source, 0, lane);
  Leaders leaders{hn::Set(kFloat, -1), hn::Set(kFloat, -1), zero};
  LowSums left{zero, zero, zero};
  Ints candidate = zero;
  for (std::size_t code = 1; code < code_count; ++code) {
    if (upcoming != nullptr) {
      for (std::size_t word = 0; word < kCodeWords; word += kLanes)
        __builtin_prefetch(upcoming + code * kCodeWords + word, 1, 2);
    }
    const LowSums sums = load_sums(source, code, lane);
    const auto has_rows = sums.count > zero;
    left = plus(left, sums);
    candidate = candidate + hn::Set(kInt, 2);
    challenge<kGeneral>(leaders, rules, left, has_rows, candidate);
    if constexpr (kGeneral) {
      challenge<true>(leaders, rules, plus(left, missing), hn::And(has_rows, missing.count > zero),
                      candidate + hn::Set(kInt, 1));
    }
  }
  return leaders;
}

template <typename Source>
void screen_from(const Source* source, std::span<const u32> code_counts, const ScreenRules& rules, const u32* upcoming,
                 Finalists& finalists) {
  for (std::size_t lane = 0; lane < code_counts.size(); lane += kWidth) {
    const u32 code_count = code_counts[lane];
    const bool is_plain = rules.lambda_l1 == 0 && hn::AllFalse(kInt, load_sums(source, 0, lane).count > hn::Zero(kInt));
    const Leaders leaders = is_plain ? screen_lanes<false>(source, lane, code_count, rules, upcoming)
                                     : screen_lanes<true>(source, lane, code_count, rules, upcoming);
    upcoming = nullptr;
    hn::Store(leaders.first, kFloat, &finalists.first[lane]);
    hn::Store(leaders.second, kFloat, &finalists.second[lane]);
    hn::Store(leaders.candidate, kInt, &finalists.candidate[lane]);
  }
}

void screen(const TileSums& sums, std::span<const u32> code_counts, const ScreenRules& rules, const u32* upcoming,
            Finalists& finalists) {
  if (sums.counters != nullptr) {
    screen_from(sums.counters, code_counts, rules, upcoming, finalists);
  } else {
    screen_from(sums.planes, code_counts, rules, upcoming, finalists);
  }
}

const Kernels kKernels{quantize, sum_leaves, partition, take_bits, list_bits, fill_bits, pack, merge, drain, screen};

}  // namespace
}  // namespace trainer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trainer::cpu {

const Kernels& grow_kernels() { return TRAINER_WIDEST_VERSION(kKernels); }

}  // namespace trainer::cpu
#endif
