// Trains many models together: folds, bags, trials, the parts of a blend. Each has exactly the bytes that it has alone.
//
// On a GPU members share their waves, as many at once as memory allows, and one that ends leaves its place to the next.
// On the CPU each has a thread, or its share of them. Members that are too large for that, and those of a job with
// several devices or ranks, take turns on the whole backend.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/base/error.h"
#include "engine/job/runner.h"

namespace trainer {

// Its functions may be called on any thread, beside those of other members.
struct Member {
  TrainParams params;  // with its seeds and its stopping rule
  // Called when its turn comes, so that only members in training hold rows. Members may return the same one.
  std::function<std::shared_ptr<const BoostingInput>()> problem;
  BoostState earlier_rounds{};  // to resume from

  // Asked before each round; false ends the member.
  std::function<bool(const Booster&)> goes_on{};
  std::function<void(const Booster&)> on_round{};  // after each
  // Takes what it needs of the ended run.
  std::function<void(Booster&)> on_end{};
  // If set, a kUsage fault before its first round ends this member alone, with this call in place of on_end.
  std::function<void(const Error&)> on_refusal{};
};

class Members {
 public:
  // Gives the member of a number, or nothing if there are to be no more. Numbers come in order, one call at a time.
  using Source = std::function<std::optional<Member>(std::size_t)>;

  // There are at most `count`. The first one's size decides how they share the backend. No booster of `runner` may
  // live.
  Members(Runner& runner, std::size_t count, Source source);
  Members(const Members&) = delete;
  Members& operator=(const Members&) = delete;
  ~Members();

  // Trains every member until it ends, or pauses it at `round_count` rounds.
  void train(u32 round_count = kNone);
  // Ends those that are paused.
  void end();

  // Whether the paused members have all kept their place, so that going on costs no more than the new rounds.
  [[nodiscard]] bool all_keep_their_place() const;

 private:
  struct Run;
  enum class Way { kInTurns, kOnThreads, kInStep };

  void choose_way();
  Run* next_run();
  void work();
  void work_in_turns();
  void work_on_threads();
  void take_first_problems();
  void work_in_step();
  bool admit(std::vector<Run*>& training);

  void start(Run& run);
  bool wants_round(Run& run);
  void vacate(Run& run);
  void attempt(Run& run, const std::function<void()>& step);

  Runner& runner_;
  std::size_t count_;
  Source source_;
  std::vector<std::unique_ptr<Run>> runs_;
  std::shared_ptr<const BoostingInput> loaded_;  // by the runner

  Way way_ = Way::kInTurns;
  u64 spare_bytes_ = 0;
  std::size_t most_at_once_ = 1;

  u32 pause_at_ = kNone;
  bool ending_ = false;
  std::mutex mutex_;  // guards runs_, count_ and these two
  std::size_t next_ = 0;
  u64 held_bytes_ = 0;
};

struct TrainedMember {
  Model model;       // up to its best round, without its parameters
  BoostState state;  // every round that it ran, and the history
  u32 best_round = 0;
  std::vector<std::vector<double>> scores;  // the model's raw scores [set][row][class]; none for the training set
  u32 round_count = 0;
};

// Trains all to their ends, and sets their on_end itself. Throws Stopped on a stop request.
std::vector<TrainedMember> train_members(Runner& runner, std::vector<Member> members);

}  // namespace trainer
