#include "engine/report/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/words.h"

namespace trainer {
namespace {

// With every digit if fewer would make the value look like its bound.
std::string beside(double value, double bound) {
  return format_metric(value) == format_metric(bound) ? fmt::format("{}", value) : format_metric(value);
}

}  // namespace

std::string format_metric(double value) { return std::isnan(value) ? "undefined" : fmt::format("{:.6g}", value); }

std::string GateResult::failure() const {
  if (!skipped.empty()) return "";
  if (std::isnan(value)) return fmt::format("{} is undefined, but must be {}", subject(), bounds());
  if (gate.min && value < *gate.min)
    return fmt::format("{} is {}, below min {}", subject(), beside(value, *gate.min), *gate.min);
  if (gate.max && value > *gate.max)
    return fmt::format("{} is {}, above max {}", subject(), beside(value, *gate.max), *gate.max);
  if (!baseline_value) return "";
  const double rise = by_size ? std::abs(value) - std::abs(*baseline_value) : value - *baseline_value;
  const double regression = higher_is_better ? -rise : rise;
  if (regression <= gate.max_regression) return "";
  return fmt::format("{} is {}, worse than the baseline's {} by {}; max_regression is {}", subject(),
                     beside(value, *baseline_value), beside(*baseline_value, value),
                     beside(regression, gate.max_regression), gate.max_regression);
}

std::string GateResult::subject() const {
  const std::string whole = metric + " on " + set;
  if (!slice) return gate.by.empty() ? whole : whole + " by " + gate.by;
  return fmt::format("{} where {} is {}", whole, gate.by, slice->empty() ? "missing" : '"' + *slice + '"');
}

std::string GateResult::bounds() const {
  std::vector<std::string> parts;
  if (gate.min) parts.push_back(fmt::format("at least {}", *gate.min));
  if (gate.max) parts.push_back(fmt::format("at most {}", *gate.max));
  if (!gate.baseline.empty()) {
    parts.push_back(fmt::format("no more than {} worse than the baseline ({})", gate.max_regression,
                                baseline_value ? format_metric(*baseline_value) : "absent"));
  }
  return join_words(parts, "and");
}

bool Report::passed() const { return std::ranges::all_of(gates, &GateResult::passed); }

bool Report::beats_constant() const { return std::ranges::all_of(sets, &SetReport::beats_constant); }

}  // namespace trainer
