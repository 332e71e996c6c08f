#include "engine/backend/cpu/grow/job_runner.h"

#include "engine/backend/cpu/grow/tasks.h"

namespace trainer::cpu {
namespace {

void keep_better(Node* node, Finding& found) {
  if (node != nullptr && is_better(found.split, node->best.split)) node->best = std::move(found);
}

}  // namespace

JobRunner::JobRunner(const Dataset& set, const Columns& columns, const Panels& panels, StageClock& clock,
                     const CpuTuning& tuning)
    : codes_per_row_(panels.codes_per_row),
      clock_(clock),
      tuning_(tuning),
      schedule_(panels, tuning),
      histogrammers_([&set, &columns, &panels, kernels = tuning.kernels] {
        return Histogrammer(*kernels, set, columns, panels);
      }) {}

void JobRunner::run(std::span<const Job> jobs) {
  const std::span<Task> tasks = schedule_.plan(jobs);
  clock_.lap("choose nodes");
  run_tasks(tasks.size(), schedule_.total_cost(), tuning_,
            [&](std::size_t task) { histogrammers_.own().run(tasks[task]); });
  for (Task& task : tasks) {
    keep_better(task.job->node, task.found);
    keep_better(task.job->sibling, task.sibling_found);
  }
  double summed_rows = 0;
  for (const Job& job : jobs) summed_rows += job.node->row_count();
  clock_.lap("histogram and search", summed_rows * (codes_per_row_ + 2 * sizeof(u32)));
}

}  // namespace trainer::cpu
