#include "engine/backend/cpu/score/kernels.h"

#include "engine/backend/cpu/simd.h"
#include "shaders/common/objectives/binary.h"
#include "shaders/common/objectives/multiclass.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backend/cpu/score/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace trainer::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using WordTag = hn::CappedTag<u32, kRankedPadding>;
using Words = hn::Vec<WordTag>;
using Choice = hn::Mask<WordTag>;
constexpr WordTag kWord;
constexpr hn::RebindToSigned<WordTag> kInt;
constexpr std::size_t kWidth = hn::MaxLanes(kWord);

// ---- Words. Signed numbers are held in them too.

HWY_INLINE Words all(i64 value) { return hn::Set(kWord, static_cast<u32>(value)); }
HWY_INLINE auto as_ints(Words words) { return hn::BitCast(kInt, words); }
HWY_INLINE Choice is_positive(Words words) { return hn::RebindMask(kWord, as_ints(words) > hn::Zero(kInt)); }
HWY_INLINE Words ones_if(Choice choice) { return hn::VecFromMask(kWord, choice); }

struct Longs {
  Words low;
  Words high;
};

HWY_INLINE Longs load_longs(const void* values) {
  // Not a Longs: on Arm, GCC compiles an implicit constructor without this namespace's target options.
  Words low;
  Words high;
  hn::LoadInterleaved2(kWord, static_cast<const u32*>(values), low, high);
  return {low, high};
}

HWY_INLINE Longs plus(Longs a, Longs b) { return {a.low + b.low, a.high + b.high - ones_if(a.low + b.low < b.low)}; }
HWY_INLINE Longs minus(Longs a, Longs b) { return {a.low - b.low, a.high - b.high + ones_if(a.low < b.low)}; }

HWY_INLINE void store_pairs(Words gradient, Words hessian, GradientPair* pairs) {
  hn::StoreInterleaved2(gradient, hessian, kWord, &pairs->gradient);
}

// ---- Twins of elementary.h and stored.h

HWY_INLINE Words high_product(Words a, Words b) {
#if HWY_TARGET == HWY_SCALAR
  return all(trainer::high_product(hn::GetLane(a), hn::GetLane(b)));
#else
  const Words even = hn::BitCast(kWord, hn::MulEven(a, b));
  const Words odd = hn::BitCast(kWord, hn::MulEven(hn::DupOdd(a), hn::DupOdd(b)));
  return hn::OddEven(odd, hn::DupOdd(even));
#endif
}

HWY_INLINE Words twice(Words words) { return words + words; }

HWY_INLINE Words half_power(Words fraction) {
  Words sum = all(0x0000bda6U);
#pragma GCC unroll 6
  for (const u32 term : {0x0009c200U, 0x005728b0U, 0x027641a9U, 0x0e358127U, 0x3d7f7bcbU, 0xb17217f7U}) {
    sum = all(term) - high_product(fraction, sum);
  }
  return all(kOneQ31) - hn::ShiftRight<1>(high_product(fraction, sum) + all(1));
}

HWY_INLINE Words reciprocal(Words x) {
  Words result = all(0x7eb50296U) - high_product(twice(x), all(0x676f3122U) - high_product(twice(x), all(0x295fad41U)));
  result = twice(high_product(result, twice(all(kOneQ31) - high_product(x, result))));
  return twice(high_product(result, twice(all(kOneQ31) - high_product(x, result))));
}

HWY_INLINE Words stored_exactly(Words value) {
  return hn::BitCast(kWord, hn::ConvertTo(hn::Rebind<float, WordTag>(), as_ints(value)));
}

HWY_INLINE Words bit_length(Words value) {
  return hn::Max(hn::ShiftRight<23>(stored_exactly(value)), all(126)) - all(126);
}

HWY_INLINE Words stored_from(Words value, Words exponent) {
  const Words bits = stored_exactly(value);
  const Words field = hn::ShiftRight<23>(bits) + exponent;
  return hn::IfThenElseZero(hn::And(is_positive(value), is_positive(field)),
                            hn::ShiftLeft<23>(hn::Min(field, all(240))) | (bits & all(0x7fffff)));
}

HWY_INLINE Words stored_from_wide(Longs value) {
  const Words high = hn::ShiftLeft<8>(value.high) | hn::ShiftRight<24>(value.low);
  const Words dropped = bit_length(high);
  return stored_from((high << (all(24) - dropped)) | ((value.low & all(0xffffff)) >> dropped), dropped);
}

// For a value that is not negative.
HWY_INLINE Words with_sign(Choice negative, Words stored) {
  return stored | hn::IfThenElseZero(hn::And(negative, is_positive(stored)), all(kSignBit));
}

// Neither may be negative.
HWY_INLINE Words stored_multiply(Words value, Words factor) {
  const Words product = hn::IfThenElseZero(
      hn::And(is_positive(value), is_positive(factor)),
      high_product(hn::ShiftLeft<8>(value) | all(kSignBit), hn::ShiftLeft<8>(factor) | all(kSignBit)));
  const Words dropped = all(7) + hn::ShiftRight<31>(product);
  const Words fields = hn::ShiftRight<23>(value) + hn::ShiftRight<23>(factor);
  return stored_from(product >> dropped, fields + dropped - all(2 * 127 + 30));
}

HWY_INLINE Words stored_reciprocal(Words value) {
  return stored_from(hn::ShiftRight<7>(reciprocal(hn::ShiftLeft<8>(value) | all(kSignBit))),
                     all(127 - 24) - hn::ShiftRight<23>(value));
}

// ---- Twins of objectives/

HWY_INLINE Words halvings(const ObjectiveRules& rules, Longs steps) {
  const Words middle = hn::ShiftLeft<24>(steps.high) | hn::ShiftRight<8>(steps.low);
  return high_product(middle | ones_if(is_positive(hn::ShiftRight<8>(steps.high))), all(rules.halving_rate));
}

struct Chances {
  Words likely;
  Words unlikely;
  Words unlikely_shift;
};

HWY_INLINE Chances chances_after(Words halving_count) {
  const Words shift = hn::Min(hn::ShiftRight<22>(halving_count), all(100));
  const Words power = half_power(hn::ShiftLeft<10>(halving_count));
  const Words likely = reciprocal(all(kOneQ31) + hn::Min(power >> hn::Min(shift, all(31)), all(kOneQ31 - 1)));
  return {likely, high_product(power, likely), shift};
}

// Each loop's steps wait on one another, so short loops let the processor overlap more rows.
constexpr std::size_t kStep = 128;

void binary_step(const ObjectiveRules rules, const i64* scores, const u8* labels, u32 positive_label,
                 std::span<GradientPair> pairs) {
  HWY_ALIGN std::array<u32, kStep> halving_counts;
  HWY_ALIGN std::array<u32, kStep> signs;
  for (std::size_t row = 0; row < pairs.size(); row += kWidth) {
    const Longs score = load_longs(scores + row);
    const Words sign = hn::BitCast(kWord, hn::BroadcastSignBit(as_ints(score.high)));
    const Longs size = minus({score.low ^ sign, score.high ^ sign}, {sign, sign});
    hn::Store(halvings(rules, size), kWord, &halving_counts[row]);
    hn::Store(sign, kWord, &signs[row]);
  }
  for (std::size_t row = 0; row < pairs.size(); row += kWidth) {
    const Chances chances = chances_after(hn::Load(kWord, &halving_counts[row]));
    const Words likely = high_product(chances.likely, all(rules.slope));
    const Words unlikely = high_product(chances.unlikely, all(rules.slope));
    const Choice positive =
        hn::PromoteTo(kWord, hn::LoadU(hn::Rebind<u8, WordTag>(), labels + row)) == all(positive_label);
    const Choice right = hn::Xor(positive, hn::MaskFromVec(hn::Load(kWord, &signs[row])));
    const Words gradient = stored_from(hn::IfThenElse(right, hn::ShiftRight<6>(unlikely), hn::ShiftRight<7>(likely)),
                                       all(-23) - hn::IfThenElseZero(right, chances.unlikely_shift));
    const Words curve = hn::ShiftRight<7>(high_product(hn::ShiftLeft<2>(unlikely), likely));
    store_pairs(with_sign(positive, gradient), stored_from(curve, all(-22) - chances.unlikely_shift), &pairs[row]);
  }
}

void binary(const ObjectiveRules& rules, const i64* scores, const u8* labels, u32 positive,
            std::span<GradientPair> pairs) {
  const std::size_t whole = pairs.size() / kWidth * kWidth;
  for (std::size_t row = 0; row < whole; row += kStep) {
    binary_step(rules, scores + row, labels + row, positive, pairs.subspan(row, min(kStep, whole - row)));
  }
  for (std::size_t row = whole; row < pairs.size(); ++row) {
    pairs[row] = binary_gradient(rules, scores[row], labels[row] == positive ? 1 : 0);
  }
}

HWY_INLINE Longs softmax_odds(Words halving_count, i32 bits) {
  const Words power = half_power(hn::ShiftLeft<10>(halving_count));
  const Words shift = all(62 - bits) + hn::ShiftRight<22>(halving_count);
  const Words within = hn::Min(shift, all(31));
  const Words low = (power << (all(31) - within)) >> hn::Min(shift - within, all(31));
  return {hn::IfThenElseZero(shift < all(63), low), hn::ShiftRight<1>(power) >> within};
}

// Until their sum is known, the odds wait where the pairs will go.
void softmax_vector(const ObjectiveRules& rules, const SoftmaxRows rows, std::size_t row) {
  const auto place_of = [&](u32 output) { return rows.pairs + output * rows.stride + row; };
  const Longs best = load_longs(rows.best + row);
  Longs sum{all(0), all(0)};
  for (u32 output = 0; output < rows.class_count; ++output) {
    const Longs steps = minus(best, load_longs(rows.scores + output * rows.stride + row));
    const Longs odds = softmax_odds(halvings(rules, steps), softmax_bits(rows.class_count));
    hn::StoreU(odds.low, kWord, &place_of(output)->gradient);
    hn::StoreU(odds.high, kWord, &place_of(output)->gradient + kWidth);
    sum = plus(sum, odds);
  }
  const Words scale = stored_reciprocal(stored_from_wide(sum));
  const Words classes = hn::LoadU(kWord, rows.classes + row);
  for (u32 output = 0; output < rows.class_count; ++output) {
    const Longs odds{hn::LoadU(kWord, &place_of(output)->gradient),
                     hn::LoadU(kWord, &place_of(output)->gradient + kWidth)};
    const Words chance = stored_multiply(stored_from_wide(odds), scale);
    const Words rest = stored_multiply(stored_from_wide(minus(sum, odds)), scale);
    const Choice is_own = classes == all(output);
    store_pairs(with_sign(is_own, hn::IfThenElse(is_own, rest, chance)),
                stored_multiply(stored_multiply(chance, rest), all(rules.hessian_factor)), place_of(output));
  }
}

void softmax(const ObjectiveRules& rules, const SoftmaxRows& rows) {
  std::size_t row = 0;
  for (; row + kWidth <= rows.count; row += kWidth) softmax_vector(rules, rows, row);
  for (; row < rows.count; ++row) softmax_row(rules, rows, row);
}

HWY_INLINE Words pull_damping(u32 softening, Words distance) {
  const Words total = all(softening) + distance;
  const Words spare = all(24) - bit_length(hn::ShiftRight<8>(total) | all(1));
  return twice(high_product(all(softening) << spare, reciprocal(total << spare)));
}

// The pulls of one place on up to kStep places from `first`. Those past the query's end are 0.
struct Pulls {
  HWY_ALIGN std::array<u32, kStep> sizes;
  HWY_ALIGN std::array<u32, kStep> gradients;
  HWY_ALIGN std::array<u32, kStep> hessians;
};

HWY_INLINE void find_pulls(const RankedRows rows, const Ranked upper, u32 softening, std::size_t first,
                           std::size_t count, Pulls& pulls) {
  for (std::size_t i = 0; i < count; i += kWidth) {
    const Words gain = hn::LoadU(kWord, rows.gains + first + i);
    const Words distance = hn::LoadU(kWord, rows.depths + first + i) - all(upper.depth);
    Words change = high_product(hn::Max(gain, all(upper.gain)) - hn::Min(gain, all(upper.gain)),
                                all(upper.discount) - hn::LoadU(kWord, rows.discounts + first + i));
    if (softening != 0) change = twice(high_product(change, pull_damping(softening, distance)));
    hn::Store(hn::IfThenElseZero(hn::FirstN(kWord, min(kWidth, count - i)), change), kWord, &pulls.sizes[i]);
  }
  for (std::size_t i = 0; i < count; i += kWidth) {
    const Chances chances = chances_after(hn::LoadU(kWord, rows.depths + first + i) - all(upper.depth));
    const Words unlikely = twice(chances.unlikely) >> hn::Min(chances.unlikely_shift, all(31));
    const Choice in_order = hn::LoadU(kWord, rows.gains + first + i) < all(upper.gain);
    const Words size =
        high_product(hn::Load(kWord, &pulls.sizes[i]), hn::IfThenElse(in_order, unlikely, chances.likely));
    hn::Store(size, kWord, &pulls.sizes[i]);
    hn::Store(hn::IfThenElse(in_order, all(0) - size, size), kWord, &pulls.gradients[i]);
    hn::Store(high_product(twice(size), hn::IfThenElse(in_order, chances.likely, unlikely)), kWord, &pulls.hessians[i]);
  }
}

i64 pull_pairs(const RankedRows& rows, std::size_t upper_count, u32 softening) {
  i64* HWY_RESTRICT gradients = rows.gradients;
  i64* HWY_RESTRICT hessians = rows.hessians;
  i64 total = 0;
  Pulls pulls;
  for (std::size_t place = 0; place < upper_count; ++place) {
    const Ranked upper{rows.gains[place], rows.discounts[place], rows.depths[place]};
    i64 gradient = 0;
    i64 hessian = 0;
    for (std::size_t first = place + 1; first < rows.count; first += kStep) {
      const std::size_t count = min(kStep, rows.count - first);
      find_pulls(rows, upper, softening, first, count, pulls);
      for (std::size_t i = 0; i < (count + kWidth - 1) / kWidth * kWidth; ++i) {
        gradients[first + i] -= static_cast<i32>(pulls.gradients[i]);
        hessians[first + i] += pulls.hessians[i];
        gradient += static_cast<i32>(pulls.gradients[i]);
        hessian += pulls.hessians[i];
        total += pulls.sizes[i];
      }
    }
    gradients[place] += gradient;
    hessians[place] += hessian;
  }
  return total;
}

const ScoreKernels kKernels{binary, softmax, pull_pairs};

}  // namespace
}  // namespace trainer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trainer::cpu {

void softmax_row(const ObjectiveRules& rules, const SoftmaxRows& rows, std::size_t row) {
  const auto odds_of = [&](u32 output) {
    return softmax_odds(rules, rows.scores[output * rows.stride + row], rows.best[row], softmax_bits(rows.class_count));
  };
  u64 sum = 0;
  for (u32 output = 0; output < rows.class_count; ++output) sum += odds_of(output);
  const u32 scale = softmax_scale(sum);
  for (u32 output = 0; output < rows.class_count; ++output) {
    rows.pairs[output * rows.stride + row] =
        softmax_gradient(odds_of(output), sum, scale, rules.hessian_factor, rows.classes[row] == output);
  }
}

const ScoreKernels& score_kernels() { return TRAINER_WIDEST_VERSION(kKernels); }

}  // namespace trainer::cpu
#endif
