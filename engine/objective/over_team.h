// Passes over the rows of all members of a team. No result depends on how the rows are divided among them.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "engine/base/team.h"
#include "engine/objective/numbers.h"
#include "engine/objective/over_rows.h"

namespace trainer {

// Every member must have a row.
template <typename OfRow>
double max_over_team(Team& team, std::size_t count, const OfRow& of_row) {
  return std::ranges::max(team.concatenate(std::vector{max_over_rows(count, of_row)}));
}

// The sums [group] of of_row(row), where a row's group is group_of(row). Terms are cut to 93 bits below the largest
// and added as integers, so that 2^32 of them take 126 bits.
template <typename GroupOf, typename OfRow>
std::vector<double> sums_over_team(Team& team, std::size_t count, std::size_t group_count, const GroupOf& group_of,
                                   const OfRow& of_row) {
  __extension__ using Wide = __int128;
  const double largest = max_over_team(team, count, [&](std::size_t row) { return std::abs(of_row(row)); });
  const double scale = power_of_two(61 - exponent_of(largest));
  const auto sum_range = [&](std::size_t begin, std::size_t end) {
    std::vector<Wide> sums(group_count);
    for (std::size_t row = begin; row < end; ++row) {
      const double term = of_row(row) * scale;
      const auto whole = static_cast<i64>(term);
      sums[group_of(row)] +=
          Wide{whole} * (Wide{1} << 32) + static_cast<i64>((term - static_cast<double>(whole)) * 0x1p32);
    }
    return sums;
  };
  const auto sums = team.combine(reduce_ranges<std::vector<Wide>>(count, AddEach(), sum_range), std::plus<>());
  return map_rows(group_count, [&](std::size_t group) { return static_cast<double>(sums[group]) * 0x1p-32 / scale; });
}

template <typename OfRow>
double sum_over_team(Team& team, std::size_t count, const OfRow& of_row) {
  return sums_over_team(
             team, count, 1, [](std::size_t /*row*/) { return 0; }, of_row)
      .front();
}

}  // namespace trainer
