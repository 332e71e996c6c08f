// decision.threshold, which is a number or a table that holds one rule.
#pragma once

#include <string_view>

#include "engine/config/value.h"
#include "engine/params/train_params.h"

namespace trainer {

inline constexpr std::string_view kThresholdForms =
    "a number from 0 to 1, or one of {min_precision = P}, {min_recall = R}, {max_fpr = F}, {maximize = \"f1\"} and "
    "{cost_fp = A, cost_fn = B}";

struct Section;

// The keys of the table, bound to `rule`.
Section threshold_section(ThresholdRule& rule);

ThresholdRule read_threshold_rule(const Value& given);
Value threshold_value(ThresholdRule rule);

}  // namespace trainer
