#include "engine/job/ensemble/stages.h"

#include <algorithm>

#include "engine/base/checksum.h"
#include "engine/boost/checkpoint.h"
#include "engine/job/stage_progress.h"

namespace trainer {
namespace {

// Saving takes at most about this share of the time.
constexpr double kMostSavingShare = 0.1;

// More or fewer rounds continue the same run.
std::string member_key(std::size_t number, const StageMember& member) {
  u64 hash = member.hash;
  for (const Setting& setting : model_settings(member.params)) {
    if (setting.name != "num_iterations") hash = checksum(setting.name + setting.json, hash);
  }
  return fmt::format("{} {:016x}", number, hash);
}

}  // namespace

BoostingInput Stages::own_part(BoostingInput problem) const {
  const Team& team = runner_.team();
  if (team.size() == 1) return problem;
  Dataset& training = problem.sets.front();
  const std::vector<std::size_t> cuts = cut_rows(training, options_.shares);
  if (std::ranges::adjacent_find(cuts) != cuts.end()) {
    fail(Fault::kData, "a fold's {} rows leave one of the {} ranks with none; use fewer ranks, or more even shares",
         training.row_count, team.size());
  }
  const auto [first, end] = std::pair{cuts[team.rank()], cuts[team.rank() + 1]};
  if (!problem.earlier_scores.empty()) {
    std::vector<double>& scores = problem.earlier_scores.front();
    const std::size_t width = scores.size() / training.row_count;
    scores = std::vector(scores.data() + first * width, scores.data() + end * width);
  }
  training = slice_rows(training, first, end);
  return problem;
}

bool Stages::has_time(const Booster& booster) {
  if (!has_time_limit() || booster.round_count() == 0) return true;
  if (!runner_.team().any(options_.time.exceeds(options_.max_seconds))) return true;
  ran_out_ = true;
  return false;
}

void Stages::note_round(Record& record, const Booster& booster) {
  const std::lock_guard lock(mutex_);
  const BoostState& state = booster.state();
  if (options_.journal != nullptr && state.rounds.size() > record.state.rounds.size()) {
    record.state.rounds.push_back(state.rounds.back());
    if (record.state.history.empty()) record.state.history = state.history;
    for (std::size_t curve = 0; curve < state.history.size(); ++curve) {
      record.state.history[curve].values.resize(state.rounds.size(), state.history[curve].values.back());
    }
    const bool due = options_.checkpoint_every > 0 && booster.round_count() % options_.checkpoint_every == 0;
    if (due && since_saved_.seconds() * kMostSavingShare >= save_seconds_) save(false);
  }
}

std::vector<TrainedMember> Stages::train(const std::string& name, const std::vector<StageMember>& members) {
  StageProgress progress(name, members.size(), {options_.on_round, options_.time, options_.max_seconds});
  std::vector<Member> runs;
  for (const StageMember& member : members) {
    const std::string key = member_key(records_.size(), member);
    Record& record = records_[key];
    if (const std::string* saved = options_.journal != nullptr ? options_.journal->find(key) : nullptr) {
      record.state = decode_checkpoint(*saved, options_.journal->path()).state;
      record.saved_rounds = record.state.rounds.size();
      resumed_rounds_ += static_cast<u32>(record.saved_rounds);
    }
    runs.push_back(
        progress.follow({.params = member.params,
                         .problem = [&] { return std::make_shared<BoostingInput>(own_part(member.problem())); },
                         .earlier_rounds = record.state,
                         .goes_on = [this](const Booster& booster) { return has_time(booster); },
                         .on_round = [this, &record](const Booster& booster) { note_round(record, booster); }}));
  }
  std::vector<TrainedMember> trained = train_members(runner_, std::move(runs));
  for (TrainedMember& member : trained) member.state.rounds = {};
  if (options_.checkpoint_every > 0) save(false);
  return trained;
}

bool Stages::save(bool finished) {
  if (options_.journal == nullptr) return false;
  const Stopwatch time;
  bool has_rounds = false;
  for (auto& [key, record] : records_) {
    has_rounds = has_rounds || !record.state.rounds.empty();
    if (record.state.rounds.size() == record.saved_rounds) continue;
    options_.journal->put(key, encode_checkpoint({}, record.state));
    record.saved_rounds = record.state.rounds.size();
  }
  if (has_rounds && runner_.team().leads()) options_.journal->save(finished);
  save_seconds_ = time.seconds();
  since_saved_ = {};
  return has_rounds;
}

}  // namespace trainer
