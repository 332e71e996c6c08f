#include "engine/job/search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <mutex>
#include <utility>

#include "engine/base/bytes.h"
#include "engine/base/checksum.h"
#include "engine/base/log.h"
#include "engine/base/stop.h"
#include "engine/base/stopwatch.h"
#include "engine/config/checks.h"
#include "engine/config/presets.h"
#include "engine/job/ensemble/presets.h"
#include "engine/job/members.h"
#include "engine/job/prepared_job.h"
#include "engine/job/pruner.h"
#include "engine/job/stage_progress.h"

namespace trainer {
namespace {

// These are used up before the first trial, or decide how trials are compared.
constexpr auto kFixedKeys = std::to_array<std::string_view>(
    {"max_bin", "min_data_in_bin", "bin_construct_sample_cnt", "enable_bundle", "data_random_seed", "seed", "objective",
     "num_class", "input_model", "metric", "eval_at", "early_stopping_set", "max_seconds", "preset", "refit", "bags"});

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
    fail(Fault::kUsage,
         "{}: [train] sets all that tune searches by default; give [search] a range, such as num_leaves = {{min = 8, "
         "max = 256}}",
         config.path);
  }
  for (const SearchRange& range : config.search.ranges) {
    if (std::ranges::find(kFixedKeys, range.key) == kFixedKeys.end()) continue;
    fail(Fault::kUsage,
         "search.{} cannot vary, since all trials share one binned table and one metric; set it in [train]", range.key);
  }
}

using Problems = std::vector<std::shared_ptr<const BoostingInput>>;  // by fold

// A trial in training, or waiting for its verdict. The first fold alone is pruned on.
struct Attempt {
  Trial trial;
  std::vector<Trial> folds{};
  std::vector<Trial> at_rungs{};
  std::size_t ended_count = 0;
  Stopwatch time{};
  std::string refusal{};
};

std::string encode_attempt(const Attempt& attempt) {
  ByteWriter writer;
  writer.put_text(attempt.refusal);
  for (const std::vector<Trial>* trials : {&attempt.folds, &attempt.at_rungs}) {
    writer.put_count(trials->size());
    for (const Trial& trial : *trials) {
      for (const double value : {trial.score, trial.seconds}) writer.put(value);
      for (const int rounds : {trial.iterations, trial.best_iteration}) writer.put(rounds);
    }
  }
  return writer.take();
}

void decode_attempt(ByteReader reader, Attempt& attempt) {
  const std::size_t fold_count = attempt.folds.size();
  attempt.refusal = reader.get_text();
  for (std::vector<Trial>* trials : {&attempt.folds, &attempt.at_rungs}) {
    trials->assign(reader.get_count(1), attempt.trial);
    for (Trial& trial : *trials) {
      for (double* value : {&trial.score, &trial.seconds}) *value = reader.get<double>();
      for (int* rounds : {&trial.iterations, &trial.best_iteration}) *rounds = reader.get<int>();
    }
  }
  reader.require(attempt.folds.size() == fold_count, "a trial's folds");
}

Trial mean_of_folds(const std::vector<Trial>& folds) {
  Trial mean = folds.front();
  for (const Trial& fold : std::span(folds).subspan(1)) {
    mean.score += fold.score;
    mean.iterations += fold.iterations;
    mean.best_iteration += fold.best_iteration;
    mean.seconds = std::max(mean.seconds, fold.seconds);
    if (fold.end == TrialEnd::kStopped) mean.end = fold.end;
  }
  const auto count = static_cast<int>(folds.size());
  mean.score /= count;
  mean.iterations = (mean.iterations + count / 2) / count;
  mean.best_iteration = (mean.best_iteration + count / 2) / count;
  return mean;
}

class Searcher {
 public:
  // `config` has the parameters that trials start from. With `saves_each`, every trial goes to the journal's file.
  Searcher(const Config& config, Runner& runner, Problems problems, const Stopwatch& time, Journal& journal,
           bool saves_each)
      : config_(config),
        runner_(runner),
        time_(time),
        problems_(std::move(problems)),
        journal_(journal),
        saves_each_(saves_each),
        pruner_(config.search.prune ? config.train.num_iterations : 0) {
    // With the config's own parameters, so that a fault which every trial would share ends the search.
    runner.load(*problems_.front());
    const std::unique_ptr<Booster> booster = runner.start(config.train);
    const Curve* watched = booster->watched_curve();
    if (watched == nullptr) fail(Fault::kUsage, "tune needs a metric, and train.metric names none");
    search_.metric = watched->metric;
    search_.set = watched->set;
    metric_parameter_ = booster->scoring().metrics.front().parameter;
    sign_ = booster->scoring().metrics.front().higher_is_better() ? -1 : 1;
  }

  Search run(const ProgressCallback& on_round) {
    const StopRequest::Heeding heeding(stop_request());
    const auto trials = static_cast<std::size_t>(config_.search.trials);
    while (resumed_count_ < trials && journal_.find(std::to_string(resumed_count_)) != nullptr) ++resumed_count_;
    StageProgress progress("trials", (trials - resumed_count_) * problems_.size(),
                           {on_round, time_, config_.search.max_seconds});
    Members(runner_, trials * problems_.size(), [&](std::size_t) {
      std::optional<Member> next = next_member();
      if (next) next = progress.follow(std::move(*next));
      return next;
    }).train();
    const bool finished = saved_count_ == trials;
    if (saved_count_ > 0 && (saves_each_ || !finished)) journal_.save(finished);
    if (saved_count_ > 0 && !finished)
      info("{} trials are saved in {}, and --resume continues from there", saved_count_, journal_.path());
    search_.device = runner_.backend().name();
    return std::move(search_);
  }

 private:
  // The time budget waits for a first result.
  [[nodiscard]] bool must_stop() const {
    return stop_request().is_made() || (has_result_ && time_.exceeds(config_.search.max_seconds));
  }

  std::optional<Member> next_member() {
    const std::lock_guard lock(mutex_);
    if (next_fold_ > 0) return member(attempts_.size() - 1);
    while (std::ssize(attempts_) < config_.search.trials) {
      const std::size_t number = attempts_.size();
      const std::string* saved = journal_.find(std::to_string(number));
      if (saved == nullptr && must_stop()) break;
      Attempt& attempt = attempts_.emplace_back();
      attempt.trial.values = draw_values(config_.search, static_cast<u32>(number));
      attempt.trial.score = std::numeric_limits<double>::quiet_NaN();
      attempt.folds.assign(problems_.size(), attempt.trial);
      pruner_.add_trial();
      if (saved != nullptr) {
        decode_attempt({*saved, journal_.path()}, attempt);
        for (const Trial& rung : attempt.at_rungs) pruner_.report(number, rung.iterations, sign_ * rung.score);
        end(number);
        continue;
      }
      try {
        params_ = trial_config(config_, attempt.trial).train;
        return member(number);
      } catch (const Error& error) {
        if (error.fault() != Fault::kUsage) throw;
        attempt.refusal = error.what();
        end(number);
      }
    }
    return std::nullopt;
  }

  // The trial's next fold.
  Member member(std::size_t number) {
    const std::size_t fold = std::exchange(next_fold_, (next_fold_ + 1) % problems_.size());
    const auto end_fold = [this, number](const char* refusal) {
      const std::lock_guard lock(mutex_);
      Attempt& attempt = attempts_[number];
      if (attempt.refusal.empty()) attempt.refusal = refusal;
      if (++attempt.ended_count == problems_.size()) end(number);
    };
    return {.params = params_,
            .problem = [this, fold] { return problems_[fold]; },
            .goes_on = [this, number, fold](const Booster& booster) { return goes_on(number, fold, booster); },
            .on_round = [this, number, fold](const Booster& booster) { note_round(number, fold, booster); },
            .on_end = [end_fold](Booster&) { end_fold(""); },
            .on_refusal = [end_fold](const Error& error) { end_fold(error.what()); }};
  }

  bool goes_on(std::size_t number, std::size_t fold, const Booster& booster) {
    if (booster.scoring().metrics.front().parameter != metric_parameter_) {
      fail(Fault::kUsage, "its parameters change what {} measures; compare trials by another metric", search_.metric);
    }
    const std::lock_guard lock(mutex_);
    Attempt& attempt = attempts_[number];
    Trial& trial = attempt.folds[fold];
    if (must_stop()) {
      trial.end = TrialEnd::kStopped;
      return false;
    }
    if (fold == 0 && pruner_.report(number, trial.iterations, sign_ * trial.score)) attempt.at_rungs.push_back(trial);
    return !pruner_.pruned_at(number);
  }

  void note_round(std::size_t number, std::size_t fold, const Booster& booster) {
    const std::lock_guard lock(mutex_);
    Trial& trial = attempts_[number].folds[fold];
    trial.iterations = static_cast<int>(booster.round_count());
    trial.best_iteration = static_cast<int>(booster.best_round());
    trial.score = booster.scoring().metrics.front().compared(booster.watched_curve()->values[trial.best_iteration - 1]);
    trial.seconds = attempts_[number].time.seconds();
  }

  void end(std::size_t number) {
    pruner_.end(number);
    while (search_.trials.size() < attempts_.size() && pruner_.is_settled(search_.trials.size())) record_next();
  }

  void record_next() {
    const std::size_t number = search_.trials.size();
    const Attempt attempt = std::move(attempts_[number]);
    Trial& trial = search_.trials.emplace_back(mean_of_folds(attempt.folds));
    if (const auto rung = pruner_.pruned_at(number)) {
      trial = attempt.at_rungs[*rung];
      trial.end = TrialEnd::kPruned;
    }
    if (!attempt.refusal.empty()) {
      trial.end = TrialEnd::kRefused;
      warn(Fault::kUsage, "trial {} is refused: {}", number + 1, attempt.refusal);
    }
    // The verdicts on those after a stopped trial lack its evidence.
    if (saved_count_ == number && trial.end != TrialEnd::kStopped) {
      journal_.put(std::to_string(saved_count_++), encode_attempt(attempt));
      if (saves_each_ && number >= resumed_count_) journal_.save(false);
    }
    has_result_ = has_result_ || trial.end == TrialEnd::kComplete;
    const bool best = trial.end == TrialEnd::kComplete && !std::isnan(trial.score) &&
                      (!search_.best || sign_ * trial.score < sign_ * search_.trials[*search_.best].score);
    if (best) search_.best = number;
    info("trial {} of {}: {} {:.6g}, {} after {} rounds{}", number + 1, config_.search.trials, search_.metric,
         trial.score, trial_end_name(trial.end), trial.iterations, best ? "; the best so far" : "");
  }

  const Config& config_;
  Runner& runner_;
  const Stopwatch& time_;
  Problems problems_;
  std::mutex mutex_;  // guards all below
  Journal& journal_;
  bool saves_each_;
  std::size_t saved_count_ = 0;
  std::size_t resumed_count_ = 0;
  Pruner pruner_;
  std::vector<Attempt> attempts_;
  TrainParams params_;  // of the last of those
  std::size_t next_fold_ = 0;
  bool has_result_ = false;
  double metric_parameter_ = 0;
  double sign_ = 1;  // turns the metric into a loss
  Search search_;
};

// More trials extend a search, so their number is no part of it.
std::vector<Parameter> describe_search(const Config& config, u32 fold_count) {
  std::string ranges;
  for (const SearchRange& range : config.search.ranges) {
    ranges += ranges.empty() ? range.key : "; " + range.key;
    for (const std::string& choice : range.choices) ranges += " " + choice;
    if (range.choices.empty()) ranges += fmt::format(" {} to {}{}", range.min, range.max, range.log ? " log" : "");
  }
  return {{"[search]", ranges},
          {"search.seed", std::to_string(config.search.seed)},
          {"search.prune", fmt::format("{}", config.search.prune)},
          {"--folds", std::to_string(fold_count)},
          {"train.num_iterations", std::to_string(config.train.num_iterations)}};
}

// On folds, or with derived features. A preset first chooses those, as it would for train.
Search search_on_pool(const PreparedJob& job, Runner& runner, const TuneOptions& options, u32 fold_count,
                      const std::function<Search(const Config&, Problems)>& search, const Stopwatch& time) {
  Pool pool(job.loaded);
  JobRows rows =
      divide_rows(job.config, pool.schema(), pool.sets().front(), std::span(pool.sets()).subspan(1), fold_count);
  rows.tests.clear();
  if (!rows.folds.empty()) rows.validation.clear();
  Stages stages(runner, {.max_seconds = job.config.search.max_seconds, .time = time, .on_round = options.on_round});
  Fitter fitter(job, pool, rows, stages);
  Candidate candidate = first_candidate(fitter);
  if (candidate.params.preset != Preset::kOff)
    candidate.features = best_fit(try_candidates(fitter, Preset::kGood)).candidate.features;
  Config config = job.config;
  Problems problems;
  for (std::size_t fold = 0; fold < fitter.fold_count(); ++fold) {
    const StageMember member = fitter.member(candidate, fold);
    problems.push_back(std::make_shared<BoostingInput>(member.problem()));
    if (fold == 0) config.train = member.params;
  }
  Search result = search(config, std::move(problems));
  result.fold_count = rows.folds.size();
  return result;
}

}  // namespace

// A range is keyed by its name, so that adding another changes none of its draws.
std::vector<std::string> draw_values(const SearchOptions& options, u32 trial) {
  if (trial < options.first_trials.size()) return options.first_trials[trial];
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

Search run_search(const Config& config, const TuneOptions& options) {
  constexpr u32 kDefaultFolds = 5;
  const Stopwatch time;
  check_ranges(config);
  if (options.fold_count == 1) fail(Fault::kUsage, "--folds is 1; use 2 or more");
  const bool holds_out = !config.data.valid.empty() || config.data.valid_fraction > 0 ||
                         config.train.preset != Preset::kOff || config.train.bags > 1;
  const u32 fold_count = options.fold_count == 0 && !holds_out ? kDefaultFolds : options.fold_count;
  const bool on_pool = fold_count > 0 || is_ensemble(config);
  // A test table never steers anything, so it is not even read.
  Config without_tests = config;
  without_tests.data.test.clear();
  without_tests.gates.clear();
  Runner runner(config.device, false);
  const PreparedJob job =
      prepare_job(std::move(without_tests), runner,
                  config.search.trials * static_cast<int>(max(min(fold_count, 100U), 1U)), {.keeps_tables = on_pool});
  Journal journal(job, config.output.search_checkpoint(), describe_search(config, fold_count));
  if (options.resume) journal.resume(runner.team());
  const auto search = [&](const Config& start, Problems problems) {
    return Searcher(start, runner, std::move(problems), time, journal,
                    options.resume || config.output.checkpoint_every > 0)
        .run(options.on_round);
  };
  Search result;
  if (on_pool) {
    result = search_on_pool(job, runner, options, fold_count, search, time);
  } else {
    BoostingInput problem = make_problem(job, job.loaded.train, {&job.loaded.others.at(watched_set(job) - 1), 1});
    problem.watched_set = 1;
    result = search(job.config, {std::make_shared<BoostingInput>(std::move(problem))});
  }
  job.loaded.require_unchanged();
  result.options = config.search;
  return result;
}

}  // namespace trainer
