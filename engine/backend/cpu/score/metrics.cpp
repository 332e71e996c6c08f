#include "engine/backend/cpu/score/metrics.h"

#include <array>
#include <mutex>
#include <numeric>
#include <utility>

#include "engine/backend/cpu/homes.h"
#include "engine/backend/cpu/score/kernels.h"
#include "engine/backend/cpu/score/order.h"
#include "engine/backend/cpu/score/vectorized.h"
#include "engine/objective/over_rows.h"
#include "shaders/common/survival_losses.h"

namespace trainer::cpu {
namespace {

constexpr std::size_t kQueriesPerPiece = 64;
constexpr std::size_t kLossesPerPiece = 2048;

void binary_losses(const LossRules& rules, const i64* scores, const u8* labels, std::span<Real> losses) {
  std::array<ClassLoss, kLossesPerPiece> found;
  score_kernels().binary_losses(rules, scores, labels, std::span(found).first(losses.size()));
  score_kernels().reals_of_losses(found.data(), losses);
}

// As Total::add for each term, but first adds up the mantissas that go to the same bit.
Total total_of(std::span<const Real> terms, i32 shift) {
  std::array<i64, kHighestTermBit + 1> by_bit{};
#pragma GCC unroll 4
  for (const Real term : terms) {
    // Of a term that is not positive, this is out of range.
    const i64 plain_bit = (term >> 32) - kRealBias + shift;
    if (static_cast<u64>(plain_bit) <= kHighestTermBit) [[likely]] {
      by_bit[plain_bit] += static_cast<u32>(term);
      continue;
    }
    const i32 lowest = min(real_exponent(term) + shift, kHighestTermBit);
    const i64 size = i64{real_mantissa(term)} >> std::clamp(-lowest, 0, 32);
    by_bit[max(lowest, 0)] += term < 0 ? -size : size;
  }
  Total total;
  for (i32 bit = 0; bit <= kHighestTermBit; ++bit) {
    const i32 above = bit % kLimbBits;
    total.limbs[bit / kLimbBits] += static_cast<i64>((static_cast<u64>(by_bit[bit]) << above) & kLimbMask);
    total.limbs[bit / kLimbBits + 1] += by_bit[bit] >> (kLimbBits - above);
  }
  return total;
}

// Calls visit(tie) for each tie that begins above the place `at`.
template <typename Visit>
void for_each_tie(std::span<const KeyedRow> order, const Mark* marks, std::size_t at, const Visit& visit) {
  Tie tie{};
  for (; tie.begin < min(order.size(), at); tie.begin = tie.end) {
    tie.above = {tie.above.hits + tie.within.hits, tie.above.misses + tie.within.misses};
    tie.within = {};
    for (; tie.end < order.size() && order[tie.end].key == order[tie.begin].key; ++tie.end) {
      tie.within.hits += marks[order[tie.end].row].hit;
      tie.within.misses += marks[order[tie.end].row].miss;
    }
    visit(tie);
  }
}

}  // namespace

SetJudge::SetJudge(const ScoringPlan& plan, u32 set) : set_(plan.setup->sets[set]), setup_(plan_metrics(plan, set)) {}

void SetJudge::find_class_losses(const MetricSetup& metric, std::span<const i64> scores, std::size_t first,
                                 std::span<Real> losses) const {
  const std::size_t stride = set_.data.row_count;
  const std::size_t count = losses.size();
  std::array<i64, kLossesPerPiece> best;
  std::copy_n(&scores[first], count, best.begin());
  for (std::size_t start = first + stride; start < scores.size(); start += stride) {
    vectorized([count, own = &scores[start], most = best.data()] {
      for (std::size_t row = 0; row < count; ++row) most[row] = max(i64{most[row]}, i64{own[row]});
    });
  }
  const auto own_place = [&](std::size_t row) {
    return static_cast<std::size_t>(set_.label(first + row)) * stride + first + row;
  };
  if (metric.code == kMetricMultiError) {
    for (std::size_t row = 0; row < count; ++row) {
      std::size_t chosen = first + row;
      while (scores[chosen] != best[row]) chosen += stride;
      losses[row] = chosen == own_place(row) ? 0 : kRealOne;
    }
    return;
  }
  const std::span<i64> odds = losses;
  std::ranges::fill(odds, 0);
  for (std::size_t start = first; start < scores.size(); start += stride)
    score_kernels().add_class_odds(metric.rules, &scores[start], best.data(), odds);
  vectorized([&, rules = metric.rules] {
    for (std::size_t row = 0; row < count; ++row)
      losses[row] = multi_logloss(rules, scores[own_place(row)], best[row], odds[row]);
  });
}

// The commonest losses have loops of their own.
void SetJudge::find_losses(const MetricSetup& metric, std::span<const i64> scores, std::size_t first,
                           std::span<Real> losses) const {
  const auto fill = [&](const auto& loss_of) {
    vectorized([=] {
      for (std::size_t index = 0; index < losses.size(); ++index) losses[index] = loss_of(first + index);
    });
  };
  const LossRules rules = metric.rules;
  if (metric.code == kMetricLogloss && rules.label_form == kLabelWhole) {
    binary_losses(rules, &scores[first], &set_.byte_labels[first], losses);
  } else if (metric.code <= kMetricR2 && rules.label_form == kLabelSteps) {
    score_kernels().squared_errors(rules, &scores[first], &set_.labels[first], losses);
  } else if (metric.code == kMetricAft) {
    fill([&](std::size_t row) { return aft_loss(rules, scores[row], set_.labels[row]); });
  } else if (metric.code >= kMetricMultiLogloss) {
    find_class_losses(metric, scores, first, losses);
  } else {
    fill([&](std::size_t row) { return row_loss(metric.code, rules, scores[row], set_.label(row)); });
  }
}

Total SetJudge::sum_losses(const MetricSetup& metric, std::span<const i64> scores) const {
  const auto sum_piece = [&](std::size_t begin, std::size_t end) {
    std::array<Real, kLossesPerPiece> room;
    const std::span losses = std::span(room).first(end - begin);
    find_losses(metric, scores, begin, losses);
    if (!setup_.weights.empty()) {
      vectorized([losses, weights = &setup_.weights[begin]] {
        for (std::size_t row = 0; row < losses.size(); ++row)
          losses[row] = real_multiply(losses[row], real_from_stored(weights[row]));
      });
    }
    return total_of(losses, metric.rules.shift);
  };
  Total total;
  std::mutex mutex;
  run_shares(set_.data.row_count, kLossesPerPiece / (scores.size() > set_.data.row_count ? 4 : 1),
             [&](std::size_t begin, std::size_t end) {
               Total own;
               for (; begin < end; begin += kLossesPerPiece)
                 own = own + sum_piece(begin, min(end, begin + kLossesPerPiece));
               const std::lock_guard lock(mutex);
               total = total + own;
             });
  return total;
}

Total SetJudge::sum_cox(std::span<const i64> scores) const {
  const RiskOrder& order = setup_.risks;
  const auto add_limbs = [](Real risk, Total& sum) {
    for (u32 limb = 0; limb < kLimbCount; ++limb) sum.limbs[limb] += limb_of(risk, kRiskShift, limb);
  };
  std::vector<Real> risks(order.rows.size());
  std::vector<Total> later(risks.size() / kLossesPerPiece + 2);  // [piece]: the risks of those before it
  const auto of_rows = [&](std::size_t begin, std::size_t end) {
    return vectorized([&] {
      Total total;
      Total at_risk;
      for (std::size_t place = begin; place < end; ++place) {
        const u32 row = order.rows[place];
        risks[place] = relative_risk(scores[row]);
        if (!setup_.weights.empty()) risks[place] = real_multiply(risks[place], real_from_stored(setup_.weights[row]));
        add_limbs(risks[place], at_risk);
        total.add(own_event_term(scores[row], order.event_weights[row]), kTypicalTermBit);
      }
      later[begin / kLossesPerPiece + 1] = at_risk;
      return total;
    });
  };
  const auto of_places = [&](std::size_t begin, std::size_t end) {
    return vectorized([&] {
      Total total;
      Total at_risk = later[begin / kLossesPerPiece];
      const auto& [limb0, limb1, limb2, limb3] = at_risk.limbs;
      for (std::size_t place = begin; place < end; ++place) {
        add_limbs(risks[place], at_risk);
        if (order.tied_events[place] != 0)
          total.add(at_risk_term(order.tied_events[place], limb0, limb1, limb2, limb3), kTypicalTermBit);
      }
      return total;
    });
  };
  const auto own = reduce_ranges<Total>(risks.size(), std::plus<>(), of_rows, kLossesPerPiece);
  std::partial_sum(later.begin(), later.end(), later.begin());
  return own + reduce_ranges<Total>(risks.size(), std::plus<>(), of_places, kLossesPerPiece);
}

Total SetJudge::sum_curve(const MetricSetup& metric) const {
  Total total;
  for_each_tie(order_, setup_.marks[metric.marks].data(), order_.size(), [&](const Tie& tie) {
    total.add(metric.code == kMetricAuc ? auc_term(tie) : average_precision_term(tie), metric.rules.shift);
  });
  return total;
}

std::vector<Total> SetJudge::sum_queries(std::span<const i64> scores) const {
  const std::span<const u32> starts = set_.data.group_starts;
  const auto sum_piece = [&](std::size_t begin, std::size_t end) {
    std::vector<Total> totals(setup_.metrics.size());
    std::vector<KeyedRow> order;
    for (std::size_t query = begin; query < end; ++query) {
      order_query(scores.subspan(starts[query], starts[query + 1] - starts[query]), order);
      for (std::size_t index = 0; index < totals.size(); ++index) {
        const MetricSetup& metric = setup_.metrics[index];
        if (!metric.is_by_query()) continue;
        for_each_tie(order, setup_.marks[metric.marks].data() + starts[query], metric.at, [&](const Tie& tie) {
          const i64 discounts = metric.discounts[min(tie.end, metric.at)] - metric.discounts[tie.begin];
          const Real term = query_term(metric.code, tie, metric.at, discounts);
          totals[index].add(real_multiply(term, metric.factors[query]), metric.rules.shift);
        });
      }
    }
    return totals;
  };
  return reduce_ranges<std::vector<Total>>(starts.size() - 1, AddEach(), sum_piece, kQueriesPerPiece);
}

std::vector<double> SetJudge::evaluate(std::span<const i64> scores) {
  std::vector<double> values;
  std::vector<Total> by_query;
  bool ordered = false;
  for (const MetricSetup& metric : setup_.metrics) {
    Total total;
    if (metric.code == kMetricCox) {
      total = sum_cox(scores);
    } else if (!metric.is_ordered()) {
      total = sum_losses(metric, scores);
    } else if (!metric.is_by_query()) {
      if (!std::exchange(ordered, true)) {
        order_.resize(scores.size());
        for (u32 row = 0; row < scores.size(); ++row) order_[row] = {order_key(scores[row]), row};
        radix_sort(order_, spare_);
      }
      total = sum_curve(metric);
    } else if (!scores.empty()) {
      if (by_query.empty()) by_query = sum_queries(scores);
      total = by_query[values.size()];
    }
    values.push_back(metric.value(total));
  }
  return values;
}

}  // namespace trainer::cpu
