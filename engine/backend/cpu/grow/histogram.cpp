#include "engine/backend/cpu/grow/histogram.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/backend/cpu/grow/joint_lanes.h"
#include "engine/backend/cpu/simd.h"

namespace trainer::cpu {
namespace {

constexpr std::size_t kChunkRoom = kCounterRows + 1;

u32* as_planes(std::byte* memory) { return reinterpret_cast<u32*>(memory); }
Cell* as_cells(std::byte* memory) { return reinterpret_cast<Cell*>(memory); }

bool has_high(const Job& job, const Node& node) { return job.rules->has_high(node.row_count()); }

TileSums plane_sums(const Panel& tile, std::byte* memory, const Job& job) {
  return {nullptr, as_planes(memory), tile.shape, has_high(job, *job.node)};
}

template <u32 kFine, typename Code>
void sum_column(const Code* codes, std::span<const u32> rows, std::span<const u32> narrow, Cell* __restrict cells) {
  const std::size_t count = rows.size();
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    Cell& cell = cells[codes[rows[i]]];
    cell = cell_plus(cell, cell_of_entry(narrow[i], kFine));
  }
}

void sum_sparse(const Dataset& set, std::span<const u32> rows, std::span<const u32> narrow, u32 fine, Cell* cells) {
  constexpr std::size_t kAhead = 8;
  const u64* starts = set.sparse_starts.data();
  const u32* row_cells = set.sparse_cells.data();
  const std::size_t first_cell = set.layout->first_sparse_cell;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i + 2 * kAhead < rows.size()) {
      __builtin_prefetch(starts + rows[i + 2 * kAhead]);
      __builtin_prefetch(row_cells + starts[rows[i + kAhead]]);
      __builtin_prefetch(row_cells + starts[rows[i + kAhead] + 1]);
    }
    const Cell value = cell_of_entry(narrow[i], fine);
    for (const u32 cell : std::span(row_cells + starts[rows[i]], row_cells + starts[rows[i] + 1])) {
      cells[cell - first_cell] = cell_plus(cells[cell - first_cell], value);
    }
  }
}

void sum_fine_rows(const Panel& tile, std::span<const u32> rows, std::span<const u32> fine, Cell* __restrict cells) {
  constexpr std::size_t kAhead = 16;
  using Words = Vector<u64, sizeof(Cell)>;
  const std::size_t lane_count = tile.members.back().lane + 1;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i + kAhead < rows.size()) __builtin_prefetch(tile.codes + rows[i + kAhead] * tile.stride);
    const u8* codes = tile.codes + rows[i] * tile.stride;
    const auto value = std::bit_cast<Words>(cell_of_fine(fine[i]));
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane < lane_count; ++lane) {
      Cell& cell = cells[counter_at(codes[lane], lane)];
      cell = std::bit_cast<Cell>(std::bit_cast<Words>(cell) + value);
    }
  }
}

void count_tile(const Panel& tile, u32 lane_mask, PackedRows chunk, Upcoming upcoming, u64* counters) {
  if (tile.joint_lanes != nullptr && tile.joint_lanes->suits(lane_mask, chunk.rows)) {
    tile.joint_lanes->count(chunk, upcoming.tile == &tile ? upcoming.rows : upcoming.rows.first(0), counters);
  } else {
    count_rows(tile, lane_mask, chunk, upcoming, counters);
  }
}

// Of `count` tiles in a row, the one at `index` fetches this share of the rows that come next.
std::span<const u32> share(std::span<const u32> rows, std::size_t index, std::size_t count) {
  return rows.first(rows.size() * (index + 1) / count).subspan(rows.size() * index / count);
}

std::size_t largest_strip_bytes(std::span<const Panel> panels) {
  std::size_t largest = 0;
  for (const Panel& panel : panels) {
    const Panel& last = panels[panel.strip_end - 1];
    largest = max(largest, last.offset_bytes + last.size_bytes() - panel.offset_bytes);
  }
  return largest;
}

}  // namespace

Histogrammer::Histogrammer(const CpuTuning& tuning, const Dataset& set, const Columns& columns, const Panels& panels)
    : row_kernels_(tuning.kernels),
      kernels_(tuning.tiles),
      set_(&set),
      columns_(&columns),
      panels_(panels.list),
      searcher_(*kernels_),
      counters_(kCodes * kLanes),
      chunk_rows_(2 * kChunkRoom),
      chunk_narrow_(2 * kChunkRoom),
      chunk_values_(kChunkRoom),
      scratch_(largest_strip_bytes(panels_)) {
  std::fill_n(counters_.data(), kCodes * kLanes, 0);
}

// A chunk is copied only if it spans blocks, and its rows are written out only if they are a whole block's.
template <typename Use>
void Histogrammer::for_each_chunk(const Task& task, const Use& use) {
  const u32 node = task.job->number;
  const RowBlock* block = task.job->blocks.data();
  std::size_t at = task.first_row;
  const auto take = [&](std::size_t most, u32* room) {
    for (; at >= block->row_count(node); ++block) at -= block->row_count(node);
    const std::size_t count = min(most, block->row_count(node) - at);
    const std::size_t first = std::exchange(at, at + count);
    if (!block->is_whole(node))
      return Chunk{block->rows(node).subspan(first, count), block->narrow(node).subspan(first, count)};
    row_kernels_->count_up(static_cast<u32>(block->first_row() + first), {room, count});
    return Chunk{{room, count}, block->narrow_by_row().subspan(first, count)};
  };
  Chunk ready;
  for (std::size_t left = task.row_count, room = 0; left != 0; room = kChunkRoom - room) {
    const std::size_t size = min<std::size_t>(left, kCounterRows);
    Chunk next = take(size, &chunk_rows_[room]);
    if (next.rows.size() != size) {
      for (std::size_t filled = 0; filled < size; filled += next.rows.size()) {
        if (filled != 0) next = take(size - filled, &chunk_rows_[room + filled]);
        std::memmove(&chunk_rows_[room + filled], next.rows.data(), next.rows.size_bytes());
        std::ranges::copy(next.narrow, &chunk_narrow_[room + filled]);
      }
      next = {{&chunk_rows_[room], size}, {&chunk_narrow_[room], size}};
    }
    if (!ready.rows.empty()) use(ready, next.rows);
    ready = next;
    left -= size;
  }
  use(ready, std::span<const u32>());
}

PackedRows Histogrammer::packed(Chunk chunk) {
  kernels_->pack(chunk.narrow, chunk_values_.data());
  return {chunk.rows, chunk_values_.data()};
}

void Histogrammer::run(Task& task) {
  const Job& job = *task.job;
  std::size_t first = task.first_panel;
  const bool is_fine = job.rules->tree.fine != 0;
  // Sums that serve only the node's own search need only the features that it draws.
  const bool follows_draws = job.node->histogram == nullptr && job.sibling == nullptr &&
                             (!job.rules->uses_every_feature || job.rules->plan->rules.extra_trees != 0);
  if (follows_draws) searcher_.aim(*job.rules, *job.node, task.found);
  if (!is_fine && job.node->row_count() <= kCounterRows && task.meeting == nullptr) {
    std::size_t end = first;
    while (end < task.end_panel && panels_[end].kind == Panel::Kind::kTile) ++end;
    if (end != first) {
      for_each_chunk(task, [&](Chunk chunk, auto /*next*/) {
        follows_draws ? run_drawn_lanes(job, first, end, chunk) : run_in_counters(task, first, end, packed(chunk));
      });
    }
    first = end;
  }
  std::byte* histogram = task.job->node->histogram;
  while (first < task.end_panel) {
    const Panel& panel = panels_[first];
    const bool is_in_place = histogram != nullptr && task.meeting == nullptr;
    StripSums sums{first, min(task.end_panel, panel.strip_end),
                   is_in_place ? histogram + panel.offset_bytes : scratch_.data()};
    first = sums.end;
    const bool is_lone_column = panel.kind == Panel::Kind::kColumn && panel.members.size() == 1;
    if (follows_draws && is_lone_column && !searcher_.draws().may_use(panel.members.front().feature)) continue;
    if (panel.kind == Panel::Kind::kTile) {
      is_fine ? sum_fine_tiles(task, sums) : sum_tiles(task, sums);
    } else if (task.job->lanes(sums.first) != 0) {
      sum_cells(task, panel, as_cells(sums.memory));
    }
    if (task.meeting != nullptr) {
      if (!meet(task, sums)) return;
      sums.memory = histogram + panel.offset_bytes;
    }
    finish(task, sums);
  }
}

// A node that fits the counters is searched there, and takes the form of planes only if it is kept.
void Histogrammer::run_in_counters(Task& task, std::size_t first, std::size_t end, PackedRows chunk) {
  const Job& job = *task.job;
  for (std::size_t index = first; index < end; ++index) {
    if (job.lanes(index) == 0) continue;
    const Panel& tile = panels_[index];
    Upcoming upcoming;
    if (tile.strip_end < end)
      upcoming = {&panels_[tile.strip_end], share(chunk.rows, index % kStripTiles, kStripTiles)};
    count_tile(tile, job.lanes(index), chunk, upcoming, counters_.data());
    finish_tile(task, index, {counters_.data(), nullptr, tile.shape, false});
    if (job.node->histogram != nullptr) {
      kernels_->drain(as_planes(job.node->histogram + tile.offset_bytes), false, Merge::kSet, counters_.data(),
                      tile.shape);
    } else {
      clear_counters(counters_.data(), tile.shape);
    }
  }
}

// The lanes that the node draws from a strip are gathered into as few tiles as will hold them.
void Histogrammer::run_drawn_lanes(const Job& job, std::size_t first, std::size_t end, Chunk chunk) {
  PackedRows rows;
  const auto search_gathered = [&] {
    if (gathered_.bytes().empty()) return;
    if (rows.values == nullptr) rows = packed(chunk);
    const Panel& tile = gathered_.tile();
    count_gathered(tile, gathered_.bytes(), rows, counters_.data());
    searcher_.search_tile(tile, {counters_.data(), nullptr, tile.shape, false}, nullptr);
    clear_counters(counters_.data(), tile.shape);
    gathered_.clear();
  };
  const NodeDraws& draws = searcher_.draws();
  for (std::size_t index = first; index < end; ++index) {
    const Panel& tile = panels_[index];
    const auto gather = [&](std::span<const Panel::Member> members) {
      gathered_.add(tile, members);
      if (gathered_.bytes().size() == kLanes) search_gathered();
    };
    if (job.rules->plan->rules.extra_trees != 0) {
      searcher_.search_plain_rows(tile, chunk);
    } else {
      for (u32 left = draws.usable(tile.plain_members()); left != 0; left &= left - 1)
        gather({&tile.members[std::countr_zero(left)], 1});
    }
    for (auto rest = std::span(tile.members).subspan(tile.plain_lane_count); !rest.empty();) {
      const std::span<const Panel::Member> lane(
          rest.begin(), std::ranges::upper_bound(rest, rest.front().lane, {}, &Panel::Member::lane));
      if (std::ranges::any_of(lane, [&](const Panel::Member& member) { return draws.may_use(member.feature); }))
        gather(lane);
      rest = rest.subspan(lane.size());
    }
    if (index + 1 == min(end, tile.strip_end)) search_gathered();
  }
}

void Histogrammer::sum_tiles(const Task& task, const StripSums& sums) {
  const Job& job = *task.job;
  Merge how = Merge::kSet;
  for_each_chunk(task, [&](Chunk chunk, std::span<const u32> next_rows) {
    const PackedRows rows = packed(chunk);
    for (std::size_t index = sums.first; index < sums.end; ++index) {
      if (job.lanes(index) == 0) continue;
      const Panel& tile = panels_[index];
      const Upcoming upcoming{&tile, share(next_rows, index - sums.first, sums.end - sums.first)};
      count_tile(tile, job.lanes(index), rows, upcoming, counters_.data());
      kernels_->drain(as_planes(find(sums, index)), has_high(job, *job.node), how, counters_.data(), tile.shape);
    }
    how = Merge::kAdd;
  });
}

void Histogrammer::sum_fine_tiles(const Task& task, const StripSums& sums) {
  fine_cells_.resize(kCodes * kLanes);
  for (std::size_t index = sums.first; index < sums.end; ++index) {
    if (task.job->lanes(index) == 0) continue;
    for_each_chunk(task, [&](Chunk chunk, auto /*next*/) {
      sum_fine_rows(panels_[index], chunk.rows, chunk.narrow, fine_cells_.data());
    });
    drain_cells(fine_cells_.data(), panels_[index].shape, as_planes(find(sums, index)));
  }
}

void Histogrammer::sum_cells(const Task& task, const Panel& panel, Cell* cells) {
  const u32 fine = task.job->rules->tree.fine;
  std::fill_n(cells, panel.code_count, empty_cell());
  for_each_chunk(task, [&](Chunk chunk, auto /*next*/) {
    if (panel.kind == Panel::Kind::kSparse) {
      sum_sparse(*set_, chunk.rows, chunk.narrow, fine, cells);
      return;
    }
    columns_->with_codes(panel.members.front().feature, [&](const auto* codes) {
      fine != 0 ? sum_column<1>(codes, chunk.rows, chunk.narrow, cells)
                : sum_column<0>(codes, chunk.rows, chunk.narrow, cells);
    });
  });
}

bool Histogrammer::meet(const Task& task, const StripSums& sums) const {
  const Node& node = *task.job->node;
  const std::lock_guard lock(task.meeting->mutex);
  const bool is_first = task.meeting->arrived == 0;
  for (std::size_t index = sums.first; index < sums.end; ++index) {
    if (task.job->lanes(index) == 0) continue;
    const Panel& panel = panels_[index];
    std::byte* shared = node.histogram + panel.offset_bytes;
    if (panel.kind == Panel::Kind::kTile) {
      kernels_->merge(as_planes(shared), has_high(*task.job, node), is_first ? Merge::kSet : Merge::kAdd,
                      plane_sums(panel, find(sums, index), *task.job));
      continue;
    }
    const Cell* own = as_cells(find(sums, index));
    Cell* cells = as_cells(shared);
    for (u32 code = 0; code < panel.code_count; ++code)
      cells[code] = is_first ? own[code] : cell_plus(cells[code], own[code]);
  }
  return ++task.meeting->arrived == task.meeting->piece_count;
}

void Histogrammer::finish(Task& task, const StripSums& sums) {
  for (std::size_t index = sums.first; index < sums.end; ++index) {
    if (task.job->lanes(index) == 0) continue;
    const Panel& panel = panels_[index];
    if (panel.kind == Panel::Kind::kTile) {
      finish_tile(task, index, plane_sums(panel, find(sums, index), *task.job));
    } else {
      finish_cells(task, panel, as_cells(find(sums, index)));
    }
  }
}

void Histogrammer::finish_tile(Task& task, std::size_t index, const TileSums& sums) {
  const Job& job = *task.job;
  const Panel& tile = panels_[index];
  const auto planes_of = [&](const Node* node) {
    return node == nullptr || node->histogram == nullptr ? nullptr : as_planes(node->histogram + tile.offset_bytes);
  };
  u32* rest = planes_of(job.sibling);
  u32* drained_to = sums.counters != nullptr ? planes_of(job.node) : nullptr;
  if (job.is_searched) {
    searcher_.aim(*job.rules, *job.node, task.found);
    searcher_.search_tile(tile, sums, rest != nullptr ? rest : drained_to);
  }
  if (rest == nullptr) return;
  kernels_->merge(rest, has_high(job, *job.sibling), Merge::kSubtract, sums);
  searcher_.aim(*job.rules, *job.sibling, task.sibling_found);
  searcher_.search_tile(tile, {nullptr, rest, tile.shape, has_high(job, *job.sibling)}, drained_to);
}

void Histogrammer::finish_cells(Task& task, const Panel& panel, const Cell* cells) {
  const Job& job = *task.job;
  if (job.is_searched) {
    searcher_.aim(*job.rules, *job.node, task.found);
    searcher_.search_cells(panel, cells);
  }
  if (job.sibling == nullptr) return;
  Cell* rest = as_cells(job.sibling->histogram + panel.offset_bytes);
  for (u32 code = 0; code < panel.code_count; ++code) rest[code] = cell_minus(rest[code], cells[code]);
  searcher_.aim(*job.rules, *job.sibling, task.sibling_found);
  searcher_.search_cells(panel, rest);
}

std::byte* Histogrammer::find(const StripSums& sums, std::size_t panel) const {
  return sums.memory + (panels_[panel].offset_bytes - panels_[sums.first].offset_bytes);
}

}  // namespace trainer::cpu
