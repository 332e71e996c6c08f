// One thread's part in a wave: it sums a node's rows, derives the sibling's sums by subtraction and searches both,
// panel by panel, while the sums are still in its cache.
#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "engine/backend/cpu/grow/count.h"
#include "engine/backend/cpu/grow/gathered_tile.h"
#include "engine/backend/cpu/grow/partition.h"
#include "engine/backend/cpu/grow/search.h"
#include "engine/backend/cpu/grow/tuning.h"

namespace trainer::cpu {

// A node to sum from its rows.
struct Job {
  const SearchRules* rules = nullptr;
  std::span<const RowBlock> blocks;
  u32 number = 0;        // the node's, in `blocks`
  Node* node = nullptr;  // its sums go to its histogram, if it has one
  bool is_searched = true;
  Node* sibling = nullptr;  // if any, its histogram holds the parent's sums, and it is searched

  [[nodiscard]] u32 lanes(std::size_t panel) const { return rules->lane_masks[panel]; }
};

// Where the tasks that share a job's rows add up their sums. The last to arrive searches.
struct Meeting {
  std::mutex mutex;
  u32 piece_count = 0;
  u32 arrived = 0;
};

struct Task {
  const Job* job = nullptr;
  std::size_t first_panel = 0;
  std::size_t end_panel = 0;
  u32 first_row = 0;  // among the node's
  u32 row_count = 0;
  Meeting* meeting = nullptr;  // only for a part of the rows, in one strip, of a node with a histogram
  double cost = 0;
  u32 home = 0;  // the thread that should run it, and then the one that did
  Finding found = {};
  Finding sibling_found = {};
};

class alignas(kCacheLineBytes) Histogrammer {
 public:
  Histogrammer(const CpuTuning& tuning, const Dataset& set, const Columns& columns, const Panels& panels);

  void run(Task& task);

 private:
  // The panels [first, end) of one strip, with sums that start at `memory`.
  struct StripSums {
    std::size_t first;
    std::size_t end;
    std::byte* memory;
  };

  void run_in_counters(Task& task, std::size_t first, std::size_t end, PackedRows chunk);
  void run_drawn_lanes(const Job& job, std::size_t first, std::size_t end, Chunk chunk);
  void sum_tiles(const Task& task, const StripSums& sums);
  void sum_fine_tiles(const Task& task, const StripSums& sums);
  void sum_cells(const Task& task, const Panel& panel, Cell* cells);
  // Returns whether this task was the last to arrive.
  [[nodiscard]] bool meet(const Task& task, const StripSums& sums) const;
  void finish(Task& task, const StripSums& sums);
  void finish_tile(Task& task, std::size_t index, const TileSums& sums);
  void finish_cells(Task& task, const Panel& panel, const Cell* cells);
  [[nodiscard]] std::byte* find(const StripSums& sums, std::size_t panel) const;
  // Gathers the task's rows into chunks and calls use(chunk, the next chunk's rows) on each.
  template <typename Use>
  void for_each_chunk(const Task& task, const Use& use);
  // Valid until the next call.
  PackedRows packed(Chunk chunk);

  const Kernels* row_kernels_;
  const TileKernels* kernels_;
  const Dataset* set_;
  const Columns* columns_;
  std::span<const Panel> panels_;
  Searcher searcher_;
  GatheredTile gathered_;
  Buffer<u64> counters_;          // all zero between uses
  std::vector<Cell> fine_cells_;  // likewise
  Buffer<u32> chunk_rows_;        // two chunks
  Buffer<u32> chunk_narrow_;      // likewise
  Buffer<u64> chunk_values_;
  Buffer<std::byte> scratch_;  // the sums of one strip
};

}  // namespace trainer::cpu
