#include "engine/job/ensemble/journal.h"

#include <algorithm>
#include "engine/base/atomic_file.h"
#include "engine/base/log.h"
#include "engine/config/presets.h"
#include "engine/job/checkpointer.h"

namespace trainer {
namespace {

constexpr std::string_view kEntryMark = "entry ";

}  // namespace

Journal::Journal(const PreparedJob& job, std::string path, std::vector<Parameter> more)
    : job_(job), path_(std::move(path)), more_(std::move(more)) {}

const std::vector<Parameter>& Journal::identity() {
  if (!identity_.empty()) return identity_;
  const TrainParams& params = job_.config.train;
  identity_ = more_;
  for (const Setting& setting : ensemble_settings(job_.config)) identity_.push_back({setting.name, setting.json});
  std::ranges::move(describe_job(job_, Team::alone()), std::back_inserter(identity_));
  std::string metrics;
  for (const std::string& metric : params.metric) metrics += (metrics.empty() ? "" : ", ") + metric;
  identity_.push_back({"metric", "[" + metrics + "]"});
  identity_.push_back({"early_stopping_set", '"' + params.early_stopping_set + '"'});
  identity_.push_back({"data.valid_fraction", fmt::format("{}", job_.config.data.valid_fraction)});
  identity_.push_back({"input_model", fmt::format("{:016x}", job_.earlier ? job_.earlier->file_hash : 0)});
  return identity_;
}

void Journal::resume(Team& team) {
  std::optional<Checkpoint> found = find_checkpoint(path_, team);
  if (!found) return info("there is no {}, so training starts afresh", path_);
  Checkpoint& saved = *found;
  for (Parameter& entry : saved.identity) {
    if (entry.name.starts_with(kEntryMark)) entries_[entry.name.substr(kEntryMark.size())] = std::move(entry.value);
  }
  std::erase_if(saved.identity, [](const Parameter& entry) { return entry.name.starts_with(kEntryMark); });
  if (!team.any(team.leads() && can_resume(saved, identity(), path_))) return entries_.clear();
  info("resuming from {}, which has {} entries", path_, entries_.size());
}

const std::string* Journal::find(const std::string& key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : &found->second;
}

void Journal::put(const std::string& key, std::string bytes) { entries_[key] = std::move(bytes); }

void Journal::save(bool finished) {
  if (path_.empty()) return;
  std::vector<Parameter> all = identity();
  if (finished) all.push_back({std::string(kFinishedMark), ""});
  for (const auto& [key, bytes] : entries_) all.push_back({std::string(kEntryMark) + key, bytes});
  write_file(path_, encode_checkpoint(all, {}));
}

}  // namespace trainer
