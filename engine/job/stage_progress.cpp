#include "engine/job/stage_progress.h"

#include <algorithm>

namespace trainer {

Member StageProgress::follow(Member member) {
  if (!listener_.on_round) return member;
  const auto own = std::make_shared<Rounds>();
  member.on_round = [this, own, inner = std::move(member.on_round), most = i64{member.params.num_iterations},
                     patience = i64{member.params.early_stopping_round}](const Booster& booster) {
    if (inner) inner(booster);
    const i64 done = booster.round_count();
    const i64 expected = patience > 0 ? std::min(most, booster.best_round() + patience) : most;
    replace(*own, {done, std::max(done, expected)});
  };
  member.on_end = [this, own, inner = std::move(member.on_end)](Booster& booster) {
    if (inner) inner(booster);
    if (own->done < own->expected) replace(*own, {own->done, own->done});
  };
  return member;
}

void StageProgress::replace(Rounds& member, Rounds now) {
  const std::lock_guard lock(mutex_);
  if (member.done == 0) ++started_count_;
  total_.done += now.done - member.done;
  total_.expected += now.expected - member.expected;
  member = now;
  const i64 mean = total_.expected / started_count_;
  listener_.on_round({.round = total_.done,
                      .round_count = total_.expected + mean * (member_count_ - started_count_),
                      .history = {},
                      .most_seconds_left = listener_.time.seconds_left(listener_.max_seconds),
                      .stage = stage_});
}

}  // namespace trainer
