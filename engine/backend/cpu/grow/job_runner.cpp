#include "engine/backend/cpu/grow/job_runner.h"

#include "engine/backend/cpu/grow/tasks.h"

namespace trainer::cpu {
namespace {

void keep_findings(Task& task) {
  for (auto [node, found] : {std::pair{task.job->node, &task.found}, {task.job->sibling, &task.sibling_found}}) {
    if (node == nullptr || !is_better(found->split, node->best.split)) continue;
    node->best = std::move(*found);
    node->home = task.home;
  }
}

}  // namespace

JobRunner::JobRunner(const Dataset& set, const Columns& columns, const Panels& panels, StageClock& clock,
                     const CpuTuning& tuning)
    : panels_(panels),
      clock_(clock),
      tuning_(tuning),
      schedule_(panels, tuning),
      histogrammers_([this, &set, &columns, &panels] { return Histogrammer(tuning_, set, columns, panels); }) {}

void JobRunner::run_task(Task& task) {
  task.home = thread_index();
  histogrammers_.own().run(task);
}

void JobRunner::run_here(const Job& job) {
  Task task{.job = &job, .end_panel = panels_.list.size(), .row_count = job.node->row_count()};
  run_task(task);
  keep_findings(task);
}

void JobRunner::run(std::span<const Job> jobs) {
  const std::span<Task> tasks = schedule_.plan(jobs);
  clock_.lap("choose nodes");
  run_at_home(
      tasks.size(), useful_threads(tasks.size(), schedule_.total_cost(), tuning_),
      [&](std::size_t task) { return schedule_.home(task); }, [&](std::size_t task) { run_task(tasks[task]); });
  for (Task& task : tasks) keep_findings(task);
  double summed_rows = 0;
  for (const Job& job : jobs) summed_rows += job.node->row_count();
  clock_.lap("histogram and search", summed_rows * (panels_.codes_per_row + 2 * sizeof(u32)));
}

}  // namespace trainer::cpu
