// How a team's members share work: in runs, in proportion to their shares.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/base/team.h"

namespace trainer {

// Where each share of [0, count) starts, and then `count`.
std::vector<std::size_t> cut_count(std::size_t count, std::span<const double> shares);

struct Division {
  Team* team = &Team::alone();
  std::vector<double> shares = {1};  // by member

  [[nodiscard]] bool is_divided() const { return team->size() > 1; }
  // This member's part of [0, count), as first and end.
  [[nodiscard]] std::pair<std::size_t, std::size_t> own_part(std::size_t count) const;

  // A kData fault unless every member has the same `bytes`. `what` names them.
  void require_same(std::string_view bytes, std::string_view what) const;
};

}  // namespace trainer
