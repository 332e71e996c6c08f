#include "engine/backend/cpu/grow/schedule.h"

#include <algorithm>
#include <cmath>

#include "engine/backend/cpu/homes.h"

namespace trainer::cpu {
namespace {

constexpr double kTasksPerThread = 4;
// Adding a row to a Cell.
constexpr double kCellSumCost = 3;
// Costs for each code of a panel.
constexpr double kTileSearchCost = 18;
constexpr double kCellSearchCost = 20;
// Adding a piece's sums to those that another core wrote costs this many searches.
constexpr double kMeetingSearches = 2;
constexpr double kSearchesPerSparePiece = 100;

}  // namespace

std::span<Task> Schedule::plan(std::span<const Job> jobs) {
  tasks_.clear();
  meetings_.clear();
  total_cost_ = 0;
  for (const Job& job : jobs) total_cost_ += cost_of(job);
  if (tuning_.threads() == 1) {
    for (const Job& job : jobs) add(job, 0, panels_.size(), 1);
    return tasks_;
  }
  const double grain =
      max(tuning_.least_task_cost, total_cost_ / (static_cast<double>(tuning_.threads()) * kTasksPerThread));
  for (const Job& job : jobs) cut_job(job, grain);
  // Small tasks go last, to fill the gaps.
  std::partition(tasks_.begin(), tasks_.end(), [&](const Task& task) { return task.cost > grain / 2; });
  homes_.clear();
  for (const Task& task : tasks_) homes_.push_back(task.home);
  return tasks_;
}

Schedule::Cost Schedule::cost_of(const Job& job, std::size_t first_panel, std::size_t end_panel) const {
  Cost cost;
  for (std::size_t index = first_panel; index < end_panel; ++index) {
    if (job.lanes(index) == 0) continue;
    const Panel& panel = panels_[index];
    const bool is_tile = panel.kind == Panel::Kind::kTile;
    cost.summing += panel.codes_per_row * (is_tile ? 1 : kCellSumCost);
    cost.searching += panel.code_count * (is_tile ? kTileSearchCost : kCellSearchCost);
  }
  return {cost.summing * job.node->row_count(), cost.searching, job.sibling != nullptr ? cost.searching : 0};
}

void Schedule::cut_job(const Job& job, double grain) {
  std::size_t first = 0;
  double gathered = 0;
  for (std::size_t strip = 0; strip < panels_.size(); strip = panels_[strip].strip_end) {
    const double cost = cost_of(job, strip, panels_[strip].strip_end).total();
    if (gathered + cost > grain) {
      add(job, first, strip, 1);
      first = strip;
      gathered = 0;
    }
    if (cost > grain) {
      first = panels_[strip].strip_end;
      cut_strip(job, strip, first, grain);
    } else {
      gathered += cost;
    }
  }
  add(job, first, panels_.size(), 1);
}

// Cutting by rows reads each cache line once; cutting by tiles needs no meeting.
void Schedule::cut_strip(const Job& job, std::size_t first_panel, std::size_t end_panel, double grain) {
  const auto piece_count = [&](Cost cost) {
    if (job.node->histogram == nullptr) return 1U;
    // Pieces meet one at a time, so past this number they would wait longer than they work.
    const double most =
        min<double>(job.node->row_count(), std::sqrt(cost.summing / (kMeetingSearches * cost.searching)));
    const auto threads = static_cast<u32>(tuning_.threads());
    const auto wanted = static_cast<u32>(max(1.0, min(most, std::ceil(cost.summing / grain))));
    // Each thread gets as many, and a second one only if its meeting is a small part of it.
    if (wanted <= threads) return wanted;
    const auto cheap = static_cast<u32>(min<double>(wanted, cost.summing / (kSearchesPerSparePiece * cost.searching)));
    return max(1U, cheap / threads) * threads;
  };
  const Cost cost = cost_of(job, first_panel, end_panel);
  const u32 pieces = piece_count(cost);
  if (cost.total() / pieces <= 1.5 * grain) {
    add(job, first_panel, end_panel, pieces);
    return;
  }
  for (std::size_t index = first_panel; index < end_panel; ++index) {
    if (job.lanes(index) != 0) add(job, index, index + 1, piece_count(cost_of(job, index, index + 1)));
  }
}

void Schedule::add(const Job& job, std::size_t first_panel, std::size_t end_panel, u32 piece_count) {
  if (first_panel == end_panel) return;
  Meeting* meeting = piece_count > 1 ? &meetings_.emplace_back() : nullptr;
  if (meeting != nullptr) meeting->piece_count = piece_count;
  const double cost = cost_of(job, first_panel, end_panel).total() / piece_count;
  const u64 row_count = job.node->row_count();
  for (u32 piece = 0; piece < piece_count; ++piece) {
    const auto first_row = static_cast<u32>(row_count * piece / piece_count);
    const auto end_row = static_cast<u32>(row_count * (piece + 1) / piece_count);
    // Rows are at home where they were partitioned, and a panel where it was last summed.
    const std::size_t home = piece_count > 1 ? home_of(piece, piece_count, tuning_.threads())
                                             : home_of(first_panel, panels_.size(), tuning_.threads());
    tasks_.push_back(
        {&job, first_panel, end_panel, first_row, end_row - first_row, meeting, cost, static_cast<u32>(home)});
  }
}

}  // namespace trainer::cpu
