// Saves a job's checkpoint, and resumes from it only if the data and the parameters are unchanged.
#pragma once

#include <future>
#include <string>
#include <vector>

#include "engine/boost/checkpoint.h"
#include "engine/job/prepared_job.h"

namespace trainer {

// An entry of an identity that is not compared: the job that saved it had no round left to do.
inline constexpr std::string_view kFinishedMark = "finished";

// The parameters and the data, as entries of an identity. Every member of the team calls this and the next.
std::vector<Parameter> describe_job(const PreparedJob& job, Team& team);
// Every member gets the leader's.
std::optional<Checkpoint> find_checkpoint(const std::string& path, Team& team);
// False for the checkpoint of another job that had finished, whose model was written. A fault if it had not.
bool can_resume(const Checkpoint& checkpoint, std::span<const Parameter> identity, const std::string& path);

// Where a job continues the model that it also writes, and that file ends in the rounds of its checkpoint: the model
// before those rounds. Every member of the team calls this, before the data is read.
std::optional<EarlierModel> model_before_checkpoint(const PreparedJob& job, Team& team);
// After that, once the data is read: whether the checkpoint has the same data and parameters.
bool is_retry(const PreparedJob& job, Team& team);

class Checkpointer {
 public:
  // All three must outlive it. Every member of the problem's team makes one and resumes; only the leader saves.
  Checkpointer(const PreparedJob& job, const BoostingInput& problem, Booster& booster);

  // Restores the booster, which must be fresh. It stays so if there is no checkpoint, or only that of
  // another job that had finished.
  void resume();
  // After each round. Saves every output.checkpoint_every rounds on another thread, so that training never waits for
  // the disk: a save that falls due during the last one starts after it. A failure is thrown by a later call.
  void save_if_due();
  // Returns when the file has every round.
  void save();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  const std::vector<Parameter>& identity();

  void start_from_average(bool wanted);
  void start_saving();
  void finish_saving();

  const PreparedJob& job_;
  const BoostingInput& problem_;
  Booster& booster_;
  std::string path_;
  std::vector<Parameter> identity_;  // made on first use, since it hashes all the data
  std::string earlier_trees_;
  u32 saved_rounds_ = 0;
  bool saved_finished_ = false;
  bool snapshot_finished_ = false;
  bool due_ = false;
  BoostState snapshot_;       // belongs to the saving thread while it runs
  std::future<void> saving_;  // last, so that its thread ends first
};

}  // namespace trainer
