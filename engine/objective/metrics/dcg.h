// Gains, discounts and best possible DCGs, which the ranking objectives and metrics share.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "shaders/common/portable.h"

namespace trainer {

// `label_gain`, or 2^label - 1 for labels up to 31 if it is empty. Gains that fall or are negative are a kUsage fault.
std::vector<double> gains_or_default(const std::vector<double>& label_gain);

// A kData fault if a label has no gain. The labels are whole numbers from 0.
void check_gains(std::span<const double> gains, std::span<const double> labels, const std::string& place);

// 1 / log2(place + 2) for the first `count` places, within 2^-29 and the same on every machine.
std::vector<double> portable_discounts(std::size_t count);

// Of one query's labels in their best order, over as many places as there are discounts.
double best_dcg(std::span<const double> labels, std::span<const double> gains, std::span<const double> discounts);

u32 longest_query(std::span<const u32> group_starts);

}  // namespace trainer
