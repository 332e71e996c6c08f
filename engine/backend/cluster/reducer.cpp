#include "engine/backend/cluster/reducer.h"

#include <cstring>
#include <numeric>
#include <utility>

#include "engine/backend/cpu/grow/tasks.h"

namespace trainer::cluster {
namespace {

// In cpu::CpuTuning's units.
constexpr double kCellPackingCost = 3;

bool is_in_tree(const cpu::SearchRules& tree, u32 feature) {
  return tree.places[feature] < tree.plan->rules.features_per_tree;
}

}  // namespace

Reducer::Reducer(Team& team, const Layout& layout, std::size_t piece_cells)
    : team_(team), layout_(layout), first_pieces_(team.size() + 1), outboxes_(team.size()), outgoing_(team.size()) {
  for (const FeatureLayout& feature : layout.features) cell_count_ += feature.bin_count - 1;
  std::vector<std::size_t> owned_bytes(team.size());
  std::size_t dealt = 0;
  for (u32 feature = 0; feature < layout.features.size(); ++feature) {
    const u32 count = layout.features[feature].bin_count - 1;
    if (count == 0) continue;
    const std::size_t owner = (dealt + count / 2) * team.size() / cell_count_;
    if (owned_bytes[owner] == 0 || pieces_.back().code_count + count > piece_cells) {
      pieces_.emplace_back().offset_bytes = owned_bytes[owner];
      ++first_pieces_[owner + 1];
    }
    pieces_.back().members.push_back({feature, 0, pieces_.back().code_count});
    pieces_.back().code_count += count;
    owned_bytes[owner] += count * sizeof(Cell);
    dealt += count;
  }
  std::partial_sum(first_pieces_.begin(), first_pieces_.end(), first_pieces_.begin());
  histogram_bytes_ = cpu::round_up(std::ranges::max(owned_bytes), cpu::kCacheLineBytes);
}

std::span<const cpu::Panel> Reducer::pieces_of(std::size_t member) const {
  return std::span(pieces_).subspan(first_pieces_[member], first_pieces_[member + 1] - first_pieces_[member]);
}

std::span<const Cell> Reducer::cells_of(std::span<const Cell> cells, std::size_t node, u32 feature) const {
  const FeatureLayout& place = layout_.features[feature];
  return cells.subspan(node * layout_.cell_count + place.first_cell, place.bin_count - 1);
}

std::size_t Reducer::pack(std::span<const Cell> cells, std::span<const cpu::SearchRules* const> trees) {
  const std::size_t feature_count = layout_.features.size();
  const double cost = static_cast<double>(cells.size()) * kCellPackingCost;
  bits_.assign(trees.size() * feature_count, {});
  std::vector<std::size_t> sizes(trees.size() * pieces_.size(), kPackingSlackBytes);  // [node][piece]
  cpu::run_tasks(sizes.size(), cost / 2, tuning_, [&](std::size_t part) {
    const std::size_t node = part / pieces_.size();
    for (const cpu::Panel::Member& member : pieces_[part % pieces_.size()].members) {
      const std::span<const Cell> own = cells_of(cells, node, member.feature);
      FieldBits& bits = bits_[node * feature_count + member.feature];
      if (is_in_tree(*trees[node], member.feature)) bits = measure_cells(own);
      sizes[part] += packed_bytes(bits, own.size());
    }
  });
  const std::vector<char*> places = make_room(sizes, trees.size());
  cpu::run_tasks(sizes.size(), cost, tuning_, [&](std::size_t part) {
    const std::size_t node = part / pieces_.size();
    char* place = places[part];
    for (const cpu::Panel::Member& member : pieces_[part % pieces_.size()].members) {
      place = pack_cells(cells_of(cells, node, member.feature), bits_[node * feature_count + member.feature], place);
    }
  });
  std::size_t bytes = 0;
  for (const std::string_view message : outgoing_) bytes += message.size();
  return bytes - outgoing_[team_.rank()].size();
}

// Lays out the messages for parts of these sizes, and returns where each part goes. Both are [node][piece].
std::vector<char*> Reducer::make_room(std::span<const std::size_t> sizes, std::size_t node_count) {
  std::vector<char*> places(sizes.size());
  for (std::size_t member = 0; member < team_.size(); ++member) {
    const std::size_t own_count = pieces_of(member).size();
    const auto part_of = [&](std::size_t index) {
      return index / own_count * pieces_.size() + first_pieces_[member] + index % own_count;
    };
    std::vector<u64> offsets(node_count * own_count);
    std::size_t end = offsets.size() * sizeof(u64);
    for (std::size_t index = 0; index < offsets.size(); ++index)
      offsets[index] = std::exchange(end, end + sizes[part_of(index)]);
    std::string& outbox = outboxes_[member];
    if (outbox.size() < end) outbox.resize(end);
    Team::bytes_of<u64>(offsets).copy(outbox.data(), end);
    for (std::size_t index = 0; index < offsets.size(); ++index) places[part_of(index)] = &outbox[offsets[index]];
    outgoing_[member] = {outbox.data(), end};
  }
  return places;
}

void Reducer::exchange() { incoming_ = team_.exchange(outgoing_); }

void Reducer::keep(CellParts parts, std::vector<const cpu::SearchRules*> trees) {
  kept_ = std::move(parts);
  kept_trees_ = std::move(trees);
}

void Reducer::add_up(std::size_t node, std::size_t piece, std::span<Cell> sums) const {
  std::ranges::fill(sums, empty_cell());
  for (const std::span<const Cell> part : kept_) {
    for (const cpu::Panel::Member& member : own_pieces()[piece].members) {
      if (!is_in_tree(*kept_trees_[node], member.feature)) continue;
      add_cells(cells_of(part, node, member.feature), &sums[member.first_code]);
    }
  }
  for (const std::string_view message : incoming_) {
    u64 offset = 0;
    std::memcpy(&offset, &message[(node * own_pieces().size() + piece) * sizeof(offset)], sizeof(offset));
    const char* place = &message[offset];
    for (const cpu::Panel::Member& member : own_pieces()[piece].members) {
      place = add_packed_cells(place, sums.subspan(member.first_code, layout_.features[member.feature].bin_count - 1));
    }
  }
}

}  // namespace trainer::cluster
