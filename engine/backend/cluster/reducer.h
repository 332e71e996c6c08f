// Adds up the members' histograms in one exchange, a reduce-scatter by feature. Features are dealt out in *pieces*,
// and a member receives, keeps and searches the sums of its own pieces only. Cells are matched by feature, so the
// members' layouts may differ.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/backend/cluster/packed_cells.h"
#include "engine/backend/cpu/grow/search_rules.h"
#include "engine/backend/cpu/grow/tuning.h"
#include "engine/base/team.h"
#include "engine/grow/shard.h"

namespace trainer::cluster {

class Reducer {
 public:
  // `team` and `layout` must outlive it.
  Reducer(Team& team, const Layout& layout, std::size_t piece_cells);

  // This member's pieces. Their sums lie one after another in its histograms, which are of histogram_bytes().
  [[nodiscard]] std::span<const cpu::Panel> own_pieces() const { return pieces_of(team_.rank()); }
  // These two are the same on every member.
  [[nodiscard]] std::size_t histogram_bytes() const { return histogram_bytes_; }
  [[nodiscard]] std::size_t cell_count() const { return cell_count_; }

  // `cells` is the one part from Shard::wave, and `trees` has each node's rules. Returns the bytes meant for other
  // members.
  std::size_t pack(std::span<const Cell> cells, std::span<const cpu::SearchRules* const> trees);
  void exchange();
  // In place of those two, for a team of one: the parts are read where they lie.
  void keep(CellParts parts, std::vector<const cpu::SearchRules*> trees);
  // Overwrites `sums` with the team's, of one of the packed nodes and own pieces. For any thread.
  void add_up(std::size_t node, std::size_t piece, std::span<Cell> sums) const;

 private:
  [[nodiscard]] std::span<const cpu::Panel> pieces_of(std::size_t member) const;
  [[nodiscard]] std::span<const Cell> cells_of(std::span<const Cell> cells, std::size_t node, u32 feature) const;
  std::vector<char*> make_room(std::span<const std::size_t> sizes, std::size_t node_count);

  Team& team_;
  const Layout& layout_;
  cpu::CpuTuning tuning_;
  std::vector<cpu::Panel> pieces_;
  std::vector<std::size_t> first_pieces_;  // [member + 1]
  std::size_t cell_count_ = 0;
  std::size_t histogram_bytes_ = 0;

  std::vector<FieldBits> bits_;  // [node][feature]
  // A message is the offsets [node][piece] of its parts, and then those parts: the pieces' packed cells, by feature.
  std::vector<std::string> outboxes_;  // by member; they only grow
  std::vector<std::string_view> outgoing_;
  std::vector<std::string_view> incoming_;
  CellParts kept_;
  std::vector<const cpu::SearchRules*> kept_trees_;
};

}  // namespace trainer::cluster
