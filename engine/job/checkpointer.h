// Saves a job's checkpoint, and resumes from it only if the data and the parameters are unchanged.
#pragma once

#include <string>
#include <vector>

#include "engine/job/job_data.h"

namespace trainer {

class Checkpointer {
 public:
  // All three must outlive it.
  Checkpointer(const JobData& job, const Problem& problem, Booster& booster);

  // Restores the booster, which must be fresh. Without a checkpoint it stays so.
  void resume();
  // Does nothing if the file already has every round.
  void save();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  const std::vector<Parameter>& identity();

  const JobData& job_;
  const Problem& problem_;
  Booster& booster_;
  std::string path_;
  std::vector<Parameter> identity_;  // made on first use, since it hashes all the data
  u32 saved_rounds_ = 0;
};

}  // namespace trainer
