// How the training rows are divided among devices or ranks: in runs, in proportion to shares, with groups whole.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/base/team.h"
#include "engine/dataset/named_set.h"

namespace trainer {

// Where each part starts, and then the row count. Parts may be empty, but the first, whose holder leads, never is.
std::vector<std::size_t> cut_rows(const Dataset& data, std::span<const double> shares);

// The rows from one cut to another. They keep their numbers, and share the storage of `data`.
Dataset slice_rows(const Dataset& data, std::size_t first, std::size_t end);

struct Division {
  Team* team = &Team::alone();
  std::vector<double> shares = {1};  // by member

  [[nodiscard]] bool is_divided() const { return team->size() > 1; }
  // This member's part of [0, count), as first and end.
  [[nodiscard]] std::pair<std::size_t, std::size_t> own_part(std::size_t count) const;

  // A kData fault unless every member has the same `bytes`. `what` names them.
  void require_same(std::string_view bytes, std::string_view what) const;

  // This member's rows of a table that every member has.
  [[nodiscard]] NamedSet own_rows(const NamedSet& whole) const;
  // This member's rows of a table without bins that only the leader has. They always have file_rows.
  [[nodiscard]] NamedSet deal(const NamedSet& whole) const;
};

}  // namespace trainer
