#include "engine/backend/cpu/score/percentiles.h"

#include <numeric>

#include "engine/objective/over_rows.h"
#include "shaders/common/selection.h"

namespace trainer::cpu {
namespace {

// [group][digit]
std::vector<u64> count_digits(const KeyedGroups& rows, std::span<const Selection> selections, u32 shift,
                              u32 digit_bits) {
  const std::size_t size = selections.size() << digit_bits;
  const std::size_t grain = max(size, rows.keys.size() / static_cast<std::size_t>(thread_count()) + 1);
  const auto count = [&](std::size_t begin, std::size_t end) {
    std::vector<u64> counts(size);
    for (std::size_t row = begin; row < end; ++row) {
      const u32 key = rows.keys[row];
      const u32 group = rows.groups.empty() ? 0 : rows.groups[row];
      if (!is_candidate(key, selections[group].prefix, shift, digit_bits)) continue;
      counts[counter_of(group, key, shift, digit_bits)] +=
          rows.weights.empty() ? 1 : selection_weight(rows.weights[row]);
    }
    return counts;
  };
  return reduce_ranges<std::vector<u64>>(rows.keys.size(), AddEach(), count, grain);
}

}  // namespace

std::vector<u32> select_percentiles(const KeyedGroups& rows, u32 share, Team& team) {
  const u32 digit_bits = selection_digit_bits(rows.group_count);
  std::vector<Selection> selections(rows.group_count);
  for (u32 found = 0; found < 32; found += digit_bits) {
    const u32 shift = 32 - found - digit_bits;
    std::vector<u64> all_counts = count_digits(rows, selections, shift, digit_bits);
    team.sum(all_counts);
    for (std::size_t group = 0; group < selections.size(); ++group) {
      const auto counts = std::span(all_counts).subspan(group << digit_bits, std::size_t{1} << digit_bits);
      Selection& selection = selections[group];
      if (found == 0) selection.rank = percentile_rank(std::accumulate(counts.begin(), counts.end(), u64{0}), share);
      u32 digit = 0;
      while (digit + 1 < counts.size() && counts[digit] < selection.rank) selection.rank -= counts[digit++];
      selection.prefix |= digit << shift;
    }
  }
  return map_rows(selections.size(), [&](std::size_t group) { return selections[group].prefix; });
}

}  // namespace trainer::cpu
