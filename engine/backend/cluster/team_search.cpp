#include "engine/backend/cluster/team_search.h"

#include <algorithm>

#include "engine/backend/cpu/grow/tasks.h"
#include "engine/base/bytes.h"

namespace trainer::cluster {
namespace {

// In cpu::CpuTuning's units.
constexpr double kCellSearchCost = 25;

void keep_better(cpu::Node* node, cpu::Finding&& found) {
  if (node != nullptr && is_better(found.split, node->best.split)) node->best = std::move(found);
}

template <typename Visit>
void for_each_node(std::span<const cpu::WaveJob> jobs, const Visit& visit) {
  for (const cpu::WaveJob& job : jobs) {
    visit(job, *job.node);
    if (job.sibling != nullptr) visit(job, *job.sibling);
  }
}

}  // namespace

TeamSearch::TeamSearch(Team& team, Shard& shard, const Layout& layout, cpu::StageClock& clock, const TeamTuning& tuning)
    : team_(team),
      shard_(shard),
      clock_(clock),
      reducer_(team, layout, tuning.piece_cells),
      jobs_per_exchange_(max<std::size_t>(1, tuning.exchange_bytes / sizeof(Cell) / (reducer_.cell_count() + 1))),
      workers_(thread_count()) {}

void TeamSearch::run(std::span<const ShardSplit> splits, std::span<const cpu::WaveJob> jobs) {
  if (jobs.empty() || reducer_.cell_count() == 0) return;
  for (std::size_t first = 0; first < jobs.size(); first += jobs_per_exchange_) {
    const std::span<const cpu::WaveJob> some = jobs.subspan(first, min(jobs_per_exchange_, jobs.size() - first));
    sum(first == 0 ? splits : splits.first(0), some);
    search(some);
  }
  if (team_.size() > 1) agree(jobs);
}

void TeamSearch::sum(std::span<const ShardSplit> splits, std::span<const cpu::WaveJob> jobs) {
  std::vector<ShardNode> places;
  std::vector<const cpu::SearchRules*> trees;
  for (const cpu::WaveJob& job : jobs) {
    places.push_back({job.tree, job.number, job.node->state.depth, job.node->row_count()});
    trees.push_back(job.rules);
  }
  CellParts parts = shard_.wave(splits, places);
  clock_.start();
  if (team_.size() == 1) return reducer_.keep(std::move(parts), std::move(trees));
  const auto sent_bytes = static_cast<double>(reducer_.pack(parts.front(), trees));
  clock_.lap("pack histograms", static_cast<double>(parts.front().size_bytes()));
  reducer_.exchange();
  clock_.lap("exchange histograms", sent_bytes);
}

void TeamSearch::search(std::span<const cpu::WaveJob> jobs) {
  const std::size_t piece_count = reducer_.own_pieces().size();
  const std::size_t own_cells = jobs.size() * histogram_bytes() / sizeof(Cell);
  std::vector<Findings> found(jobs.size() * piece_count);
  cpu::run_tasks(found.size(), static_cast<double>(own_cells) * kCellSearchCost, thread_tuning_, [&](std::size_t task) {
    found[task] = search_piece(jobs[task / piece_count], task / piece_count, task % piece_count);
  });
  for (std::size_t task = 0; task < found.size(); ++task) {
    keep_better(jobs[task / piece_count].node, std::move(found[task].node));
    keep_better(jobs[task / piece_count].sibling, std::move(found[task].sibling));
  }
  clock_.lap("add up and search");
}

TeamSearch::Findings TeamSearch::search_piece(const cpu::WaveJob& job, std::size_t index, std::size_t piece) {
  Worker& worker = workers_[thread_index()];
  const cpu::Panel& panel = reducer_.own_pieces()[piece];
  const auto kept_sums = [&](const cpu::Node& node) {
    return std::span(reinterpret_cast<Cell*>(node.histogram + panel.offset_bytes), panel.code_count);
  };
  const auto search_in = [&](std::span<const Cell> sums, cpu::Node& node, cpu::Finding& found) {
    if (!job.rules->can_split(node.state.total, node.state.depth)) return;
    worker.searcher.aim(*job.rules, node, found);
    worker.searcher.search_cells(panel, sums.data());
  };
  worker.sums.resize(panel.code_count);
  const std::span<Cell> sums = job.node->histogram != nullptr ? kept_sums(*job.node) : worker.sums;
  reducer_.add_up(index, piece, sums);
  Findings found;
  search_in(sums, *job.node, found.node);
  if (job.sibling != nullptr) {
    const std::span<Cell> rest = kept_sums(*job.sibling);
    std::ranges::transform(rest, sums, rest.begin(), [](Cell parent, Cell own) { return cell_minus(parent, own); });
    search_in(rest, *job.sibling, found.sibling);
  }
  return found;
}

// Each member knows the best splits on its own features.
void TeamSearch::agree(std::span<const cpu::WaveJob> jobs) {
  ByteWriter writer;
  for_each_node(jobs, [&](const cpu::WaveJob& /*job*/, const cpu::Node& node) {
    writer.put(node.best.split);
    writer.put_array(node.best.left_bins);
  });
  for (const std::string_view bytes : team_.gather(writer.bytes())) {
    ByteReader reader(bytes, "a member's splits");
    for_each_node(jobs, [&](const cpu::WaveJob& /*job*/, cpu::Node& node) {
      keep_better(&node, {reader.get<Split>(), reader.get_array<u32>()});
    });
  }
  clock_.lap("exchange splits", static_cast<double>(writer.bytes().size() * (team_.size() - 1)));
}

}  // namespace trainer::cluster
