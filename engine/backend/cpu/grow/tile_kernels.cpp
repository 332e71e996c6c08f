// Highway includes this file again for each instruction set.
#include "engine/backend/cpu/grow/tile_kernels.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>

#include "engine/backend/cpu/simd.h"
#include "shaders/common/rules.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backend/cpu/grow/tile_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace trainer::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using IntTag = hn::CappedTag<i32, kLanes>;
using HalfTag = hn::CappedTag<i32, kHalfLanes>;
using FloatTag = hn::Rebind<float, IntTag>;
using Ints = hn::Vec<IntTag>;
using HalfInts = hn::Vec<HalfTag>;
using Floats = hn::Vec<FloatTag>;
constexpr IntTag kInt;
constexpr HalfTag kHalf;
constexpr FloatTag kFloat;
constexpr std::size_t kWidth = hn::MaxLanes(kInt);
constexpr std::size_t kHalfWidth = hn::MaxLanes(kHalf);

// ---- Histograms

void pack(std::span<const u32> narrow, u64* HWY_RESTRICT values) {
  for (std::size_t i = 0; i < narrow.size(); ++i) {
    const auto gradient = static_cast<u64>(i64{narrow_gradient(narrow[i])});
    values[i] = (gradient << kCounterGradientShift) | (1U << kCounterCountShift) | narrow_hessian(narrow[i]);
  }
}

// One code's sums for a vector of lanes, modulo 2^32.
template <typename Tag>
struct LowSums {
  hn::Vec<Tag> gradient;
  hn::Vec<Tag> hessian;
  hn::Vec<Tag> count;
};

template <typename Tag>
HWY_INLINE LowSums<Tag> plus(LowSums<Tag> a, LowSums<Tag> b) {
  return {a.gradient + b.gradient, a.hessian + b.hessian, a.count + b.count};
}

HWY_INLINE HalfInts load_ints(const u32* words) { return hn::Load(kHalf, reinterpret_cast<const i32*>(words)); }
HWY_INLINE void store_ints(HalfInts ints, u32* words) { hn::Store(ints, kHalf, reinterpret_cast<i32*>(words)); }

// In these, the pointer is to code 0 of the first lane.
HWY_INLINE LowSums<HalfTag> load_sums(HalfTag /*tag*/, const u32* planes, std::size_t code) {
  const u32* words = planes + code * kCodeWords;
  return {load_ints(words), load_ints(words + kHalfLanes), load_ints(words + 2 * kHalfLanes)};
}

template <typename Tag>
HWY_INLINE LowSums<Tag> load_sums(Tag tag, const u64* counters, std::size_t code) {
  const u64* words = counters + code * kHalfLanes;
  constexpr hn::RebindToUnsigned<Tag> kWord;
#if HWY_TARGET == HWY_SCALAR
  const auto low = hn::Set(kWord, static_cast<u32>(*words));
  const auto high = hn::Set(kWord, static_cast<u32>(*words >> 32));
#else
  constexpr hn::Repartition<u64, Tag> kCounter;
  const auto first = hn::BitCast(kWord, hn::Load(kCounter, words));
  const auto second = hn::BitCast(kWord, hn::Load(kCounter, words + counter_at(0, hn::MaxLanes(kCounter))));
  const auto low = hn::ConcatEven(kWord, second, first);
  const auto high = hn::ConcatOdd(kWord, second, first);
#endif
  const auto count = hn::ShiftRight<kCounterCountShift>(low) | hn::ShiftLeft<32 - kCounterCountShift>(high);
  return {hn::ShiftRight<kCounterGradientShift - 32>(hn::BitCast(tag, high)),
          hn::BitCast(tag, low) & hn::Set(tag, (1 << kCounterCountShift) - 1),
          hn::BitCast(tag, count) & hn::Set(tag, kCounterRows)};
}

template <typename Source>
HWY_INLINE Source* lane_of(Source* source, TileShape shape, std::size_t lane) {
  return source + (sizeof(Source) == sizeof(u64) ? counter_at(0, lane) : shape.low_at(lane));
}

// What adding `term` carried into the high plane, given the low words of the sum.
HWY_INLINE HalfInts carries(LowSums<HalfTag> sum, LowSums<HalfTag> term) {
  constexpr hn::RebindToUnsigned<HalfTag> kWord;
  const auto gradient = hn::VecFromMask(kWord, hn::BitCast(kWord, sum.gradient) < hn::BitCast(kWord, term.gradient));
  const auto hessian = hn::VecFromMask(kWord, hn::BitCast(kWord, sum.hessian) < hn::BitCast(kWord, term.hessian));
  return hn::Neg(hn::BitCast(kHalf, hn::ShiftLeft<16>(gradient) + hessian));
}

// A source that is not const is zeroed.
template <Merge kHow, typename Source>
void merge_from(u32* planes, bool has_high, Source* source, const TileSums& other) {
  const TileShape shape = other.shape;
  for (std::size_t lane = 0; lane < kLanes; lane += kHalfWidth) {
    Source* terms = lane_of(source, shape, lane);
    u32* low = planes + shape.low_at(lane);
    u32* high = planes + shape.high_at(lane);
    const u32* other_high = other.has_high ? other.planes + shape.high_at(lane) : nullptr;
    for (std::size_t code = 0, end = shape.codes_beside(lane); code < end; ++code) {
      const LowSums<HalfTag> term = load_sums(kHalf, terms, code);
      if constexpr (!std::is_const_v<Source>) std::memset(terms + code * kHalfLanes, 0, kHalfWidth * sizeof(Source));
      LowSums<HalfTag> sum = term;
      HalfInts carry = hn::Zero(kHalf);
      if constexpr (kHow == Merge::kAdd) {
        sum = plus(load_sums(kHalf, low, code), term);
        carry = carries(sum, term);
      } else if constexpr (kHow == Merge::kSubtract) {
        const LowSums<HalfTag> old = load_sums(kHalf, low, code);
        sum = {old.gradient - term.gradient, old.hessian - term.hessian, old.count - term.count};
        carry = carries(old, term);
      }
      u32* words = low + code * kCodeWords;
      store_ints(sum.gradient, words);
      store_ints(sum.hessian, words + kHalfLanes);
      store_ints(sum.count, words + 2 * kHalfLanes);
      if (!has_high) continue;
      HalfInts change = carry + (other_high != nullptr ? load_ints(other_high + code * kHalfLanes)
                                                       : hn::ShiftLeft<16>(hn::BroadcastSignBit(term.gradient)));
      if constexpr (kHow == Merge::kAdd) change = load_ints(high + code * kHalfLanes) + change;
      if constexpr (kHow == Merge::kSubtract) change = load_ints(high + code * kHalfLanes) - change;
      store_ints(change, high + code * kHalfLanes);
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

void drain(u32* planes, bool has_high, Merge how, u64* counters, TileShape shape) {
  merge_as(planes, has_high, how, counters, {counters, nullptr, shape, false});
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
HWY_INLINE void challenge(Leaders& leaders, const ScreenRules& rules, LowSums<IntTag> left,
                          hn::Mask<IntTag> is_candidate, Ints candidate) {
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

// The sums of kWidth lanes, which under AVX-512 are both halves of a tile.
template <typename Source>
struct LaneReader {
  const Source* source;
  TileShape shape;
  std::size_t lane;

  HWY_INLINE LowSums<IntTag> operator()(std::size_t code) const {
#if HWY_TARGET <= HWY_AVX3
    if constexpr (std::is_same_v<Source, u32>) {
      alignas(32) static constexpr std::array<u32, kCodeWords> kNothing{};
      const LowSums<HalfTag> low = load_sums(kHalf, source, code);
      const u32* above = source + shape.low_at(kHalfLanes) + code * kCodeWords;
      const LowSums<HalfTag> high = load_sums(kHalf, code < shape.half_codes[1] ? above : kNothing.data(), 0);
      return {hn::Combine(kInt, high.gradient, low.gradient), hn::Combine(kInt, high.hessian, low.hessian),
              hn::Combine(kInt, high.count, low.count)};
    } else  // NOLINT(readability-misleading-indentation)
#endif
      return load_sums(kInt, lane_of(source, shape, lane), code);
  }
};

// The general form also allows for missing rows and for lambda_l1.
template <bool kGeneral, typename Source>
Leaders screen_lanes(const LaneReader<Source> sums_at, std::size_t code_count, const ScreenRules rules,
                     const u32* upcoming) {
  constexpr std::size_t kLineWords = 16;
  constexpr std::size_t kFetchedWords = max(kWidth, kHalfLanes) / kHalfLanes * (kCodeWords + kHalfLanes);
  const Ints zero = hn::Zero(kInt);
  const LowSums<IntTag> missing = sums_at(0);
  Leaders leaders{hn::Set(kFloat, -1), hn::Set(kFloat, -1), zero};
  LowSums<IntTag> left{zero, zero, zero};
  Ints candidate = zero;
  for (std::size_t code = 1; code < code_count; ++code) {
    if (upcoming != nullptr) {
      for (std::size_t word = 0; word < kFetchedWords; word += kLineWords) {
        const std::size_t half = word / (2 * kLineWords) * sums_at.shape.low_at(kHalfLanes);
        __builtin_prefetch(upcoming + half + code * kCodeWords + word % (2 * kLineWords), 1, 2);
      }
    }
    const LowSums<IntTag> sums = sums_at(code);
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
void screen_from(const Source* source, TileShape shape, std::span<const u32> code_counts, const ScreenRules& rules,
                 const u32* upcoming, Finalists& finalists) {
  for (std::size_t lane = 0; lane < code_counts.size(); lane += kWidth) {
    const LaneReader<Source> sums_at{source, shape, lane};
    const u32* fetched = upcoming != nullptr && lane % kHalfLanes == 0 ? upcoming + shape.low_at(lane) : nullptr;
    const auto has_missing =
        hn::And(sums_at(0).count > hn::Zero(kInt), hn::FirstN(kInt, min(kWidth, code_counts.size() - lane)));
    const Leaders leaders = rules.lambda_l1 == 0 && hn::AllFalse(kInt, has_missing)
                                ? screen_lanes<false>(sums_at, code_counts[lane], rules, fetched)
                                : screen_lanes<true>(sums_at, code_counts[lane], rules, fetched);
    hn::Store(leaders.first, kFloat, &finalists.first[lane]);
    hn::Store(leaders.second, kFloat, &finalists.second[lane]);
    hn::Store(leaders.candidate, kInt, &finalists.candidate[lane]);
  }
}

void screen(const TileSums& sums, std::span<const u32> code_counts, const ScreenRules& rules, const u32* upcoming,
            Finalists& finalists) {
  if (sums.counters != nullptr) {
    screen_from(sums.counters, sums.shape, code_counts, rules, upcoming, finalists);
  } else {
    screen_from(sums.planes, sums.shape, code_counts, rules, upcoming, finalists);
  }
}

// ---- Draws

// Whole narrow values are summed, and what the gradients leave of that is the hessians' sum.
void sum_below(const u8* codes, std::size_t stride, Chunk chunk, u32 lane_mask, const std::array<i32, kLanes>& ends,
               LaneSums& sums) {
  for (std::size_t lane = 0; lane < kLanes; lane += kWidth) {
    if (((lane_mask >> lane) & ((1U << kWidth) - 1)) == 0) continue;
    const Ints end = hn::LoadU(kInt, &ends[lane]);
    Ints gradients = hn::Zero(kInt);
    Ints wholes = gradients;
    Ints counts = gradients;
#pragma GCC unroll 2
    for (std::size_t i = 0; i < chunk.rows.size(); ++i) {
      const auto bytes = hn::LoadU(hn::Rebind<u8, IntTag>(), codes + lane + chunk.rows[i] * stride);
      const Ints is_below = hn::VecFromMask(kInt, hn::PromoteTo(kInt, bytes) < end);
      const Ints narrow = is_below & hn::Set(kInt, static_cast<i32>(chunk.narrow[i]));
      gradients = gradients + hn::ShiftRight<16>(narrow);
      wholes = wholes + narrow;
      counts = counts - is_below;
    }
    hn::Store(gradients, kInt, &sums.gradients[lane]);
    hn::Store(wholes - hn::ShiftLeft<16>(gradients), kInt, &sums.hessians[lane]);
    hn::Store(counts, kInt, &sums.counts[lane]);
  }
}

void draw_halves(u64 key, u32 half_bits, std::span<u32> draws) {
  const u32 mask = (1U << half_bits) - 1;
  u32 index = 0;
  for (u32& value : draws) {
    value = draw(key, (index >> half_bits << 16) + (index & mask)) & mask;
    ++index;
  }
}

// A half has at most 16 values, so a step is one lookup for a vector of bytes.
void shuffle_few(const u32* steps, u32 half_bits, u32 count, u8* places) {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
  for (u32 place = 0; place < count; ++place)
    places[place] = static_cast<u8>(shuffled_by_steps(steps, half_bits, place, count));
#else
  constexpr hn::CappedTag<u8, 32> kBytes;
  HWY_ALIGN std::array<std::array<u8, 16>, kShuffleSteps> tables{};
  for (u32 step = 0; step < kShuffleSteps; ++step)
    std::copy_n(steps + (step << half_bits), 1U << half_bits, tables[step].begin());
  const auto shift = static_cast<int>(half_bits);
  const auto last = hn::Set(kBytes, static_cast<u8>(count - 1));
  for (u32 first = 0; first < count; first += hn::MaxLanes(kBytes)) {
    auto own = hn::Min(hn::Iota(kBytes, static_cast<u8>(first)), last);
    auto high = hn::ShiftRightSame(own, shift);
    auto low = own & hn::Set(kBytes, static_cast<u8>((1U << half_bits) - 1));
    auto is_settled = hn::FirstN(kBytes, 0);
    do {
      for (u32 step = 0; step < kShuffleSteps; step += 2) {
        high = high ^ hn::TableLookupBytes(hn::LoadDup128(kBytes, tables[step].data()), low);
        low = low ^ hn::TableLookupBytes(hn::LoadDup128(kBytes, tables[step + 1].data()), high);
      }
      own = hn::IfThenElse(is_settled, own, hn::ShiftLeftSame(high, shift) | low);
      is_settled = hn::Min(own, last) == own;
    } while (!hn::AllTrue(kBytes, is_settled));
    hn::StoreU(own, kBytes, places + first);
  }
#endif
}

const TileKernels kTileKernels{pack, merge, drain, screen, sum_below, draw_halves, shuffle_few};

}  // namespace
}  // namespace trainer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trainer::cpu {

const TileKernels& tile_kernels() { return TRAINER_WIDEST_VERSION(kTileKernels); }

}  // namespace trainer::cpu
#endif
