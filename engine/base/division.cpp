#include "engine/base/division.h"

#include <algorithm>
#include <cmath>

#include "engine/base/checksum.h"
#include "engine/base/error.h"

namespace trainer {

std::vector<std::size_t> cut_count(std::size_t count, std::span<const double> shares) {
  const double greatest = std::ranges::max(shares);
  std::vector<double> sums = {0};
  for (const double share : shares) sums.push_back(sums.back() + share / greatest);
  std::vector<std::size_t> cuts(sums.size());
  std::ranges::transform(sums, cuts.begin(),
                         [&](double sum) { return std::llround(sum / sums.back() * static_cast<double>(count)); });
  return cuts;
}

std::pair<std::size_t, std::size_t> Division::own_part(std::size_t count) const {
  const std::vector<std::size_t> cuts = cut_count(count, shares);
  return {cuts[team->rank()], cuts[team->rank() + 1]};
}

void Division::require_same(std::string_view bytes, std::string_view what) const {
  if (!is_divided()) return;
  const std::vector<std::uint64_t> sums = team->concatenate(std::vector<std::uint64_t>{checksum(bytes)});
  const auto other = std::ranges::find_if(sums, [&](std::uint64_t sum) { return sum != sums.front(); });
  if (other == sums.end()) return;
  fail(Fault::kData, "ranks 0 and {} differ in {}; every rank needs the same config and the same data files",
       other - sums.begin(), what);
}

}  // namespace trainer
