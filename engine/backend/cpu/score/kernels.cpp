#include "engine/backend/cpu/score/kernels.h"

#include "engine/backend/cpu/simd.h"
#include "shaders/common/objectives/binary.h"
#include "shaders/common/objectives/cox.h"
#include "shaders/common/objectives/multiclass.h"
#include "shaders/common/objectives/regression.h"
#include "shaders/common/projection.h"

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

HWY_INLINE Words sign_of(Longs a) { return hn::BitCast(kWord, hn::BroadcastSignBit(as_ints(a.high))); }

HWY_INLINE Longs magnitude(Longs a) {
  const Words sign = sign_of(a);
  return minus({a.low ^ sign, a.high ^ sign}, {sign, sign});
}

HWY_INLINE Words load_bytes(const u8* bytes) {
  return hn::PromoteTo(kWord, hn::LoadU(hn::Rebind<u8, WordTag>(), bytes));
}

// One vector's operations wait on one another, and a processor sees too few ahead to overlap long chains of them.
// So they are cut into short loops over a *step* of rows, whose words wait here meanwhile.
constexpr std::size_t kStep = 128;

struct Step {
  HWY_ALIGN std::array<u32, kStep> words;

  HWY_INLINE Words operator[](std::size_t row) const { return hn::Load(kWord, &words[row]); }
  HWY_INLINE void set(std::size_t row, Words value) { hn::Store(value, kWord, &words[row]); }
};

// Calls step(first, count) over the rows that fill whole vectors, and returns their number.
template <typename Use>
HWY_INLINE std::size_t for_each_step(std::size_t row_count, const Use& step) {
  const std::size_t whole = row_count / kWidth * kWidth;
  for (std::size_t first = 0; first < whole; first += kStep) step(first, min(kStep, whole - first));
  return whole;
}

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

// The form of half_power and log1p_ratio. The first term is the highest, and an even number follow it.
template <std::size_t kCount>
HWY_INLINE void find_series(const std::array<u32, kCount>& terms, const Step& fractions, std::size_t count,
                            Step& sums) {
  for (std::size_t i = 0; i < count; i += kWidth) sums.set(i, all(terms[0]));
  for (std::size_t term = 1; term < kCount; term += 2) {
    for (std::size_t i = 0; i < count; i += kWidth) {
      const Words sum = all(terms[term]) - high_product(fractions[i], sums[i]);
      sums.set(i, all(terms[term + 1]) - high_product(fractions[i], sum));
    }
  }
  for (std::size_t i = 0; i < count; i += kWidth)
    sums.set(i, all(kOneQ31) - hn::ShiftRight<1>(high_product(fractions[i], sums[i]) + all(1)));
}

// The half_power of each count's fraction, which has kBits bits.
template <int kBits>
HWY_INLINE void find_half_powers(const Step& halving_counts, std::size_t count, Step& powers) {
  constexpr std::array<u32, 7> kTerms{0x0000bda6, 0x0009c200, 0x005728b0, 0x027641a9,
                                      0x0e358127, 0x3d7f7bcb, 0xb17217f7};
  Step fractions;
  for (std::size_t i = 0; i < count; i += kWidth) fractions.set(i, hn::ShiftLeft<32 - kBits>(halving_counts[i]));
  find_series(kTerms, fractions, count, powers);
}

HWY_INLINE Words first_reciprocal(Words x) {
  return all(0x7eb50296U) - high_product(twice(x), all(0x676f3122U) - high_product(twice(x), all(0x295fad41U)));
}

HWY_INLINE Words better_reciprocal(Words x, Words result) {
  return twice(high_product(result, twice(all(kOneQ31) - high_product(x, result))));
}

HWY_INLINE Words reciprocal(Words x) { return better_reciprocal(x, better_reciprocal(x, first_reciprocal(x))); }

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

HWY_INLINE Words stored_from_wide(Longs value, i32 exponent = 0) {
  const Words high = hn::ShiftLeft<8>(value.high) | hn::ShiftRight<24>(value.low);
  const Words dropped = bit_length(high);
  return stored_from((high << (all(24) - dropped)) | ((value.low & all(0xffffff)) >> dropped), dropped + all(exponent));
}

// For a value that is not negative.
HWY_INLINE Words with_sign(Choice negative, Words stored) {
  return stored | hn::IfThenElseZero(hn::And(negative, is_positive(stored)), all(kSignBit));
}

// Neither may be negative.
HWY_INLINE Words stored_multiply(Words value, Words factor) {
  const Words product = high_product(hn::ShiftLeft<8>(value) | all(kSignBit), hn::ShiftLeft<8>(factor) | all(kSignBit));
  const Words carry = hn::ShiftRight<31>(product);
  const Words field = hn::ShiftRight<23>(value) + hn::ShiftRight<23>(factor) + carry - all(127);
  return hn::IfThenElseZero(
      hn::And(is_positive(hn::Min(value, factor)), is_positive(field)),
      hn::ShiftLeft<23>(hn::Min(field, all(240))) | ((hn::ShiftRight<7>(product) >> carry) & all(0x7fffff)));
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

// chances_after, for a step's rows.
struct Chances {
  Step halving_counts;
  Step powers;
  Step likely;

  HWY_INLINE void find(std::size_t count) {
    find_half_powers<22>(halving_counts, count, powers);
    Step totals;
    for (std::size_t i = 0; i < count; i += kWidth) {
      totals.set(i, all(kOneQ31) + hn::Min(powers[i] >> hn::Min(unlikely_shift(i), all(31)), all(kOneQ31 - 1)));
      likely.set(i, first_reciprocal(totals[i]));
    }
    for (int turn = 0; turn < 2; ++turn) {
      for (std::size_t i = 0; i < count; i += kWidth) likely.set(i, better_reciprocal(totals[i], likely[i]));
    }
  }

  [[nodiscard]] HWY_INLINE Words unlikely(std::size_t i) const { return high_product(powers[i], likely[i]); }
  [[nodiscard]] HWY_INLINE Words unlikely_shift(std::size_t i) const {
    return hn::Min(hn::ShiftRight<22>(halving_counts[i]), all(100));
  }
};

void regression(const ObjectiveRules& rules, const i64* scores, const i64* labels, std::span<GradientPair> pairs) {
  const i32 exponent = rules.score_exponent - rules.gradient_exponent;
  std::size_t row = for_each_step(pairs.size(), [=](std::size_t first, std::size_t count) HWY_ATTR {
    for (std::size_t i = first; i < first + count; i += kWidth) {
      const Longs error = minus(load_longs(scores + i), load_longs(labels + i));
      const Longs size = magnitude(error);
      const Words beyond = ones_if(is_positive(hn::ShiftRight<16>(size.high)));
      const Words stored = stored_from_wide({size.low | beyond, hn::Min(size.high, all(0xffff))}, exponent);
      store_pairs(with_sign(hn::MaskFromVec(sign_of(error)), stored), all(kStoredOne), &pairs[i]);
    }
  });
  for (; row < pairs.size(); ++row) pairs[row] = regression_gradient(rules, scores[row], labels[row]);
}

void binary_step(const ObjectiveRules rules, const i64* scores, const u8* labels, u32 positive_label,
                 std::span<GradientPair> pairs) {
  Chances chances;
  Step signs;
  for (std::size_t i = 0; i < pairs.size(); i += kWidth) {
    const Longs score = load_longs(scores + i);
    chances.halving_counts.set(i, halvings(rules, magnitude(score)));
    signs.set(i, sign_of(score));
  }
  chances.find(pairs.size());
  Step unlikely;
  Step likely;
  for (std::size_t i = 0; i < pairs.size(); i += kWidth) {
    unlikely.set(i, high_product(chances.unlikely(i), all(rules.slope)));
    likely.set(i, high_product(chances.likely[i], all(rules.slope)));
  }
  for (std::size_t i = 0; i < pairs.size(); i += kWidth) {
    const Choice positive = load_bytes(labels + i) == all(positive_label);
    const Choice right = hn::Xor(positive, hn::MaskFromVec(signs[i]));
    const Words shift = chances.unlikely_shift(i);
    const Words size = hn::IfThenElse(right, hn::ShiftRight<6>(unlikely[i]), hn::ShiftRight<7>(likely[i]));
    const Words curve = hn::ShiftRight<7>(high_product(hn::ShiftLeft<2>(unlikely[i]), likely[i]));
    store_pairs(with_sign(positive, stored_from(size, all(-23) - hn::IfThenElseZero(right, shift))),
                stored_from(curve, all(-22) - shift), &pairs[i]);
  }
}

void binary(const ObjectiveRules& rules, const i64* scores, const u8* labels, u32 positive,
            std::span<GradientPair> pairs) {
  std::size_t row = for_each_step(pairs.size(), [&](std::size_t first, std::size_t count) HWY_ATTR {
    binary_step(rules, scores + first, labels + first, positive, pairs.subspan(first, count));
  });
  for (; row < pairs.size(); ++row) pairs[row] = binary_gradient(rules, scores[row], labels[row] == positive ? 1 : 0);
}

// power * 2^(31 - shift)
HWY_INLINE Longs scaled_odds(Words power, Words shift) {
  const Words within = hn::Min(shift, all(31));
  const Words low = (power << (all(31) - within)) >> hn::Min(shift - within, all(31));
  return {hn::IfThenElseZero(shift < all(63), low), hn::ShiftRight<1>(power) >> within};
}

// Until their sum is known, the odds wait where the pairs will go.
void softmax_step(const ObjectiveRules rules, const SoftmaxRows rows, std::size_t first, std::size_t count) {
  const auto place_of = [&](u32 output, std::size_t i) { return rows.pairs + output * rows.stride + first + i; };
  const Words least_shift = all(62 - softmax_bits(rows.class_count));
  Step low_sums{};
  Step high_sums{};
  for (u32 output = 0; output < rows.class_count; ++output) {
    const i64* scores = rows.scores + output * rows.stride + first;
    Step halving_counts;
    Step powers;
    for (std::size_t i = 0; i < count; i += kWidth)
      halving_counts.set(i, halvings(rules, minus(load_longs(rows.best + first + i), load_longs(scores + i))));
    find_half_powers<22>(halving_counts, count, powers);
    for (std::size_t i = 0; i < count; i += kWidth) {
      const Longs odds = scaled_odds(powers[i], least_shift + hn::ShiftRight<22>(halving_counts[i]));
      hn::StoreU(odds.low, kWord, &place_of(output, i)->gradient);
      hn::StoreU(odds.high, kWord, &place_of(output, i)->gradient + kWidth);
      const Longs sum = plus({low_sums[i], high_sums[i]}, odds);
      low_sums.set(i, sum.low);
      high_sums.set(i, sum.high);
    }
  }
  Step scales;
  for (std::size_t i = 0; i < count; i += kWidth)
    scales.set(i, stored_reciprocal(stored_from_wide({low_sums[i], high_sums[i]})));
  for (u32 output = 0; output < rows.class_count; ++output) {
    Step chances;
    Step rests;
    for (std::size_t i = 0; i < count; i += kWidth) {
      const u32* words = &place_of(output, i)->gradient;
      const Longs odds{hn::LoadU(kWord, words), hn::LoadU(kWord, words + kWidth)};
      chances.set(i, stored_from_wide(odds));
      rests.set(i, stored_from_wide(minus({low_sums[i], high_sums[i]}, odds)));
    }
    for (std::size_t i = 0; i < count; i += kWidth) {
      chances.set(i, stored_multiply(chances[i], scales[i]));
      rests.set(i, stored_multiply(rests[i], scales[i]));
    }
    for (std::size_t i = 0; i < count; i += kWidth) {
      const Choice is_own = hn::LoadU(kWord, rows.classes + first + i) == all(output);
      store_pairs(with_sign(is_own, hn::IfThenElse(is_own, rests[i], chances[i])),
                  stored_multiply(stored_multiply(chances[i], rests[i]), all(rules.hessian_factor)),
                  place_of(output, i));
    }
  }
}

void softmax(const ObjectiveRules& rules, const SoftmaxRows& rows) {
  std::size_t row = for_each_step(
      rows.count, [&](std::size_t first, std::size_t count) HWY_ATTR { softmax_step(rules, rows, first, count); });
  for (; row < rows.count; ++row) softmax_row(rules, rows, row);
}

void relative_risks(const i64* scores, std::span<Real> risks) {
  std::size_t row = for_each_step(risks.size(), [&](std::size_t first, std::size_t count) HWY_ATTR {
    Step halving_counts;
    Step powers;
    for (std::size_t i = 0; i < count; ++i) halving_counts.words[i] = risk_halvings(scores[first + i]);
    find_half_powers<25>(halving_counts, count, powers);
    for (std::size_t i = 0; i < count; i += kWidth) {
      // A power is at least 2^30 - 1.
      const Words gap = all(2) - hn::Min(hn::ShiftRight<30>(powers[i]), all(2));
      const Words exponent = all(kRealBias + kTopRiskBit - 31) - hn::ShiftRight<25>(halving_counts[i]) - gap;
      hn::StoreInterleaved2(powers[i] << gap, exponent, kWord, reinterpret_cast<u32*>(&risks[first + i]));
    }
  });
  for (; row < risks.size(); ++row) risks[row] = relative_risk(scores[row]);
}

HWY_INLINE Words pull_damping(u32 softening, Words distance) {
  const Words total = all(softening) + distance;
  const Words spare = all(24) - bit_length(hn::ShiftRight<8>(total) | all(1));
  return twice(high_product(all(softening) << spare, reciprocal(total << spare)));
}

// The pulls of one place on up to kStep places from `first`. Those past the query's end are 0.
struct Pulls {
  Step sizes;
  Step gradients;
  Step hessians;
};

HWY_INLINE void find_pulls(const RankedRows rows, const Ranked upper, u32 softening, std::size_t first,
                           std::size_t count, Pulls& pulls) {
  Chances chances;
  for (std::size_t i = 0; i < count; i += kWidth) {
    const Words gain = hn::LoadU(kWord, rows.gains + first + i);
    const Words distance = hn::LoadU(kWord, rows.depths + first + i) - all(upper.depth);
    Words change = high_product(hn::Max(gain, all(upper.gain)) - hn::Min(gain, all(upper.gain)),
                                all(upper.discount) - hn::LoadU(kWord, rows.discounts + first + i));
    if (softening != 0) change = twice(high_product(change, pull_damping(softening, distance)));
    pulls.sizes.set(i, hn::IfThenElseZero(hn::FirstN(kWord, min(kWidth, count - i)), change));
    chances.halving_counts.set(i, distance);
  }
  chances.find(count);
  for (std::size_t i = 0; i < count; i += kWidth) {
    const Words likely = chances.likely[i];
    const Words unlikely = twice(chances.unlikely(i)) >> hn::Min(chances.unlikely_shift(i), all(31));
    const Choice in_order = hn::LoadU(kWord, rows.gains + first + i) < all(upper.gain);
    const Words size = high_product(pulls.sizes[i], hn::IfThenElse(in_order, unlikely, likely));
    pulls.sizes.set(i, size);
    pulls.gradients.set(i, hn::IfThenElse(in_order, all(0) - size, size));
    pulls.hessians.set(i, high_product(twice(size), hn::IfThenElse(in_order, likely, unlikely)));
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
        gradients[first + i] -= static_cast<i32>(pulls.gradients.words[i]);
        hessians[first + i] += pulls.hessians.words[i];
        gradient += static_cast<i32>(pulls.gradients.words[i]);
        hessian += pulls.hessians.words[i];
        total += pulls.sizes.words[i];
      }
    }
    gradients[place] += gradient;
    hessians[place] += hessian;
  }
  return total;
}

// ---- Twins of losses.h

HWY_INLINE Words logit_distance(Longs steps) {
  return hn::ShiftLeft<26>(steps.high) | hn::ShiftRight<6>(steps.low) |
         ones_if(is_positive(hn::ShiftRight<6>(steps.high)));
}

void binary_losses_step(const LossRules rules, const i64* scores, const u8* labels, std::span<ClassLoss> losses) {
  constexpr std::array<u32, 13> kLogTerms{0,          0x0049ce11, 0x020ceb4a, 0x06d36053, 0x0e79d98c,
                                          0x16cde7c8, 0x1df1d9ee, 0x240e173a, 0x2a94f4ee, 0x33310ce7,
                                          0x3fffe362, 0x555554be, 0x7fffffff};
  const std::size_t count = losses.size();
  Step distances;
  Step signs;
  Step halving_counts;
  for (std::size_t i = 0; i < count; i += kWidth) {
    const Longs score = load_longs(scores + i);
    distances.set(i, logit_distance(magnitude(score)));
    signs.set(i, sign_of(score));
    halving_counts.set(i, high_product(distances[i], all(rules.halving_rate)));
  }
  Step powers;
  find_half_powers<24>(halving_counts, count, powers);
  Step odds;
  for (std::size_t i = 0; i < count; i += kWidth)
    odds.set(i, twice(hn::Min(powers[i], all(kOneQ31 - 1))) >> hn::Min(hn::ShiftRight<24>(halving_counts[i]), all(31)));
  Step ratios;
  find_series(kLogTerms, odds, count, ratios);
  for (std::size_t i = 0; i < count; i += kWidth) {
    const Words shift = hn::ShiftRight<24>(halving_counts[i]);
    const Words of_right = high_product(powers[i], ratios[i]);
    const Words logit = twice(hn::Min(high_product(distances[i], all(rules.slope)), all(kLargestLoglossQ26 / 2 + 1)));
    const Words of_wrong =
        hn::Min(logit + all(1) + (of_right >> hn::Min(shift + all(4), all(31))), all(kLargestLoglossQ26));
    const Choice right = hn::Xor(is_positive(load_bytes(labels + i)), hn::MaskFromVec(signs[i]));
    hn::StoreInterleaved2(hn::IfThenElse(right, of_right, of_wrong), hn::IfThenElse(right, all(-30) - shift, all(-26)),
                          kWord, &losses[i].value);
  }
}

void binary_losses(const LossRules& rules, const i64* scores, const u8* labels, std::span<ClassLoss> losses) {
  std::size_t row = for_each_step(losses.size(), [&](std::size_t first, std::size_t count) HWY_ATTR {
    binary_losses_step(rules, scores + first, labels + first, losses.subspan(first, count));
  });
  for (; row < losses.size(); ++row) losses[row] = binary_logloss(rules, scores[row], labels[row] != 0);
}

// Of a value that is not zero. Floats hold only 24 bits.
HWY_INLINE Words leading_zeros(Words value) {
  const Words high = hn::ShiftRight<8>(value);
  return all(32) - hn::IfThenElse(is_positive(high), bit_length(high) + all(8), bit_length(value));
}

// A mantissa of 0 stands for zero.
HWY_INLINE void store_reals(Words mantissas, Words exponents, Real* reals) {
  const Words biased = hn::IfThenZeroElse(mantissas == all(0), exponents + all(kRealBias));
  hn::StoreInterleaved2(mantissas, biased, kWord, reinterpret_cast<u32*>(reals));
}

void reals_of_losses(const ClassLoss* losses, std::span<Real> reals) {
  std::size_t row = 0;
  for (; row + kWidth <= reals.size(); row += kWidth) {
    const auto [values, exponents] = load_longs(losses + row);
    const Words spare = leading_zeros(values | all(1));
    store_reals(values << spare, exponents - spare, &reals[row]);
  }
  for (; row < reals.size(); ++row) reals[row] = real_of_loss(losses[row]);
}

void squared_errors(const LossRules& rules, const i64* scores, const i64* labels, std::span<Real> losses) {
  const Words unit = all(rules.score_exponent);
  std::size_t row = 0;
  for (; row + kWidth <= losses.size(); row += kWidth) {
    const Longs size = magnitude(minus(load_longs(scores + row), load_longs(labels + row)));
    const Choice is_short = size.high == all(0);
    const Words top = hn::IfThenElse(is_short, size.low, size.high);
    const Words spare = leading_zeros(top | all(1));
    const Words mantissa =
        (top << spare) | (hn::ShiftRight<1>(hn::IfThenZeroElse(is_short, size.low)) >> (all(31) - spare));
    const Words exponent = unit + hn::IfThenZeroElse(is_short, all(32)) - spare;
    const Words square = high_product(mantissa, mantissa);
    const Words carry = hn::ShiftRight<31>(square);
    const Words longer = twice(square) | hn::ShiftRight<31>(mantissa * mantissa);
    store_reals(hn::IfThenElse(is_positive(carry), square, longer), twice(exponent) + all(31) + carry, &losses[row]);
  }
  for (; row < losses.size(); ++row) losses[row] = squared_error(rules, scores[row], labels[row]);
}

void add_class_odds(const LossRules& rules, const i64* scores, const i64* best, std::span<i64> sums) {
  std::size_t row = for_each_step(sums.size(), [&](std::size_t first, std::size_t count) HWY_ATTR {
    Step halving_counts;
    Step powers;
    for (std::size_t i = 0; i < count; i += kWidth) {
      const Words distance = logit_distance(minus(load_longs(best + first + i), load_longs(scores + first + i)));
      halving_counts.set(i, high_product(distance, all(rules.halving_rate)));
    }
    find_half_powers<24>(halving_counts, count, powers);
    for (std::size_t i = 0; i < count; i += kWidth) {
      const Longs odds = scaled_odds(powers[i], all(22) + hn::ShiftRight<24>(halving_counts[i]));
      const Longs sum = plus(load_longs(&sums[first + i]), odds);
      hn::StoreInterleaved2(sum.low, sum.high, kWord, reinterpret_cast<u32*>(&sums[first + i]));
    }
  });
  for (; row < sums.size(); ++row) sums[row] += class_odds(rules, scores[row], best[row]);
}

// ---- Others

#if HWY_TARGET != HWY_SCALAR
// Adds one output's terms to `sums`. A term is a whole float32 below 2^46, so a double takes many of them exactly.
// Gradients are in the even lanes, and hessians in the odd.
template <bool kScales>
HWY_INLINE void add_projected(const GradientPair* pairs, std::size_t count, u32 factor, double* sums) {
  constexpr hn::Rebind<float, WordTag> kFloat;
  constexpr hn::Half<decltype(kFloat)> kHalf;
  constexpr hn::Repartition<double, WordTag> kDouble;
  const Words factors = hn::OddEven(all(kStoredOne), all(factor & ~kSignBit));
  const Words signs = hn::OddEven(all(0), all(factor & kSignBit));
  const Words size_bits = hn::OddEven(all(~0U), all(~kSignBit));
  for (std::size_t i = 0; i < 2 * count; i += kWidth) {
    const Words words = hn::LoadU(kWord, &pairs->gradient + i);
    Words sizes = words & size_bits;
    if constexpr (kScales) sizes = hn::OddEven(sizes, stored_multiply(sizes, factors));
    const Words terms = hn::Min(sizes, all(kLargestProjected)) | (hn::AndNot(size_bits, words) ^ signs);
    const auto whole = hn::Trunc(hn::BitCast(kFloat, terms) * hn::Set(kFloat, float{u64{1} << kProjectionShift}));
    double* upper = sums + i + kWidth / 2;
    hn::Store(hn::Load(kDouble, sums + i) + hn::PromoteTo(kDouble, hn::LowerHalf(kHalf, whole)), kDouble, sums + i);
    hn::Store(hn::Load(kDouble, upper) + hn::PromoteTo(kDouble, hn::UpperHalf(kHalf, whole)), kDouble, upper);
  }
}
#endif

void project(const ProjectedRows& rows, i64* sums) {
  std::size_t row = 0;
#if HWY_TARGET != HWY_SCALAR
  constexpr std::size_t kExactOutputs = 256;
  row = for_each_step(rows.count, [&](std::size_t first, std::size_t count) HWY_ATTR {
    for (std::size_t start = 0; start < rows.factors.size(); start += kExactOutputs) {
      HWY_ALIGN std::array<double, 2 * kStep> own{};
      for (std::size_t output = start; output < min(start + kExactOutputs, rows.factors.size()); ++output) {
        const GradientPair* pairs = rows.pairs + output * rows.stride + first;
        const u32 factor = rows.factors[output];
        (factor & ~kSignBit) == kStoredOne ? add_projected<false>(pairs, count, factor, own.data())
                                           : add_projected<true>(pairs, count, factor, own.data());
      }
      for (std::size_t i = 0; i < 2 * count; ++i) sums[2 * first + i] += static_cast<i64>(own[i]);
    }
  });
#endif
  for (; row < rows.count; ++row) {
    for (std::size_t output = 0; output < rows.factors.size(); ++output) {
      const GradientPair pair = rows.pairs[output * rows.stride + row];
      sums[2 * row] += projected_term(pair.gradient, rows.factors[output]);
      sums[2 * row + 1] += hessian_term(pair.hessian);
    }
  }
}

GradientPair widened_by(GradientPair largest, std::span<const GradientPair> pairs) {
  std::size_t row = 0;
#if HWY_TARGET != HWY_SCALAR
  // Gradients are in the even lanes, and hessians in the odd.
  Words sizes = all(0);
  for (; row + kWidth / 2 <= pairs.size(); row += kWidth / 2) {
    const Words words = hn::LoadU(kWord, &pairs[row].gradient);
    sizes = hn::Max(sizes, hn::IfThenZeroElse(hn::DupOdd(words) == all(kOutOfBag), words & all(~kSignBit)));
  }
  std::array<u32, kWidth> lanes{};
  hn::StoreU(sizes, kWord, lanes.data());
  for (std::size_t lane = 0; lane < kWidth; lane += 2) largest = widened(largest, {lanes[lane], lanes[lane + 1]});
#endif
  for (; row < pairs.size(); ++row) largest = widened(largest, pairs[row]);
  return largest;
}

const ScoreKernels kKernels{regression,     binary,         softmax,        pull_pairs, binary_losses, reals_of_losses,
                            squared_errors, add_class_odds, relative_risks, project,    widened_by};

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
