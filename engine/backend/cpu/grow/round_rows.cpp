#include "engine/backend/cpu/grow/round_rows.h"

#include <mutex>

#include "engine/backend/cpu/grow/tasks.h"

namespace trainer::cpu {
namespace {

// In CpuTuning's units.
constexpr double kRowPassCost = 5;
constexpr double kBitPassCost = 0.2;
constexpr double kSplitTestCost = 200;
constexpr std::size_t kBlocksPerThread = 2;
constexpr std::size_t kPlenty = 16;  // least blocks

// Enough equal runs of a set's rows to share among the threads.
std::size_t run_count(std::size_t row_count, std::size_t tree_count, const CpuTuning& tuning) {
  const std::size_t threads = tuning.threads();
  const std::size_t least = divide_up(row_count, kMaxBlockRows);
  if (threads == 1) return least;
  const auto wanted = [&](std::size_t per_thread) {
    return divide_up(round_up(max(least * tree_count, threads * per_thread), threads), tree_count);
  };
  const bool has_plenty = row_count / wanted(kBlocksPerThread) >= kBlocksPerThread * kPlenty * tuning.least_block_rows;
  return max(least, min(wanted(has_plenty ? kBlocksPerThread : 1), row_count / tuning.least_block_rows));
}

}  // namespace

RoundRows::RoundRows(Rows& rows, std::span<const Columns> columns, StageClock& clock, u32 tree_count,
                     const CpuTuning& tuning)
    : rows_(rows),
      set_(rows.sets.front().data),
      columns_(columns),
      clock_(clock),
      tuning_(tuning),
      rules_(tree_count),
      block_storage_((RowBlock::kWordsPerRow * set_.row_count +
                      RowBlock::kSpareWords * run_count(set_.row_count, tree_count, tuning)) *
                     tree_count),
      sorters_([this] { return make_sorter(); }) {
  for (u32 set = 0; set < rows.sets.size(); ++set) cut_rows(set);
}

void RoundRows::cut_rows(u32 set) {
  const std::size_t row_count = rows_.sets[set].data.row_count;
  const std::size_t count = run_count(row_count, rules_.size(), tuning_);
  all_rows_ += static_cast<double>(row_count * rules_.size());
  for (u32 tree = 0; tree < rules_.size(); ++tree) {
    for (std::size_t run = 0; run < count; ++run) {
      const auto first = static_cast<u32>(row_count * run / count);
      const u32 size = static_cast<u32>(row_count * (run + 1) / count) - first;
      stretches_.push_back({set, tree, first, size,
                            static_cast<u32>(home_of(tree * count + run, rules_.size() * count, tuning_.threads()))});
      if (set != 0) continue;
      const std::size_t at =
          RowBlock::kWordsPerRow * (tree * row_count + first) + RowBlock::kSpareWords * blocks_.size();
      blocks_.emplace_back(first, size, &block_storage_[at]);
    }
  }
}

template <typename Run>
void RoundRows::run_stretches(std::size_t count, double cost, const Run& run) {
  run_at_home(
      count, useful_threads(count, cost, tuning_), [&](std::size_t index) { return stretches_[index].home; }, run);
}

Sorter RoundRows::make_sorter() const {
  return {*tuning_.kernels, std::ranges::max(stretches_, {}, &Stretch::row_count).row_count};
}

std::span<const GradientPair> RoundRows::gradients(std::size_t tree) const {
  return std::span(rows_.gradients).subspan((first_tree_ + tree) * set_.row_count, set_.row_count);
}

u16* RoundRows::leaves(const Stretch& stretch) const {
  SetRows& set = rows_.sets[stretch.set];
  return &set.leaves[(first_tree_ + stretch.tree) * set.data.row_count];
}

u32 RoundRows::row_count(std::size_t tree, u32 node) const {
  std::size_t count = 0;
  for (const RowBlock& block : blocks(tree)) count += block.row_count(node);
  return static_cast<u32>(count);
}

std::vector<Census> RoundRows::plant(std::span<const TreeRules> rules) {
  std::ranges::copy(rules, rules_.begin());
  std::vector<Census> parts(blocks_.size());
  run_stretches(blocks_.size(), training_rows() * kRowPassCost, [&](std::size_t block) {
    const u32 tree = stretches_[block].tree;
    parts[block] = blocks_[block].reset(set_, gradients(tree), rules_[tree], sorters_.own());
  });
  std::vector<Census> censuses(rules_.size());
  for (std::size_t block = 0; block < parts.size(); ++block) {
    Census& census = censuses[stretches_[block].tree];
    census = census_plus(census, parts[block]);
  }
  clock_.lap("quantize", training_rows() * (sizeof(GradientPair) + 2 * sizeof(u32)));
  return censuses;
}

std::vector<Cell> RoundRows::refine(std::span<const TreeRules> rules) {
  std::vector<Cell> totals(rules.size());
  if (std::ranges::none_of(rules, &TreeRules::fine)) return totals;
  std::vector<Cell> parts(blocks_.size());
  run_stretches(blocks_.size(), training_rows() * kRowPassCost, [&](std::size_t block) {
    const u32 tree = stretches_[block].tree;
    if (rules[tree].fine != 0) parts[block] = blocks_[block].refine(set_, gradients(tree), rules[tree]);
  });
  for (std::size_t block = 0; block < parts.size(); ++block) {
    Cell& total = totals[stretches_[block].tree];
    total = cell_plus(total, parts[block]);
  }
  clock_.lap("refine");
  return totals;
}

void RoundRows::make_room(std::span<const TreeWave> by_tree) {
  for (std::size_t block = 0; block < blocks_.size(); ++block) {
    for (const NodeSplit& one : by_tree[stretches_[block].tree].splits) blocks_[block].make_room(one.left_child + 2);
  }
}

void RoundRows::split_here(u32 tree, const NodeSplit& split) {
  for (RowBlock& block : std::span(blocks_).subspan(tree * blocks_per_tree(), blocks_per_tree()))
    block.split(split.node, split.left_child, columns_.front(), split.test, sorters_.own());
}

void RoundRows::list_here(u32 tree, u32 node) {
  for (RowBlock& block : std::span(blocks_).subspan(tree * blocks_per_tree(), blocks_per_tree())) block.list(node);
}

double RoundRows::cost_of(const NodeSplit& split) const {
  return min(split.row_count * kRowPassCost, static_cast<double>(set_.row_count) * kBitPassCost);
}

void RoundRows::split(std::span<const TreeWave> by_tree) {
  make_room(by_tree);
  double moved_rows = 0;
  for (const TreeWave& wave : by_tree) {
    for (const NodeSplit& one : wave.splits) moved_rows += one.row_count;
  }
  run_stretches(blocks_.size(), moved_rows * kRowPassCost, [&](std::size_t block) {
    const Sorter& sorter = sorters_.own();
    const TreeWave& wave = by_tree[stretches_[block].tree];
    for (const NodeSplit& one : wave.splits) {
      blocks_[block].split(one.node, one.left_child, columns_.front(), one.test, sorter);
    }
    for (const u32 node : wave.summed) blocks_[block].list(node);
  });
  clock_.lap("partition", moved_rows * (1 + 4 * sizeof(u32)));
}

std::vector<Route> RoundRows::make_routes(std::span<const BinnedTree> trees) const {
  std::vector<Route> routes(columns_.size() * trees.size());
  const auto cost = static_cast<double>(routes.size() * trees.front().size()) * kSplitTestCost;
  run_tasks(routes.size(), cost, tuning_, [&](std::size_t route) {
    routes[route] = Route(columns_[route / trees.size()], trees[route % trees.size()]);
  });
  return routes;
}

void RoundRows::place_from_root(const Stretch& stretch, std::span<const Route> routes) {
  const Route& route = routes[stretch.set * rules_.size() + stretch.tree];
  route.place(route.root(), RowBits(*tuning_.kernels, stretch.first_row, stretch.row_count), sorters_.own(),
              leaves(stretch));
}

void RoundRows::place(std::span<const BinnedTree> trees) {
  const std::vector<Route> routes = make_routes(trees);
  run_stretches(stretches_.size(), all_rows_ * kRowPassCost,
                [&](std::size_t stretch) { place_from_root(stretches_[stretch], routes); });
  clock_.lap("place rows", all_rows_ * sizeof(u16));
}

std::vector<std::vector<LeafSums>> RoundRows::sum_leaves(std::span<const BinnedTree> trees,
                                                         std::span<const std::vector<Start>> starts) {
  const std::vector<Route> routes = make_routes(trees);
  std::vector<std::vector<LeafSums>> totals;
  for (const BinnedTree& tree : trees) totals.emplace_back(tree.size() + 1);
  std::mutex mutex;
  run_stretches(stretches_.size(), all_rows_ * kRowPassCost * 2, [&](std::size_t index) {
    const Stretch& stretch = stretches_[index];
    if (stretch.set != 0 || starts.empty()) {
      place_from_root(stretch, routes);
    } else {
      blocks_[index].place(starts[stretch.tree], routes[stretch.tree], sorters_.own(), leaves(stretch));
    }
    if (stretch.set != 0) return;
    std::vector<LeafSums> sums(totals[stretch.tree].size());
    tuning_.kernels->sum_leaves(gradients(stretch.tree).subspan(stretch.first_row, stretch.row_count),
                                rules_[stretch.tree].wide, leaves(stretch) + stretch.first_row, sums);
    const std::lock_guard lock(mutex);
    for (std::size_t leaf = 0; leaf < sums.size(); ++leaf) {
      totals[stretch.tree][leaf].gradient += sums[leaf].gradient;
      totals[stretch.tree][leaf].hessian += sums[leaf].hessian;
    }
  });
  clock_.lap("leaves", training_rows() * (sizeof(GradientPair) + sizeof(u32)) + all_rows_ * sizeof(u16));
  return totals;
}

}  // namespace trainer::cpu
