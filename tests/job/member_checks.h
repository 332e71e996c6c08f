// Trains unlike members together on a backend, and compares each with itself alone on the CPU.
#pragma once

#include "engine/job/members.h"

#include <catch2/catch.hpp>

#include "engine/base/context.h"
#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/model/model_file.h"
#include "shaders/common/random.h"
#include "tests/data/from_arrays.h"

namespace trainer {

inline constexpr u32 kMemberRows = 600;

struct MemberTable {
  MemberTable() {
    std::vector<BinnedFeature> binned;
    std::vector<double> labels(kMemberRows);
    for (u32 feature = 0; feature < 3; ++feature) {
      std::vector<double> values(kMemberRows);
      for (u32 row = 0; row < kMemberRows; ++row) labels[row] += values[row] = draw_below(subkey(7, feature), row, 20);
      schema.features.push_back(numeric_feature(fmt::format("x{}", feature), values));
      binned.push_back(bin_values(schema.features.back(), values));
    }
    data = dataset_from_bins(binned);
    data.labels = SharedArray<double>(std::move(labels));
  }

  // Each has its own rows, and differs from the others in a way that changes its steps on a device.
  [[nodiscard]] std::vector<Member> members() const {
    std::vector<Member> all;
    for (u32 number = 0; number < 6; ++number) {
      TrainParams params;
      params.objective = number == 1 ? "regression_l1" : "regression";
      params.num_iterations = 4 + static_cast<int>(number);
      params.num_leaves = 3 + 2 * static_cast<int>(number);
      params.seed = number;
      params.boosting = number == 2 ? Boosting::kDart : Boosting::kGbdt;
      params.drop_rate = 0.5;
      params.learning_rate = number == 5 ? 1.9 : 0.3;
      params.early_stopping_round = number == 5 ? 1 : 0;
      all.push_back({.params = params, .problem = [this, number] { return problem(number); }});
    }
    return all;
  }

  [[nodiscard]] std::shared_ptr<BoostingInput> problem(u32 number) const {
    std::array<std::vector<u32>, 2> rows;
    for (u32 row = 0; row < kMemberRows; ++row) rows.at(row % 6 == number ? 1 : 0).push_back(row);
    auto input = std::make_shared<BoostingInput>();
    input->schema = &schema;
    input->sets = {take_rows(data, rows[0]), take_rows(data, rows[1])};
    input->set_names = {"train", "held out"};
    input->watched_set = 1;
    if (number == 3) input->unused_features = {0, 2};
    return input;
  }

  Schema schema;
  Dataset data;
};

inline Runner runner_on(BackendChoice backend) {
  DeviceOptions options;
  options.backend = backend;
  return {options, false};
}

// With a `pause`, all stop at that round and then go on.
inline void require_as_alone(BackendChoice backend, int threads, u32 pause) {
  JobContext job;
  const JobScope scope(job);
  set_silent(true);
  set_thread_count(threads);
  const MemberTable table;
  const std::vector<Member> members = table.members();
  Runner runner = runner_on(backend);
  std::vector<TrainedMember> together(members.size());
  if (pause == 0) {
    together = train_members(runner, members);
  } else {
    Members paused(runner, members.size(), [&](std::size_t number) {
      Member member = members[number];
      member.on_end = [&, number](Booster& booster) {
        const u32 best = booster.best_round();
        together[number] = {booster.model(best), booster.state(), best, booster.final_scores(best)};
      };
      return member;
    });
    paused.train(pause);
    CHECK(paused.all_keep_their_place());
    paused.train();
  }

  Runner lone_runner = runner_on(BackendChoice::kCpu);
  for (std::size_t number = 0; number < members.size(); ++number) {
    CAPTURE(number);
    lone_runner.load(*members[number].problem());
    const std::unique_ptr<Booster> alone = lone_runner.start(members[number].params);
    while (!alone->finished()) alone->add_round();
    CHECK(encode_model(together[number].model) == encode_model(alone->model(alone->best_round())));
    CHECK(together[number].state.history.at(0).values == alone->state().history.at(0).values);
    CHECK(together[number].scores == alone->final_scores(alone->best_round()));
  }
  CHECK(together[5].state.rounds.size() < 9);
  for (const Round& round : together[3].state.rounds) {
    REQUIRE(!round[0].branches.empty());
    for (const Branch& branch : round[0].branches) CHECK(branch.feature == 1);
  }
}

}  // namespace trainer
