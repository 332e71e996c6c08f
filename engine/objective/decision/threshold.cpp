// The threshold that meets a rule on held-out rows: one pass down their predictions, from the highest.
#include <algorithm>

#include "engine/base/error.h"
#include "engine/objective/decision/fit.h"
#include "engine/objective/metrics/host_metrics.h"

namespace trainer {
namespace {

using RuleKind = ThresholdRule::Kind;

// A precision over fewer rows than this says nothing: the top row alone is often right.
constexpr std::size_t kLeastFlaggedRows = 10;

// How good it is to call the rows of `cut` positive; NaN if that breaks the rule.
double merit(const ThresholdRule& rule, u32 maximized, const Cut& cut, const Cut& all) {
  switch (rule.kind) {
    case RuleKind::kMinPrecision:
      return cut.hits > 0 && cut.hits / cut.weight() >= rule.value ? cut.hits : kUndefined;
    case RuleKind::kMinRecall:
      return cut.hits / all.hits >= rule.value ? -cut.misses : kUndefined;
    case RuleKind::kMaxFpr:
      return cut.hits > 0 && cut.misses / all.misses <= rule.value ? cut.hits : kUndefined;
    case RuleKind::kCost:
      return rule.cost_fn * cut.hits - rule.cost_fp * cut.misses;
    default:
      return decision_metric(maximized, cut, all);
  }
}

[[noreturn]] void refuse_rule(const ThresholdRule& rule, std::span<const Cut> cuts, const Cut& all,
                              const std::string& place) {
  if (rule.kind == RuleKind::kMaxFpr) {
    fail(
        Fault::kData,
        "no threshold finds a positive row of {} within max_fpr = {}; the first is found at a rate of {:.4g}, so raise "
        "the bound or improve the model",
        place, rule.value,
        std::ranges::find_if(cuts, [](const Cut& cut) { return cut.hits > 0; })->misses / all.misses);
  }
  double best = 0;
  for (const Cut& cut : cuts) best = std::max(best, cut.hits / cut.weight());
  fail(Fault::kData,
       "no threshold meets min_precision = {} on {}; the best precision over {} or more rows is {:.4g}, so lower the "
       "bound or improve the model",
       rule.value, place, cuts.front().row_count, best);
}

// Halfway to the next lower prediction, which leaves the most room on both sides.
double threshold_below(double value, double next) {
  const double middle = value / 2 + next / 2;
  return middle > next ? middle : value;
}

}  // namespace

double fit_threshold(const ThresholdRule& rule, const ScoredRows& rows, const std::string& place) {
  if (rule.kind == RuleKind::kFixed) return rule.value;
  check_labels(LabelRange::kClass, rows.labels, "the label of " + place, "decision.threshold");
  const Counted counted(rows);
  std::vector<Cut> cuts = counted.cuts(predictions_of(rows));
  if (cuts.empty() || cuts.back().hits == 0 || cuts.back().misses == 0) {
    fail(Fault::kData, "decision.threshold needs rows of both classes, and {} has no {} one; hold out more rows", place,
         cuts.empty() || cuts.back().hits == 0 ? "positive" : "negative");
  }
  const Cut all = cuts.back();
  if (rule.kind == RuleKind::kMinPrecision) {
    const auto positives = std::ranges::count_if(counted.labels(), [](double label) { return label > 0; });
    const std::size_t least = std::min<std::size_t>(kLeastFlaggedRows, positives);
    std::erase_if(cuts, [&](const Cut& cut) { return cut.row_count < least; });
  }
  // Flagging nothing can be cheapest, or most accurate.
  if (rule.kind == RuleKind::kCost || rule.kind == RuleKind::kMaximize) {
    cuts.insert(cuts.begin(), Cut{.value = 1 + 0x1p-52});
  }

  const u32 maximized = rule.kind == RuleKind::kMaximize ? find_metric_type(rule.metric)->code : 0;
  std::size_t best = cuts.size();
  double best_merit = -std::numeric_limits<double>::infinity();
  for (std::size_t number = 0; number < cuts.size(); ++number) {
    if (const double value = merit(rule, maximized, cuts[number], all); value > best_merit) {
      best = number;
      best_merit = value;
    }
  }
  if (best == cuts.size()) refuse_rule(rule, cuts, all, place);
  return best + 1 == cuts.size() ? 0 : threshold_below(cuts[best].value, cuts[best + 1].value);
}

}  // namespace trainer
