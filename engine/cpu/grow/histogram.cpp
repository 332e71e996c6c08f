#include "engine/cpu/grow/histogram.h"

#include <algorithm>

namespace trainer::cpu {
namespace {

u32* as_planes(std::byte* memory) { return reinterpret_cast<u32*>(memory); }
Cell* as_cells(std::byte* memory) { return reinterpret_cast<Cell*>(memory); }

bool has_high(const Node& node) { return node.row_count() >= kHighRows; }

TileSums plane_sums(const Panel& tile, std::byte* memory, const Node& node) {
  return {nullptr, as_planes(memory), tile.code_count, has_high(node)};
}

Cell cell_of_row(u32 narrow) { return make_cell(narrow_gradient(narrow), narrow_hessian(narrow), 1); }

// Calls use(rows, narrow) on the task's rows, block by block.
template <typename Use>
void for_each_run(const Task& task, const Use& use) {
  std::size_t skipped = task.first_row;
  std::size_t wanted = task.row_count;
  for (const Block& block : task.job->blocks) {
    const std::span<const u32> rows = block.rows(task.job->number);
    const std::size_t first = min(skipped, rows.size());
    const std::size_t count = min(wanted, rows.size() - first);
    if (count != 0) use(rows.subspan(first, count), block.narrow(task.job->number).subspan(first, count));
    skipped -= first;
    wanted -= count;
    if (wanted == 0) return;
  }
}

void sum_sparse(const Dataset& set, std::span<const u32> rows, std::span<const u32> narrow, Cell* cells) {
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
    const Cell value = cell_of_row(narrow[i]);
    for (const u32 cell : std::span(row_cells + starts[rows[i]], row_cells + starts[rows[i] + 1])) {
      cells[cell - first_cell] = cell_plus(cells[cell - first_cell], value);
    }
  }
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

Histogrammer::Histogrammer(const Kernels& kernels, const Dataset& set, const Columns& columns, const Panels& panels)
    : kernels_(&kernels),
      set_(&set),
      columns_(&columns),
      panels_(panels.list),
      searcher_(kernels),
      counters_(kCodes * kLanes),
      chunk_rows_(kCounterRows),
      chunk_values_(kCounterRows),
      scratch_(largest_strip_bytes(panels_)) {
  std::fill_n(counters_.data(), kCodes * kLanes, 0);
}

template <typename Use>
void Histogrammer::for_each_chunk(const Task& task, const Use& use) {
  Chunk chunk{chunk_rows_.data(), chunk_values_.data(), 0};
  for_each_run(task, [&](std::span<const u32> rows, std::span<const u32> narrow) {
    for (std::size_t at = 0; at < rows.size();) {
      const std::size_t count = min(rows.size() - at, kCounterRows - chunk.count);
      std::copy_n(&rows[at], count, &chunk_rows_[chunk.count]);
      kernels_->pack(narrow.subspan(at, count), &chunk_values_[chunk.count]);
      at += count;
      chunk.count += count;
      if (chunk.count < kCounterRows) continue;
      use(chunk);
      chunk.count = 0;
    }
  });
  if (chunk.count != 0) use(chunk);
}

void Histogrammer::run(Task& task) {
  std::size_t first = task.first_panel;
  if (task.job->node->row_count() <= kCounterRows && task.meeting == nullptr) {
    std::size_t end = first;
    while (end < task.end_panel && panels_[end].kind == Panel::Kind::kTile) ++end;
    if (end != first) for_each_chunk(task, [&](Chunk chunk) { run_in_counters(task, first, end, chunk); });
    first = end;
  }
  std::byte* histogram = task.job->node->histogram;
  while (first < task.end_panel) {
    const Panel& panel = panels_[first];
    const bool is_in_place = histogram != nullptr && task.meeting == nullptr;
    StripSums sums{first, min(task.end_panel, panel.strip_end),
                   is_in_place ? histogram + panel.offset_bytes : scratch_.data()};
    first = sums.end;
    if (panel.kind == Panel::Kind::kTile) {
      sum_tiles(task, sums);
    } else if (task.job->lane_masks[sums.first] != 0) {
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
void Histogrammer::run_in_counters(Task& task, std::size_t first, std::size_t end, Chunk chunk) {
  const Job& job = *task.job;
  for (std::size_t index = first; index < end; ++index) {
    if (job.lane_masks[index] == 0) continue;
    const Panel& tile = panels_[index];
    const TileSums sums{counters_.data(), nullptr, tile.code_count, false};
    kernels_->count(tile.codes, tile.stride, job.lane_masks[index], chunk, counters_.data());
    if (job.node->histogram != nullptr) {
      kernels_->merge(as_planes(job.node->histogram + tile.offset_bytes), false, Merge::kSet, sums);
    }
    finish_tile(task, tile, sums);
    std::fill_n(counters_.data(), tile.code_count * kLanes, 0);
  }
}

void Histogrammer::sum_tiles(const Task& task, const StripSums& sums) {
  const Job& job = *task.job;
  Merge how = Merge::kSet;
  for_each_chunk(task, [&](Chunk chunk) {
    for (std::size_t index = sums.first; index < sums.end; ++index) {
      if (job.lane_masks[index] == 0) continue;
      const Panel& tile = panels_[index];
      kernels_->count(tile.codes, tile.stride, job.lane_masks[index], chunk, counters_.data());
      kernels_->merge(as_planes(find(sums, index)), has_high(*job.node), how,
                      {counters_.data(), nullptr, tile.code_count, false});
      std::fill_n(counters_.data(), tile.code_count * kLanes, 0);
    }
    how = Merge::kAdd;
  });
}

void Histogrammer::sum_cells(const Task& task, const Panel& panel, Cell* cells) const {
  std::fill_n(cells, panel.code_count, empty_cell());
  for_each_run(task, [&](std::span<const u32> rows, std::span<const u32> narrow) {
    if (panel.kind == Panel::Kind::kSparse) {
      sum_sparse(*set_, rows, narrow, cells);
      return;
    }
    const u16* codes = columns_->long_codes(panel.members.front().feature);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      cells[codes[rows[i]]] = cell_plus(cells[codes[rows[i]]], cell_of_row(narrow[i]));
    }
  });
}

bool Histogrammer::meet(const Task& task, const StripSums& sums) const {
  const Node& node = *task.job->node;
  const std::lock_guard lock(task.meeting->mutex);
  const bool is_first = task.meeting->arrived == 0;
  for (std::size_t index = sums.first; index < sums.end; ++index) {
    if (task.job->lane_masks[index] == 0) continue;
    const Panel& panel = panels_[index];
    std::byte* shared = node.histogram + panel.offset_bytes;
    if (panel.kind == Panel::Kind::kTile) {
      kernels_->merge(as_planes(shared), has_high(node), is_first ? Merge::kSet : Merge::kAdd,
                      plane_sums(panel, find(sums, index), node));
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
    if (task.job->lane_masks[index] == 0) continue;
    const Panel& panel = panels_[index];
    if (panel.kind == Panel::Kind::kTile) {
      finish_tile(task, panel, plane_sums(panel, find(sums, index), *task.job->node));
    } else {
      finish_cells(task, panel, as_cells(find(sums, index)));
    }
  }
}

void Histogrammer::finish_tile(Task& task, const Panel& tile, const TileSums& sums) {
  const Job& job = *task.job;
  if (job.is_searched) {
    searcher_.aim(*job.rules, *job.node, task.found);
    searcher_.search_tile(tile, sums);
  }
  if (job.sibling == nullptr) return;
  std::byte* memory = job.sibling->histogram + tile.offset_bytes;
  kernels_->merge(as_planes(memory), has_high(*job.sibling), Merge::kSubtract, sums);
  searcher_.aim(*job.rules, *job.sibling, task.sibling_found);
  searcher_.search_tile(tile, plane_sums(tile, memory, *job.sibling));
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
