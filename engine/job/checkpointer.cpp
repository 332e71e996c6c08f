#include "engine/job/checkpointer.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <utility>

#include "engine/base/atomic_file.h"
#include "engine/base/bytes.h"
#include "engine/base/checksum.h"
#include "engine/base/context.h"
#include "engine/base/log.h"
#include "engine/base/read_file.h"
#include "engine/boost/checkpoint.h"

namespace trainer {
namespace {

// Marks a value that would mean nothing in a message.
constexpr std::string_view kHashMark = "hash ";

std::string hash_text(u64 hash) { return fmt::format("{}{:016x}", kHashMark, hash); }

// Parameters come first: a changed max_bin changes the data's hashes too, and is the better thing to name.
std::vector<Parameter> describe_run(const PreparedJob& job, const BoostingInput& problem, const ScoringPlan& scoring) {
  const TrainParams& params = job.config.train;
  std::vector<Parameter> entries;
  for (const Setting& setting : model_settings(params)) {
    if (setting.name != "num_iterations") entries.push_back({setting.name, setting.json});
  }
  const auto add_list = [&](const char* name, const auto& items, const auto& name_of) {
    std::string list;
    for (const auto& item : items) list += (list.empty() ? "" : ", ") + name_of(item);
    entries.push_back({name, "[" + list + "]"});
  };
  add_list("metric", scoring.metrics, [](const Metric& metric) { return metric.name; });
  add_list("the list of sets", problem.set_names, [](const std::string& name) { return name; });
  entries.push_back({"early_stopping_round", fmt::format("{}", params.early_stopping_round)});
  entries.push_back({"early_stopping_min_delta", fmt::format("{}", params.early_stopping_min_delta)});
  entries.push_back({"early_stopping_set", problem.set_names[problem.watched_set]});
  entries.push_back({"input_model", hash_text(job.earlier_model ? checksum(read_file(params.input_model)) : 0)});

  for (std::size_t set = 0; set < problem.sets.size(); ++set) {
    const u64 hash = fingerprint(problem.sets[set]);
    entries.push_back(
        {"the data of the set " + problem.set_names[set], hash_text(set == 0 ? problem.team->total(hash) : hash)});
  }
  ByteWriter schema;
  write_schema_core(schema, *problem.schema);
  entries.push_back({"the data of the set train", hash_text(checksum(schema.bytes()))});
  entries.push_back({"the exponent of a score step", fmt::format("{}", scoring.score_exponent)});
  return entries;
}

void check_identity(std::span<const Parameter> saved, std::span<const Parameter> now, const std::string& path) {
  const auto [was, is] = std::ranges::mismatch(saved, now);
  if (was == saved.end() && is == now.end()) return;
  constexpr std::string_view kRemedy = "undo the change, or train without --resume";
  if (was == saved.end() || is == now.end() || was->name != is->name) {
    fail(Fault::kUsage, "cannot resume from {}: it was made with other parameters; {}", path, kRemedy);
  }
  if (is->value.starts_with(kHashMark)) {
    fail(Fault::kData, "cannot resume from {}: {} has changed; {}", path, is->name, kRemedy);
  }
  fail(Fault::kUsage, "cannot resume from {}: {} was {} and is now {}; {}", path, is->name, was->value, is->value,
       kRemedy);
}

}  // namespace

Checkpointer::Checkpointer(const PreparedJob& job, const BoostingInput& problem, Booster& booster)
    : job_(job), problem_(problem), booster_(booster), path_(job.config.output.checkpoint()) {
  // It takes every member, and when one has failed it is too late.
  if (problem.team->size() > 1) identity();
}

const std::vector<Parameter>& Checkpointer::identity() {
  if (identity_.empty()) identity_ = describe_run(job_, problem_, booster_.scoring());
  return identity_;
}

void Checkpointer::resume() {
  Team& team = *problem_.team;
  if (!team.any(team.leads() && (access(path_.c_str(), F_OK) == 0 || errno != ENOENT))) {
    info("there is no {}, so training starts afresh", path_);
    return;
  }
  Checkpoint checkpoint = decode_checkpoint(team.broadcast(team.leads() ? read_file(path_) : ""), path_);
  if (team.leads()) check_identity(checkpoint.identity, identity(), path_);
  // The others wait for that verdict, and have no held-out set.
  team.wait_for_all();
  if (!team.leads()) checkpoint.state.history.clear();
  check_state_fits(checkpoint.state, booster_.state(), booster_.growth(), *problem_.sets.front().layout, path_);
  saved_rounds_ = static_cast<u32>(checkpoint.state.rounds.size());
  booster_.restore(std::move(checkpoint.state));
  info("resuming from {} after round {}", path_, booster_.round_count());
}

void Checkpointer::start_saving() {
  const BoostState& state = booster_.state();
  snapshot_.rounds.insert(snapshot_.rounds.end(), state.rounds.begin() + std::ssize(snapshot_.rounds),
                          state.rounds.end());
  snapshot_.history = state.history;
  saving_ = std::async(std::launch::async, in_this_job([this, &entries = identity()] {
                         write_file(path_, encode_checkpoint(entries, snapshot_));
                       }));
}

void Checkpointer::finish_saving() {
  if (!saving_.valid()) return;
  saving_.get();
  saved_rounds_ = static_cast<u32>(snapshot_.rounds.size());
}

void Checkpointer::save_if_due() {
  const int every = job_.config.output.checkpoint_every;
  due_ = due_ || (every > 0 && booster_.round_count() % every == 0);
  if (saving_.valid() && saving_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
  finish_saving();
  if (std::exchange(due_, false)) start_saving();
}

void Checkpointer::save() {
  finish_saving();
  if (booster_.round_count() <= saved_rounds_) return;
  start_saving();
  finish_saving();
}

}  // namespace trainer
