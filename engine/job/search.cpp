#include "engine/job/search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "engine/base/checksum.h"
#include "engine/base/log.h"
#include "engine/base/stop.h"
#include "engine/base/stopwatch.h"
#include "engine/config/checks.h"
#include "engine/job/prepared_job.h"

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

// The median rule. Rungs are at an eighth, a quarter and a half of the rounds.
class Pruner {
 public:
  explicit Pruner(const Config& config) {
    if (!config.search.prune) return;
    for (const int part : {8, 4, 2}) {
      if (const int round = config.train.num_iterations / part; round >= kLeastRounds) losses_[round];
    }
  }

  // Whether a trial with this loss is behind more than half of the earlier ones that came this far.
  bool prunes(int round, double loss) {
    const auto rung = losses_.find(round);
    if (rung == losses_.end() || std::isnan(loss)) return false;
    std::vector<double>& earlier = rung->second;
    const auto ahead = std::ranges::count_if(earlier, [&](double other) { return other < loss; });
    const bool behind = std::ssize(earlier) >= kLeastTrials && 2 * ahead > std::ssize(earlier);
    earlier.push_back(loss);
    return behind;
  }

 private:
  static constexpr int kLeastRounds = 5;
  static constexpr int kLeastTrials = 4;
  std::map<int, std::vector<double>> losses_;  // by round
};

class Searcher {
 public:
  Searcher(const PreparedJob& job, Runner& runner, const Stopwatch& time)
      : job_(job), runner_(runner), time_(time), pruner_(job.config) {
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
    while (std::ssize(search_.trials) < job_.config.search.trials && !must_stop()) add_trial();
    search_.device = runner_.backend().name();
    return std::move(search_);
  }

 private:
  // The time budget waits for a first result.
  [[nodiscard]] bool must_stop() const {
    const bool has_result = std::ranges::count(search_.trials, TrialEnd::kComplete, &Trial::end) > 0;
    return stop_request().is_made() || (has_result && time_.exceeds(job_.config.search.max_seconds));
  }

  void add_trial() {
    const std::size_t number = search_.trials.size();
    Trial trial;
    trial.values = draw_values(job_.config.search, static_cast<u32>(number));
    trial.score = std::numeric_limits<double>::quiet_NaN();
    const Stopwatch trial_time;
    try {
      train(trial);
    } catch (const Error& error) {
      if (error.fault() != Fault::kUsage) throw;
      trial.end = TrialEnd::kRefused;
      warn(Fault::kUsage, "trial {} is refused: {}", number + 1, error.what());
    }
    trial.seconds = trial_time.seconds();
    const bool best = trial.end == TrialEnd::kComplete && !std::isnan(trial.score) &&
                      (!search_.best || sign_ * trial.score < sign_ * search_.trials[*search_.best].score);
    if (best) search_.best = number;
    info("trial {} of {}: {} {:.6g}, {} after {} rounds{}", number + 1, job_.config.search.trials, search_.metric,
         trial.score, trial_end_name(trial.end), trial.iterations, best ? "; the best so far" : "");
    search_.trials.push_back(std::move(trial));
  }

  void train(Trial& trial) {
    const Config config = trial_config(job_.config, trial);
    const std::unique_ptr<Booster> booster = runner_.start(config.train);
    if (booster->scoring().metrics.front().parameter != metric_parameter_) {
      fail(Fault::kUsage, "its parameters change what {} measures; compare trials by another metric", search_.metric);
    }
    while (!booster->finished()) {
      if (must_stop()) {
        trial.end = TrialEnd::kStopped;
      } else if (pruner_.prunes(trial.iterations, sign_ * trial.score)) {
        trial.end = TrialEnd::kPruned;
      }
      if (trial.end != TrialEnd::kComplete) return;
      booster->add_round();
      trial.iterations = static_cast<int>(booster->round_count());
      trial.best_iteration = static_cast<int>(booster->best_round());
      trial.score = booster->watched_curve()->values[trial.best_iteration - 1];
    }
  }

  const PreparedJob& job_;
  Runner& runner_;
  const Stopwatch& time_;
  Pruner pruner_;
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
  return Searcher(job, runner, time).run();
}

}  // namespace trainer
