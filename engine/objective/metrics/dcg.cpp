#include "engine/objective/metrics/dcg.h"

#include "engine/base/error.h"
#include "engine/objective/numbers.h"
#include "engine/objective/over_rows.h"
#include "shaders/common/elementary.h"

namespace trainer {

std::vector<double> gains_or_default(const std::vector<double>& label_gain) {
  if (label_gain.empty()) {
    return map_rows(32, [](std::size_t label) { return static_cast<double>((u64{1} << label) - 1); });
  }
  if (label_gain.front() < 0 || !std::is_sorted(label_gain.begin(), label_gain.end())) {
    fail(Fault::kUsage,
         "label_gain falls or is negative; give each label from 0 a gain at least that of the one before");
  }
  return label_gain;
}

void check_gains(std::span<const double> gains, std::span<const double> labels, const std::string& place) {
  const double greatest = max_over_rows(labels.size(), [&](std::size_t row) { return labels[row]; });
  if (greatest >= static_cast<double>(gains.size())) {
    fail(Fault::kData, "{} holds {}, but there are gains only for 0 to {}; list a gain for every label in label_gain",
         place, greatest, gains.size() - 1);
  }
}

std::vector<double> portable_discounts(std::size_t count) {
  return map_rows(count, [](std::size_t place) {
    return double_of(kRealLn2) / double_of(real_log(real_from(static_cast<i64>(place) + 2, 0)));
  });
}

double best_dcg(std::span<const double> labels, std::span<const double> gains, std::span<const double> discounts) {
  std::vector<double> best(std::min(labels.size(), discounts.size()));
  std::partial_sort_copy(labels.begin(), labels.end(), best.begin(), best.end(), std::greater<>());
  double dcg = 0;
  for (std::size_t place = 0; place < best.size(); ++place) {
    dcg += gains[static_cast<std::size_t>(best[place])] * discounts[place];
  }
  return dcg;
}

u32 longest_query(std::span<const u32> group_starts) {
  u32 longest = 0;
  for (std::size_t next = 1; next < group_starts.size(); ++next) {
    longest = std::max(longest, group_starts[next] - group_starts[next - 1]);
  }
  return longest;
}

}  // namespace trainer
