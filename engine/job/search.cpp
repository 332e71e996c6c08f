#include "engine/job/search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <mutex>
#include <utility>

#include "engine/base/checksum.h"
#include "engine/base/log.h"
#include "engine/base/stop.h"
#include "engine/base/stopwatch.h"
#include "engine/config/checks.h"
#include "engine/job/members.h"
#include "engine/job/prepared_job.h"
#include "engine/job/pruner.h"

namespace trainer {
namespace {

// These are used up before the first trial, or decide how trials are compared.
constexpr auto kFixedKeys = std::to_array<std::string_view>(
    {"max_bin", "min_data_in_bin", "bin_construct_sample_cnt", "enable_bundle", "data_random_seed", "seed", "objective",
     "num_class", "input_model", "metric", "eval_at", "early_stopping_set", "max_seconds"});

// low * (high / low)^share by square roots, which IEEE 754 rounds the same everywhere; pow it does not.
double geometric_point(double low, double high, u32 share) {
  for (u32 bit = u32{1} << 31; bit != 0; bit >>= 1) {
    const double middle = std::sqrt(low) * std::sqrt(high);
    ((share & bit) != 0 ? low : high) = middle;
  }
  return low;
}

std::string draw_value(const SearchRange& range, u64 key) {
  if (!range.choices.empty()) return range.choices[draw_below(key, 0, static_cast<u32>(range.choices.size()))];
  const u32 share = draw(key, 0);
  const double top = range.whole ? range.max + 1 : range.max;
  const double value =
      range.log ? geometric_point(range.min, top, share) : range.min + (top - range.min) * (share * 0x1p-32);
  if (range.whole) return fmt::format("{:.0f}", std::clamp(std::floor(value), range.min, range.max));
  // Four digits read well in a config; a narrow range needs them all.
  const std::string brief = fmt::format("{:.4g}", value);
  const bool narrow = range.max - range.min < std::abs(value) / 10;
  if (narrow || std::stod(brief) < range.min || std::stod(brief) > range.max) {
    return fmt::format("{}", std::clamp(value, range.min, range.max));
  }
  return brief;
}

void check_ranges(const Config& config) {
  if (config.search.ranges.empty()) {
    fail(Fault::kUsage, "{}: tune needs a [search] section with ranges, such as num_leaves = {{min = 8, max = 256}}",
         config.path);
  }
  for (const SearchRange& range : config.search.ranges) {
    if (std::ranges::find(kFixedKeys, range.key) == kFixedKeys.end()) continue;
    fail(Fault::kUsage,
         "search.{} cannot vary, since all trials share one binned table and one metric; set it in [train]", range.key);
  }
  if (config.data.valid.empty() && config.data.valid_fraction == 0) {
    fail(Fault::kUsage, "tune needs a validation set to compare trials on; set data.valid or data.valid_fraction");
  }
  if (config.train.max_seconds > 0) {
    warn(Fault::kUsage, "train.max_seconds has no effect on tune; its time budget is search.max_seconds");
  }
}

class Searcher {
 public:
  Searcher(const PreparedJob& job, Runner& runner, const Stopwatch& time)
      : job_(job),
        runner_(runner),
        time_(time),
        problem_(std::make_shared<BoostingInput>(runner.problem())),
        pruner_(job.config.search.prune ? job.config.train.num_iterations : 0) {
    // With the config's own parameters, so that a fault which every trial would share ends the search.
    const std::unique_ptr<Booster> booster = runner.start(job.config.train);
    const Curve* watched = booster->watched_curve();
    if (watched == nullptr) fail(Fault::kUsage, "tune needs a metric, and train.metric names none");
    search_.metric = watched->metric;
    search_.set = watched->set;
    metric_parameter_ = booster->scoring().metrics.front().parameter;
    sign_ = booster->scoring().metrics.front().higher_is_better() ? -1 : 1;
  }

  Search run() {
    const StopRequest::Heeding heeding(stop_request());
    Members(runner_, job_.config.search.trials, [&](std::size_t) { return next_member(); }).train();
    search_.device = runner_.backend().name();
    return std::move(search_);
  }

 private:
  // A trial in training, or waiting for its verdict.
  struct Attempt {
    Trial trial;
    std::vector<Trial> at_rungs{};
    Stopwatch time{};
    std::string refusal{};
  };

  // The time budget waits for a first result.
  [[nodiscard]] bool must_stop() const {
    return stop_request().is_made() || (has_result_ && time_.exceeds(job_.config.search.max_seconds));
  }

  std::optional<Member> next_member() {
    const std::lock_guard lock(mutex_);
    while (std::ssize(attempts_) < job_.config.search.trials && !must_stop()) {
      const std::size_t number = attempts_.size();
      Trial& trial = attempts_.emplace_back().trial;
      trial.values = draw_values(job_.config.search, static_cast<u32>(number));
      trial.score = std::numeric_limits<double>::quiet_NaN();
      pruner_.add_trial();
      try {
        return member(number, trial_config(job_.config, trial).train);
      } catch (const Error& error) {
        if (error.fault() != Fault::kUsage) throw;
        end(number, error.what());
      }
    }
    return std::nullopt;
  }

  Member member(std::size_t number, TrainParams params) {
    const auto locked_end = [this, number](const char* refusal) {
      const std::lock_guard lock(mutex_);
      end(number, refusal);
    };
    return {.params = std::move(params),
            .problem = [this] { return problem_; },
            .goes_on = [this, number](const Booster& booster) { return goes_on(number, booster); },
            .on_round = [this, number](const Booster& booster) { note_round(number, booster); },
            .on_end = [locked_end](Booster&) { locked_end(""); },
            .on_refusal = [locked_end](const Error& error) { locked_end(error.what()); }};
  }

  bool goes_on(std::size_t number, const Booster& booster) {
    if (booster.scoring().metrics.front().parameter != metric_parameter_) {
      fail(Fault::kUsage, "its parameters change what {} measures; compare trials by another metric", search_.metric);
    }
    const std::lock_guard lock(mutex_);
    Attempt& attempt = attempts_[number];
    if (must_stop()) {
      attempt.trial.end = TrialEnd::kStopped;
      return false;
    }
    if (pruner_.report(number, attempt.trial.iterations, sign_ * attempt.trial.score)) {
      attempt.at_rungs.push_back(attempt.trial);
    }
    return !pruner_.pruned_at(number);
  }

  void note_round(std::size_t number, const Booster& booster) {
    const std::lock_guard lock(mutex_);
    Trial& trial = attempts_[number].trial;
    trial.iterations = static_cast<int>(booster.round_count());
    trial.best_iteration = static_cast<int>(booster.best_round());
    trial.score = booster.scoring().metrics.front().compared(booster.watched_curve()->values[trial.best_iteration - 1]);
    trial.seconds = attempts_[number].time.seconds();
  }

  void end(std::size_t number, const char* refusal) {
    attempts_[number].refusal = refusal;
    pruner_.end(number);
    while (search_.trials.size() < attempts_.size() && pruner_.is_settled(search_.trials.size())) record_next();
  }

  void record_next() {
    const std::size_t number = search_.trials.size();
    const Attempt attempt = std::move(attempts_[number]);
    Trial& trial = search_.trials.emplace_back(attempt.trial);
    if (const auto rung = pruner_.pruned_at(number)) {
      trial = attempt.at_rungs[*rung];
      trial.end = TrialEnd::kPruned;
    }
    if (!attempt.refusal.empty()) {
      trial.end = TrialEnd::kRefused;
      warn(Fault::kUsage, "trial {} is refused: {}", number + 1, attempt.refusal);
    }
    has_result_ = has_result_ || trial.end == TrialEnd::kComplete;
    const bool best = trial.end == TrialEnd::kComplete && !std::isnan(trial.score) &&
                      (!search_.best || sign_ * trial.score < sign_ * search_.trials[*search_.best].score);
    if (best) search_.best = number;
    info("trial {} of {}: {} {:.6g}, {} after {} rounds{}", number + 1, job_.config.search.trials, search_.metric,
         trial.score, trial_end_name(trial.end), trial.iterations, best ? "; the best so far" : "");
  }

  const PreparedJob& job_;
  Runner& runner_;
  const Stopwatch& time_;
  std::shared_ptr<const BoostingInput> problem_;
  std::mutex mutex_;  // guards all below
  Pruner pruner_;
  std::vector<Attempt> attempts_;
  bool has_result_ = false;
  double metric_parameter_ = 0;
  double sign_ = 1;  // turns the metric into a loss
  Search search_;
};

}  // namespace

// A range is keyed by its name, so that adding another changes none of its draws.
std::vector<std::string> draw_values(const SearchOptions& options, u32 trial) {
  const u64 key = draw_key(options.seed, kDrawSearch, trial);
  std::vector<std::string> values;
  values.reserve(options.ranges.size());
  for (const SearchRange& range : options.ranges) values.push_back(draw_value(range, subkey(key, checksum(range.key))));
  return values;
}

Config trial_config(Config config, const Trial& trial) {
  for (std::size_t range = 0; range < trial.values.size(); ++range) {
    set_key(config, "train." + config.search.ranges[range].key, trial.values[range]);
  }
  check_config(config);
  return config;
}

Search run_search(const Config& config) {
  const Stopwatch time;
  check_ranges(config);
  // A test set never steers anything, so it is not even read.
  Config without_tests = config;
  without_tests.data.test.clear();
  without_tests.gates.clear();
  Runner runner(config.device, false);
  const PreparedJob job = prepare_job(std::move(without_tests), runner, config.search.trials);
  BoostingInput problem = make_problem(job, job.loaded.train, {&job.loaded.others.at(watched_set(job) - 1), 1});
  problem.watched_set = 1;
  runner.load(std::move(problem));
  Search search = Searcher(job, runner, time).run();
  job.loaded.require_unchanged();
  return search;
}

}  // namespace trainer
