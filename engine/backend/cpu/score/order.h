// The order of one query's rows.
// Twin: shaders/score/order_queries.comp
#pragma once

#include <span>
#include <vector>

#include "engine/objective/metrics/radix_sort.h"

namespace trainer::cpu {

// Fills `order` with the rows' order_key and their place in `scores`: highest score first, ties in row order.
void order_query(std::span<const i64> scores, std::vector<KeyedRow>& order);

}  // namespace trainer::cpu
