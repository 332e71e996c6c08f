// The checkpoint of a job that trains many models. The job is the same every time, so resuming it is running it again,
// with each model taking over the rounds that its entry has. The file is a checkpoint without rounds of its own.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/job/prepared_job.h"

namespace trainer {

class Journal {
 public:
  // With no path, nothing is saved. `more` tells this job from others with the same data and [train]. `job` must
  // outlive the journal.
  Journal(const PreparedJob& job, std::string path, std::vector<Parameter> more = {});

  // Every member of the team calls it. A fault if the file is that of another job, which had not finished.
  void resume(Team& team);
  // Null if there is none.
  [[nodiscard]] const std::string* find(const std::string& key) const;
  void put(const std::string& key, std::string bytes);
  void save(bool finished);

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  const std::vector<Parameter>& identity();

  const PreparedJob& job_;
  std::string path_;
  std::vector<Parameter> more_;
  std::vector<Parameter> identity_;  // made on first use, since it hashes all the data
  std::map<std::string, std::string> entries_;
};

}  // namespace trainer
