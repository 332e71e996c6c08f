#include <catch2/catch.hpp>
#include <future>
#include <latch>

#include "engine/base/checksum.h"
#include "engine/base/context.h"
#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/base/read_file.h"
#include "engine/job/commands.h"
#include "tests/base/scratch_folder.h"

namespace trainer {
namespace {

constexpr int kRounds = 8;

struct Outcome {
  std::string error;
  std::string model;  // its hash
  std::string device;
  std::vector<std::string> warnings;
};

struct Request {
  std::string name;
  int threads = 1;
  bool strict = false;
  bool warns = false;  // asks for early stopping, and has no set to watch
};

void write_table(const ScratchFolder& folder) {
  std::string table = "a,b,y\n";
  for (int row = 0; row < 3000; ++row) table += fmt::format("{},{},{}.5\n", row % 97, row % 31, row % 97 / 9 + row % 7);
  folder.write("t.csv", table);
}

Outcome run_job(const ScratchFolder& folder, const Request& request, const std::function<void(int)>& after_round = {}) {
  JobContext job;
  const JobScope scope(job);
  set_silent(true);
  set_strict(request.strict);
  const std::string dir = folder.path() + "/" + request.name;
  TrainOptions options;
  if (after_round) options.on_round = [&](const Progress& progress) { after_round(static_cast<int>(progress.round)); };
  Outcome outcome;
  try {
    const Config config = read_config(
        "", {.set = {"data.train=" + folder.path() + "/t.csv", "data.label=y", "device.backend=cpu",
                     "output.dir=" + dir, "train.objective=regression", fmt::format("train.num_iterations={}", kRounds),
                     fmt::format("device.threads={}", request.threads),
                     fmt::format("train.early_stopping_round={}", request.warns ? 3 : 0)},
             .unset = {}});
    if (const auto report = train_model(config, options)) outcome.device = report->training->device;
    outcome.model = sha256_hex(read_file(dir + "/model.bin"));
  } catch (const std::runtime_error& error) {
    outcome.error = error.what();
  }
  outcome.warnings = warnings();
  return outcome;
}

// The jobs meet after their first round, and `meanwhile` runs on the second's thread.
std::pair<Outcome, Outcome> run_both(const ScratchFolder& folder, const Request& first, const Request& second,
                                     const std::function<void()>& meanwhile) {
  std::latch both_boost(2);
  std::latch go_on(2);
  const auto run = [&](const Request& request) {
    bool has_met = false;
    const auto meet = [&](int /*round*/) {
      if (std::exchange(has_met, true)) return;
      both_boost.arrive_and_wait();
      if (&request == &second) meanwhile();
      go_on.arrive_and_wait();
    };
    Outcome outcome = run_job(folder, request, meet);
    meet(0);  // a job that failed early must not leave the other waiting
    return outcome;
  };
  std::future<Outcome> other = std::async(std::launch::async, run, std::cref(first));
  const Outcome own = run(second);
  return {other.get(), own};
}

}  // namespace

TEST_CASE("two jobs at once keep their own warnings, strictness and threads") {
  const ScratchFolder folder;
  write_table(folder);
  const Outcome alone = run_job(folder, {.name = "alone"});
  REQUIRE(alone.error.empty());

  const auto [strict, lax] =
      run_both(folder, {.name = "strict", .threads = 2, .strict = true}, {.name = "lax", .threads = 3, .warns = true},
               [] { parallel_for(64, [](std::size_t /*task*/) { warn(Fault::kData, "from a task"); }); });
  CHECK(strict.error.empty());
  CHECK(strict.warnings.empty());
  CHECK(strict.device == "2 threads (cpu)");
  CHECK(strict.model == alone.model);
  REQUIRE(lax.warnings.size() == 2);
  CHECK(lax.warnings[0].starts_with("early_stopping_round has no effect"));
  CHECK(lax.warnings[1] == "from a task");
  CHECK(lax.device == "3 threads (cpu)");
  CHECK(lax.model == run_job(folder, {.name = "lax alone", .warns = true}).model);
  CHECK(run_job(folder, {.name = "refused", .strict = true, .warns = true}).error.ends_with("under --strict)"));
}

TEST_CASE("a stop request ends only its own job") {
  const ScratchFolder folder;
  write_table(folder);
  const auto [other, stopped] =
      run_both(folder, {.name = "other"}, {.name = "stopped"}, [] { stop_request().make("the test"); });
  CHECK(other.error.empty());
  CHECK(stopped.error.starts_with("stopped by the test; 1 rounds are saved"));
}

TEST_CASE("pool threads, nested loops and helper threads stay in their job") {
  constexpr int kThreads = 3;
  JobContext job;
  const JobScope scope(job);
  set_thread_count(kThreads);
  std::latch all_threads(kThreads);
  std::atomic<int> in_job = 0;
  std::atomic<int> inner_indices = 0;
  const auto count = [&] { in_job += &JobContext::current() == &job ? 1 : 0; };
  parallel_for(kThreads, [&](std::size_t /*task*/) {
    all_threads.arrive_and_wait();
    parallel_for(10, [&](std::size_t /*task*/) { count(); });
    std::async(std::launch::async, in_this_job(count)).get();
    JobContext inner;
    const JobScope inner_scope(inner);
    inner_indices += thread_index();
  });
  CHECK(in_job == kThreads * 11);
  CHECK(inner_indices == 0);
}

}  // namespace trainer
