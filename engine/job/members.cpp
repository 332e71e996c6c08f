#include "engine/job/members.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <numeric>
#include <utility>

#include "engine/base/context.h"
#include "engine/base/parallel.h"
#include "engine/base/stop.h"
#include "engine/boost/checkpoint.h"

namespace trainer {
namespace {

// A member larger than this keeps a whole CPU or GPU busy by itself.
constexpr u64 kMostBytesOnAThread = u64{256} << 20;
constexpr u64 kMostBytesInStep = u64{1} << 30;
// More would not fill a GPU further, and a time budget would cut more of them short.
constexpr std::size_t kMostInStep = 32;

// Roughly, on any backend: three arrangements of the bins, each row's state for each output and tree, its codes for
// linear leaves, and a histogram a leaf.
u64 bytes_of_member(const BoostingInput& problem, const TrainParams& params) {
  const Schema& schema = *problem.schema;
  const u64 outputs =
      schema.classes.size() > 2 ? schema.classes.size() : max(params.quantiles.size(), schema.more_labels.size() + 1);
  const u64 trees = params.multi_strategy == MultiStrategy::kSharedTree ? 1 : outputs;
  const u64 code_bytes = params.linear_tree ? sizeof(i32) * (schema.features.size() + 16) : 0;
  u64 bytes = u64{1} << 20;
  for (const Dataset& set : problem.sets) {
    bytes += 3 * (set.bins.size_bytes() + set.sparse_cells.size_bytes()) +
             set.row_count * (32 + 24 * outputs + 16 * trees + code_bytes);
  }
  const Dataset& training = problem.sets.front();
  const u64 leaves = min<u64>(params.num_leaves, training.row_count / max(1, params.min_data_in_leaf) + 1);
  return bytes + trees * leaves * training.layout->cell_count * sizeof(Cell);
}

}  // namespace

struct Members::Run {
  Member member;
  std::shared_ptr<const BoostingInput> problem{};
  std::unique_ptr<Backend> backend{};  // none while it takes its turn on the runner's
  std::unique_ptr<Booster> booster{};
  u64 bytes = 0;
  bool ended = false;

  void finish_round() const {
    booster->finish_round();
    if (member.on_round) member.on_round(*booster);
  }

  void add_round() const {
    booster->start_round();
    finish_round();
  }
};

Members::Members(Runner& runner, std::size_t count, Source source)
    : runner_(runner), count_(count), source_(std::move(source)) {
  choose_way();
}

Members::~Members() = default;

void Members::choose_way() {
  const Sharing sharing = runner_.open().sharing();
  Run* first = next_run();
  if (first == nullptr) return;
  first->problem = first->member.problem();
  const u64 bytes = bytes_of_member(*first->problem, first->member.params);
  const u64 fitting = sharing.spare_bytes / bytes;
  if (count_ < 2 || fitting < 2 || bytes > (sharing.in_step ? kMostBytesInStep : kMostBytesOnAThread)) return;
  way_ = sharing.in_step ? Way::kInStep : Way::kOnThreads;
  spare_bytes_ = sharing.spare_bytes;
  most_at_once_ = std::min<std::size_t>({count_, fitting, sharing.in_step ? kMostInStep : std::size_t(thread_count())});
}

void Members::train(u32 round_count) {
  pause_at_ = round_count;
  work();
}

void Members::end() {
  ending_ = true;
  work();
}

bool Members::all_keep_their_place() const {
  return std::ranges::all_of(runs_, [](const auto& run) { return run->ended || run->booster != nullptr; });
}

Members::Run* Members::next_run() {
  const std::lock_guard lock(mutex_);
  while (next_ < runs_.size() && runs_[next_]->ended) ++next_;
  if (next_ == runs_.size() && next_ < count_) {
    if (std::optional<Member> member = source_(next_)) {
      runs_.push_back(std::make_unique<Run>(Run{.member = std::move(*member)}));
    } else {
      count_ = next_;
    }
  }
  return next_ < runs_.size() ? runs_[next_++].get() : nullptr;
}

void Members::work() {
  next_ = 0;
  if (way_ == Way::kOnThreads) return work_on_threads();
  if (way_ == Way::kInStep) work_in_step();
  work_in_turns();
}

void Members::work_in_turns() {
  while (Run* run = next_run()) {
    attempt(*run, [&] {
      for (start(*run); wants_round(*run);) run->add_round();
    });
  }
}

void Members::work_on_threads() {
  JobContext& job = JobContext::current();
  const int own_threads = thread_count() / static_cast<int>(most_at_once_);
  std::atomic<bool> failed = false;
  parallel_for(most_at_once_, [&](std::size_t) {
    JobContext part(job, own_threads);
    const JobScope scope(part);
    try {
      for (Run* run = next_run(); run != nullptr && !failed; run = next_run()) {
        attempt(*run, [&] {
          for (start(*run); !failed && wants_round(*run);) run->add_round();
        });
      }
    } catch (...) {
      failed = true;
      throw;
    }
  });
}

// Those that start at once take their rows side by side; a device is given them one by one.
void Members::take_first_problems() {
  std::vector<Run*> first;
  for (Run* run = nullptr; first.size() < most_at_once_ && (run = next_run()) != nullptr;) first.push_back(run);
  next_ = 0;
  std::erase_if(first, [](const Run* run) { return run->problem != nullptr; });
  parallel_for(first.size(), [&](std::size_t index) {
    Run& run = *first[index];
    attempt(run, [&] { run.problem = run.member.problem(); });
  });
}

void Members::work_in_step() {
  if (runs_.size() == 1) take_first_problems();
  std::vector<Run*> training;
  while (admit(training)) {
    parallel_for(training.size(), [&](std::size_t index) { training[index]->booster->start_round(); });
    for (Run* run : training) run->finish_round();
    std::erase_if(training, [&](Run* run) { return !wants_round(*run); });
  }
}

// Fills the free places. False if no member is left that can train in step.
bool Members::admit(std::vector<Run*>& training) {
  while (training.size() < most_at_once_) {
    Run* run = next_run();
    if (run == nullptr) break;
    if (!run->booster && !training.empty() && held_bytes_ > spare_bytes_) {
      --next_;
      break;
    }
    try {
      attempt(*run, [&] { start(*run); });
    } catch (const Error& error) {
      if (error.fault() != Fault::kDevice) throw;
      // It waits for the others' memory. If there are no others, all go on as a single model would.
      vacate(*run);
      --next_;
      most_at_once_ = training.size();
      if (!training.empty()) break;
      way_ = Way::kInTurns;
      for (const auto& paused : runs_) vacate(*paused);
      break;
    }
    if (!run->ended)
      attempt(*run, [&] {
        if (wants_round(*run)) training.push_back(run);
      });
  }
  return !training.empty();
}

void Members::start(Run& run) {
  if (run.booster) return;
  if (!run.problem) run.problem = run.member.problem();
  if (way_ == Way::kInTurns) {
    if (loaded_ != run.problem) runner_.load(*run.problem);
    loaded_ = run.problem;
    run.booster = runner_.start(run.member.params);
  } else {
    run.backend = runner_.open().make_sibling();
    run.backend->load(run.problem->sets);
    run.booster = std::make_unique<Booster>(*run.backend, run.member.params, *run.problem);
    run.bytes = bytes_of_member(*run.problem, run.member.params);
    const std::lock_guard lock(mutex_);
    held_bytes_ += run.bytes;
  }
  BoostState& earlier = run.member.earlier_rounds;
  if (earlier.rounds.empty()) return;
  check_state_fits(earlier, run.booster->state(), run.booster->growth(), *run.problem->sets.front().layout,
                   "the checkpoint", run.booster->scoring().output_count);
  run.booster->restore(std::exchange(earlier, {}));
}

// If not, this ends or pauses it.
bool Members::wants_round(Run& run) {
  Booster& booster = *run.booster;
  if (ending_ || (booster.finished() && booster.round_count() < pause_at_)) {
    run.ended = true;
  } else if (booster.round_count() < pause_at_) {
    run.ended = run.member.goes_on && !run.member.goes_on(booster);
    if (!run.ended) return true;
  }
  if (run.ended && run.member.on_end) run.member.on_end(booster);
  std::unique_lock lock(mutex_);
  const bool keeps_place = !run.ended && way_ != Way::kInTurns && held_bytes_ <= spare_bytes_;
  lock.unlock();
  if (!keeps_place) vacate(run);
  return false;
}

void Members::vacate(Run& run) {
  if (run.ended) {
    run.member = {};
  } else if (run.booster) {
    run.member.earlier_rounds = run.booster->state();
  }
  run.booster.reset();
  run.backend.reset();
  run.problem.reset();
  const std::lock_guard lock(mutex_);
  held_bytes_ -= std::exchange(run.bytes, 0);
}

void Members::attempt(Run& run, const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    if (error.fault() != Fault::kUsage || !run.member.on_refusal || run.ended) throw;
    run.member.on_refusal(error);
    run.ended = true;
    vacate(run);
  }
}

std::vector<TrainedMember> train_members(Runner& runner, std::vector<Member> members) {
  std::vector<TrainedMember> trained(members.size());
  // Where the rounds are known the longest go first, so that threads end together.
  std::vector<std::size_t> order(members.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t number) {
    const TrainParams& params = members[number].params;
    return i64{params.num_iterations} * (params.early_stopping_round > 0 ? 1 : std::bit_width<u32>(params.num_leaves));
  });
  Members(runner, members.size(), [&](std::size_t turn) {
    const std::size_t number = order[turn];
    Member member = std::move(members[number]);
    member.goes_on = [own = std::move(member.goes_on)](const Booster& booster) {
      throw_if_stopped();
      return !own || own(booster);
    };
    member.on_end = [&result = trained[number]](Booster& booster) {
      const u32 best = booster.best_round();
      booster.check_scores(best);
      result = {booster.model(best), booster.state(), best, booster.final_scores(best), booster.round_count()};
    };
    return member;
  }).train();
  return trained;
}

}  // namespace trainer
