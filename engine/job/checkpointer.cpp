#include "engine/job/checkpointer.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <optional>
#include <utility>

#include "engine/base/atomic_file.h"
#include "engine/base/bytes.h"
#include "engine/base/checksum.h"
#include "engine/base/context.h"
#include "engine/base/log.h"
#include "engine/boost/checkpoint.h"
#include "engine/config/keys.h"
#include "engine/job/model_scorer.h"

namespace trainer {
namespace {

// Marks a value that would mean nothing in a message.
constexpr std::string_view kHashMark = "hash ";

// Not compared: the number of the earlier model's trees, and their hash.
constexpr std::string_view kEarlierTrees = "earlier trees";
constexpr std::string_view kEarlierFile = "input_model";

// Checkpoints with an init_score column that lack this entry started from the column alone.
constexpr std::string_view kStartMark = "the start beside init_score";

bool has_entry(std::span<const Parameter> identity, std::string_view name) {
  return std::ranges::find(identity, name, &Parameter::name) != identity.end();
}

std::string hash_text(u64 hash) { return fmt::format("{}{:016x}", kHashMark, hash); }

std::vector<Parameter> describe_run(const PreparedJob& job, const BoostingInput& problem, const ScoringPlan& scoring) {
  std::vector<Parameter> entries = describe_job(job, *problem.team);
  std::vector<std::string> metrics;
  for (const Metric& metric : scoring.metrics) metrics.push_back(metric.name);
  entries.insert(entries.begin(), {"the list of sets", fmt::format("[{}]", fmt::join(problem.set_names, ", "))});
  entries.push_back({"metric", fmt::format("[{}]", fmt::join(metrics, ", "))});
  entries.push_back({"early_stopping_set", problem.set_names[problem.watched_set]});
  entries.push_back({std::string(kEarlierFile), hash_text(job.earlier ? job.earlier->file_hash : 0)});
  entries.push_back({"the exponent of a score step", fmt::format("{}", scoring.score_exponent)});
  if (!problem.sets.front().init_scores.empty() && scoring.base_scores.front() != 0) {
    entries.push_back({std::string(kStartMark), "the best constant"});
  }
  return entries;
}

std::string describe_trees(const Model& model, std::size_t count) {
  return fmt::format("{} {:016x}", count, hash_trees(model, count));
}

std::string_view entry_of(const Checkpoint& checkpoint, std::string_view name) {
  const auto found = std::ranges::find(checkpoint.identity, name, &Parameter::name);
  return found == checkpoint.identity.end() ? std::string_view() : found->value;
}

// DART changes the values of earlier leaves, but never the gains or the rows.
bool are_first_trees_of(std::span<const Tree> trees, const BoostState& state) {
  for (const Round& round : state.rounds) {
    for (std::size_t output = 0; output < round.size(); ++output) {
      if (trees.empty()) return true;
      if (!std::ranges::equal(trees.front().nodes, shape_of(round, output).gains, {}, &Node::gain) ||
          !std::ranges::equal(trees.front().leaves, round[output].leaves, {}, &Leaf::row_count,
                              &FittedLeaf::row_count)) {
        return false;
      }
      trees = trees.subspan(1);
    }
  }
  return trees.empty();
}

struct Change {
  Fault fault;
  std::string what;
};

// A parameter that the checkpoint's program did not have yet was at its default.
std::optional<Change> find_change(std::span<const Parameter> saved, std::span<const Parameter> now) {
  const std::vector<Setting> defaults = model_settings({});
  for (const Parameter& is : now) {
    if (std::ranges::find(saved, is) != saved.end()) continue;
    if (is.value.starts_with(kHashMark)) return Change{Fault::kData, is.name + " has changed"};
    const auto was = std::ranges::find(saved, is.name, &Parameter::name);
    const auto usual = std::ranges::find(defaults, is.name, &Setting::name);
    if (was == saved.end() && usual != defaults.end() && usual->json == is.value) continue;
    return Change{Fault::kUsage,
                  fmt::format("{} was {} and is now {}", is.name, was == saved.end() ? "unset" : was->value, is.value)};
  }
  for (const Parameter& was : saved) {
    const Key* key = find_section("train")->find(was.name);
    if (key == nullptr || !key->shapes_model || std::ranges::find(now, was.name, &Parameter::name) != now.end())
      continue;
    return Change{Fault::kUsage, fmt::format("{} was {} and is now unset", was.name, was.value)};
  }
  return std::nullopt;
}

bool is_finished(const Checkpoint& checkpoint) { return has_entry(checkpoint.identity, kFinishedMark); }

}  // namespace

// Parameters come first: a changed max_bin changes the data's hashes too, and is the better thing to name.
std::vector<Parameter> describe_job(const PreparedJob& job, Team& team) {
  const TrainParams& params = job.config.train;
  std::vector<Parameter> entries;
  for (const Setting& setting : model_settings(params)) {
    if (setting.name != "num_iterations") entries.push_back({setting.name, setting.json});
  }
  entries.push_back({"early_stopping_round", fmt::format("{}", params.early_stopping_round)});
  entries.push_back({"early_stopping_min_delta", fmt::format("{}", params.early_stopping_min_delta)});
  entries.push_back({"the data of the set train", hash_text(team.total(fingerprint(job.loaded.train.data)))});
  for (const NamedSet& set : job.loaded.others) {
    entries.push_back({"the data of the set " + set.name, hash_text(fingerprint(set.data))});
  }
  ByteWriter schema;
  write_schema_core(schema, job.loaded.schema);
  entries.push_back({"the data of the set train", hash_text(checksum(schema.bytes()))});
  return entries;
}

std::optional<Checkpoint> find_checkpoint(const std::string& path, Team& team) {
  if (!team.any(team.leads() && (access(path.c_str(), F_OK) == 0 || errno != ENOENT))) return std::nullopt;
  return decode_checkpoint(team.broadcast(team.leads() ? read_checkpoint_bytes(path) : ""), path);
}

bool can_resume(const Checkpoint& checkpoint, std::span<const Parameter> identity, const std::string& path) {
  const std::optional<Change> change = find_change(checkpoint.identity, identity);
  if (!change) return true;
  if (!is_finished(checkpoint)) {
    fail(change->fault, "cannot resume from {}: {}; undo the change, or delete that file to start afresh", path,
         change->what);
  }
  info("the run in {} had finished, and {}, so training starts afresh", path, change->what);
  return false;
}

std::optional<EarlierModel> model_before_checkpoint(const PreparedJob& job, Team& team) {
  const Config& config = job.config;
  if (!job.earlier || !team.any(team.leads() && same_file(config.train.input_model, config.output.model))) return {};
  const std::optional<Checkpoint> checkpoint = find_checkpoint(config.output.checkpoint(), team);
  if (!checkpoint) return {};
  EarlierModel before = *job.earlier;
  std::vector<Tree>& trees = before.model.trees;
  const std::string_view described = entry_of(*checkpoint, kEarlierTrees);
  std::size_t count = trees.size();
  std::from_chars(described.data(), described.data() + described.size(), count);
  if (count >= trees.size() || describe_trees(before.model, count) != described ||
      !are_first_trees_of(std::span(trees).subspan(count), checkpoint->state)) {
    return {};
  }
  trees.resize(count);
  const std::string_view file = entry_of(*checkpoint, kEarlierFile);
  if (!file.starts_with(kHashMark)) return {};
  std::from_chars(file.data() + kHashMark.size(), file.data() + file.size(), before.file_hash, 16);
  return before;
}

bool is_retry(const PreparedJob& job, Team& team) {
  const std::vector<Parameter> now = describe_job(job, team);
  const std::optional<Checkpoint> checkpoint = find_checkpoint(job.config.output.checkpoint(), team);
  return team.any(team.leads() && checkpoint && !find_change(checkpoint->identity, now));
}

Checkpointer::Checkpointer(const PreparedJob& job, const BoostingInput& problem, Booster& booster)
    : job_(job), problem_(problem), booster_(booster), path_(job.config.output.checkpoint()) {
  if (job.earlier) earlier_trees_ = describe_trees(job.earlier->model, job.earlier->model.trees.size());
  // It takes every member, and when one has failed it is too late.
  if (problem.team->size() > 1) identity();
}

const std::vector<Parameter>& Checkpointer::identity() {
  if (identity_.empty()) identity_ = describe_run(job_, problem_, booster_.scoring());
  return identity_;
}

void Checkpointer::start_from_average(bool wanted) {
  booster_.start_from_average(wanted);
  identity_ = describe_run(job_, problem_, booster_.scoring());
}

void Checkpointer::resume() {
  Team& team = *problem_.team;
  std::optional<Checkpoint> found = find_checkpoint(path_, team);
  if (!found) return info("there is no {}, so training starts afresh", path_);
  Checkpoint& checkpoint = *found;
  // The others wait for the leader's verdict, and have no held-out set.
  const bool starts_at_0 = has_entry(identity(), kStartMark) && !has_entry(checkpoint.identity, kStartMark);
  if (starts_at_0) start_from_average(false);
  if (!team.any(team.leads() && can_resume(checkpoint, identity(), path_))) {
    if (starts_at_0) start_from_average(true);
    return;
  }
  if (!team.leads()) checkpoint.state.history.clear();
  check_state_fits(checkpoint.state, booster_.state(), booster_.growth(), *problem_.sets.front().layout, path_,
                   booster_.scoring().output_count);
  saved_rounds_ = static_cast<u32>(checkpoint.state.rounds.size());
  saved_finished_ = is_finished(checkpoint);
  // It may have more rounds than this run wants, and keeps them.
  if (team.leads()) snapshot_ = checkpoint.state;
  booster_.restore(std::move(checkpoint.state));
  info("resuming from {} after round {}", path_, booster_.round_count());
}

void Checkpointer::start_saving() {
  job_.loaded.require_unchanged();
  const BoostState& state = booster_.state();
  if (state.rounds.size() > snapshot_.rounds.size()) {
    snapshot_.rounds.insert(snapshot_.rounds.end(), state.rounds.begin() + std::ssize(snapshot_.rounds),
                            state.rounds.end());
    snapshot_.history = state.history;
  }
  std::vector<Parameter> entries = identity();
  if (job_.earlier) entries.push_back({std::string(kEarlierTrees), earlier_trees_});
  snapshot_finished_ = booster_.finished();
  if (snapshot_finished_) entries.push_back({std::string(kFinishedMark), ""});
  saving_ = std::async(std::launch::async, in_this_job([this, entries = std::move(entries)] {
                         write_file(path_, encode_checkpoint(entries, snapshot_));
                       }));
}

void Checkpointer::finish_saving() {
  if (!saving_.valid()) return;
  saving_.get();
  saved_rounds_ = static_cast<u32>(snapshot_.rounds.size());
  saved_finished_ = snapshot_finished_;
}

void Checkpointer::save_if_due() {
  job_.loaded.require_unchanged();
  const int every = job_.config.output.checkpoint_every;
  due_ = due_ || (every > 0 && booster_.round_count() % every == 0);
  if (saving_.valid() && saving_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
  finish_saving();
  if (std::exchange(due_, false)) start_saving();
}

void Checkpointer::save() {
  if (path_.empty()) return;
  finish_saving();
  if (booster_.round_count() <= saved_rounds_ && (saved_finished_ || !booster_.finished())) return;
  start_saving();
  finish_saving();
}

}  // namespace trainer
