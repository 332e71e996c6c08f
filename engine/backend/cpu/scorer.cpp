#include "engine/backend/cpu/scorer.h"

#include <map>
#include <mutex>
#include <optional>

#include "engine/backend/cpu/grow/kernels.h"
#include "engine/backend/cpu/homes.h"
#include "engine/backend/cpu/score/gradients.h"
#include "engine/backend/cpu/score/linear.h"
#include "engine/backend/cpu/score/metrics.h"
#include "engine/backend/cpu/score/percentiles.h"
#include "engine/backend/cpu/score/prefetch.h"
#include "engine/objective/over_rows.h"
#include "engine/objective/survival.h"
#include "shaders/common/selection.h"

namespace trainer::cpu {
namespace {

// The steps of a pass take this many rows at a time, so that all but the first find them in the cache.
constexpr std::size_t kRowsPerStep = 1024;
constexpr std::size_t kLeastSteps = 4;
// Many outputs make a step shorter: it has about this many scores, and a multiple of kFewestStepRows.
constexpr std::size_t kScoresPerStep = 16384;
constexpr std::size_t kFewestStepRows = 128;
// Moved for each row and output.
constexpr std::size_t kScorePassBytes = sizeof(u16) + 2 * sizeof(i64);
constexpr std::size_t kGradientPassBytes = kScorePassBytes + sizeof(GradientPair);

class CpuScorer final : public Scorer {
 public:
  CpuScorer(Rows& rows, StageClock& clock, ScoringPlan plan)
      : rows_(rows), clock_(clock), plan_(std::move(plan)), setup_(*plan_.setup) {
    rows_.prepare(plan_.output_count);
    for (const SetSetup& set : setup_.sets) scores_.push_back(starting_scores(set));
    if (setup_.averaged) starts_ = scores_;
    if (plan_.linear != nullptr) linear_.emplace(plan_, rows_);
    divide_rows();
  }

  void compute_gradients(u32 round) override {
    clock_.start();
    const GradientPass pass{setup_, round, plan_.output_count, (setup_.averaged ? starts_ : scores_).front(),
                            rows_.gradients};
    if (setup_.shape == Shape::kRisks) update_hazards(pass);
    const bool goss = setup_.sampling.uses_goss(round);
    if (goss) keys_.resize(row_count(0));
    const std::vector<u32> factors = signed_projection(setup_, round);
    if (plan_.shares_trees) displaced_.resize(row_count(0));
    for_each_step([&](RowRange rows, std::span<GradientPair> largest) {
      add_values(0, rows, pending_);
      objective_gradients(pass, rows);
      weigh_and_bag(pass, rows);
      goss ? find_importances(pass, rows, keys_) : find_largest(pass, rows, largest);
      if (plan_.shares_trees) project_gradients(pass, rows, factors, displaced_, largest.back());
    });
    if (plan_.shares_trees) {
      output_largest_.assign(rows_.largest.begin(), rows_.largest.end() - 1);
      rows_.largest = {rows_.largest.back()};
    }
    pending_.clear();
    clock_.lap("gradients", static_cast<double>(rows_.gradients.size() * kGradientPassBytes));
    if (!goss) return;
    const u32 threshold =
        select_percentiles({keys_, {}, {}, 1}, setup_.sampling.goss.threshold_share, *plan_.team).front();
    for_each_step([&](RowRange rows, std::span<GradientPair> largest) {
      sample_minor_rows(pass, rows, keys_, threshold);
      find_largest(pass, rows, largest);
    });
    clock_.lap("sample rows");
  }

  LeafValues leaf_percentiles(std::span<const u32> leaf_counts) override {
    settle();
    clock_.start();
    const std::vector<i64>& scores = (setup_.averaged ? starts_ : scores_).front();
    keys_.resize(row_count(0));
    LeafValues values;
    for (std::size_t output = 0; output < leaf_counts.size(); ++output) {
      const std::size_t first = output * row_count(0);
      const auto labels = std::span(setup_.sets.front().labels).subspan(setup_.by_label ? first : 0, row_count(0));
      parallel_ranges(labels.size(), kRowsPerPiece, [&](std::size_t begin, std::size_t end) {
        for (std::size_t row = begin; row < end; ++row)
          keys_[row] = residual_key(rows_.gradients[first + row], labels[row] - scores[first + row]);
      });
      const std::span<const u16> leaves(&rows_.sets.front().leaves[first], labels.size());
      // As many groups as on a GPU, which may be in the same team.
      const std::vector<u32> found = select_percentiles({keys_, leaves, setup_.refit_weights, setup_.max_leaves},
                                                        setup_.refit_shares[output], *plan_.team);
      values.push_back(map_rows(leaf_counts[output], [&](std::size_t leaf) { return residual_of_key(found[leaf]); }));
    }
    clock_.lap("percentiles");
    return values;
  }

  OutputSums sum_outputs() override {
    constexpr std::size_t kRowsPerTask = 1 << 16;
    clock_.start();
    OutputSums result{.wide = {}, .sums = std::vector<i64>(std::size_t{2} * plan_.output_count * setup_.max_leaves)};
    for (const GradientPair largest : plan_.team->combine(output_largest_, widened))
      result.wide.push_back(wide_shifts(largest, plan_.row_count));
    const std::size_t pieces = (row_count(0) + kRowsPerTask - 1) / kRowsPerTask;
    std::mutex mutex;
    parallel_for(pieces * plan_.output_count, [&](std::size_t task) {
      const std::size_t output = task / pieces;
      const std::size_t first = task % pieces * kRowsPerTask;
      const GradientPair* pairs = output == 0 ? displaced_.data() : &rows_.gradients[output * row_count(0)];
      std::vector<LeafSums> sums(setup_.max_leaves);
      grow_kernels().sum_leaves({pairs + first, min(kRowsPerTask, row_count(0) - first)}, result.wide[output],
                                &rows_.sets.front().leaves[first], sums);
      const std::lock_guard lock(mutex);
      for (std::size_t leaf = 0; leaf < sums.size(); ++leaf) {
        result.sums[2 * (output * sums.size() + leaf)] += sums[leaf].gradient;
        result.sums[2 * (output * sums.size() + leaf) + 1] += sums[leaf].hessian;
      }
    });
    if (plan_.team->size() > 1) result.sums = plan_.team->combine(result.sums, std::plus<>());
    clock_.lap("sum outputs", static_cast<double>(rows_.gradients.size() * sizeof(GradientPair)));
    return result;
  }

  void add_leaf_values(const LeafValues& values) override {
    settle();
    ++addition_count_;
    for (u32 set = setup_.averaged ? 0 : 1; set < scores_.size(); ++set) add_values(set, values);
    if (!setup_.averaged) pending_ = values;
  }

  LinearSums sum_linear_terms(std::span<const u32> terms) override {
    clock_.start();
    LinearSums sums = linear_.value().sum_terms(terms);
    clock_.lap("linear sums");
    return sums;
  }

  void add_linear_values(std::span<const i64> values) override {
    clock_.start();
    for (u32 set = 0; set < scores_.size(); ++set) linear_.value().add_values(values, set, scores_[set]);
    clock_.lap("add leaves");
  }

  void settle() override {
    if (linear_) linear_->settle();
    if (!pending_.empty()) add_values(0, pending_);
    pending_.clear();
  }

  std::vector<std::vector<double>> evaluate(std::span<const u32> sets) override {
    std::vector<std::vector<double>> values;
    for (const u32 set : sets) {
      if (set == 0) settle();
      clock_.start();
      values.push_back(judge(set));
      clock_.lap("metrics");
    }
    return values;
  }

  std::vector<i64> read_scores(u32 set) override {
    settle();
    return scores_[set];
  }

  std::vector<GradientPair> read_gradients() override {
    std::vector<GradientPair> all = rows_.gradients;
    all.insert(all.end(), rows_.largest.begin(), rows_.largest.end());
    return all;
  }

 private:
  [[nodiscard]] std::size_t row_count(u32 set) const { return setup_.sets[set].data.row_count; }
  [[nodiscard]] bool ranks() const { return plan_.objective->task == trainer::Task::kRanking; }

  [[nodiscard]] std::vector<i64> starting_scores(const SetSetup& set) const {
    if (!set.start_scores.empty()) return set.start_scores;
    std::vector<i64> scores;
    scores.reserve(set.data.row_count * plan_.output_count);
    for (const i64 start : setup_.start_scores) scores.insert(scores.end(), set.data.row_count, start);
    return scores;
  }

  std::vector<double> judge(u32 set) {
    const std::span<const ScoringPlan> plans = plans_by_label(plan_);
    const std::size_t size = scores_[set].size() / plans.size();
    std::vector<std::vector<double>> values;
    for (std::size_t label = 0; label < plans.size(); ++label) {
      SetJudge& own = judges_.try_emplace({set, label}, plans[label], set).first->second;
      values.push_back(own.evaluate(std::span(scores_[set]).subspan(label * size, size)));
    }
    return mean_by_metric(values);
  }

  // For ranking, a step ends where a query does.
  void divide_rows() {
    const std::span<const u32> starts = setup_.sets.front().data.group_starts;
    const std::size_t size = std::clamp(kScoresPerStep / plan_.output_count / kFewestStepRows * kFewestStepRows,
                                        kFewestStepRows, kRowsPerStep);
    for (std::size_t begin = 0; begin < row_count(0); begin = steps_.back().end) {
      const std::size_t end = min(begin + size, row_count(0));
      steps_.push_back({begin, ranks() ? *std::lower_bound(starts.begin(), starts.end(), end) : end});
    }
  }

  // Runs step(rows, largest) over the training rows, and leaves the greatest of what it finds in rows_.largest.
  template <typename Step>
  void for_each_step(const Step& step) {
    const std::size_t count = plan_.output_count + (plan_.shares_trees ? 1 : 0);
    rows_.largest.assign(count, {});
    std::mutex mutex;
    // A step of many outputs, or of a ranking, is enough work for a task.
    run_shares(steps_.size(), count > 1 || ranks() ? 1 : kLeastSteps, [&](std::size_t begin, std::size_t end) {
      std::vector<GradientPair> largest(count);
      for (std::size_t index = begin; index < end; ++index) step(steps_[index], largest);
      const std::lock_guard lock(mutex);
      std::ranges::transform(largest, rows_.largest, rows_.largest.begin(), widened);
    });
  }

  void update_hazards(const GradientPass& pass) {
    settle();
    hazards_.resize(setup_.period_events.size());
    risks_.resize(row_count(0));
    const auto sum_range = [&](std::size_t begin, std::size_t end) {
      std::vector<u64> risks(hazards_.size() * kLimbCount);
      for (std::size_t first = begin; first < end; first += kRowsPerStep)
        sum_risks(pass, {first, min(first + kRowsPerStep, end)}, risks_.data(), risks.data());
      return risks;
    };
    const std::size_t grain = max(4 * hazards_.size() + kRowsPerStep, row_count(0) / thread_count() + 1);
    std::vector<u64> risks = reduce_ranges<std::vector<u64>>(row_count(0), AddEach(), sum_range, grain);
    find_hazards(setup_, *plan_.team, risks, hazards_);
  }

  void objective_gradients(const GradientPass& pass, RowRange rows) const {
    if (setup_.shape == Shape::kPointwise) return pointwise_gradients(pass, rows);
    if (setup_.shape == Shape::kRisks) return cox_gradients(pass, rows, risks_.data(), hazards_.data());
    if (setup_.shape == Shape::kSoftmax) return softmax_gradients(pass, rows);
    const std::span<const u32> starts = pass.train().data.group_starts;
    for (auto start = std::lower_bound(starts.begin(), starts.end(), rows.begin); *start < rows.end; ++start) {
      const RowRange query{start[0], start[1]};
      if (query.size() == 0) continue;
      setup_.shape == Shape::kPairs ? pair_gradients(pass, query) : list_gradients(pass, query);
    }
  }

  void add_values(u32 set, RowRange rows, const LeafValues& values) {
    for (std::size_t output = 0; output < values.size(); ++output) {
      const std::size_t first = output * row_count(set) + rows.begin;
      const std::span<i64> scores = std::span(scores_[set]).subspan(first, rows.size());
      const u16* leaves = &rows_.sets[set].leaves[plan_.shares_trees ? rows.begin : first];
      if (output + 1 < values.size() && rows.size() < kRowsPerStep) {
        prefetch(std::span(scores_[set]).subspan(first + row_count(set), rows.size()));
        if (set == 0) prefetch(std::span(rows_.gradients).subspan(first, rows.size()));
      }
      if (!setup_.averaged) {
        add_leaves(scores, leaves, values[output].data());
        continue;
      }
      for (std::size_t row = 0; row < scores.size(); ++row) {
        scores[row] = next_mean(scores[row], starts_[set][first + row], values[output][leaves[row]], addition_count_);
      }
    }
  }

  void add_values(u32 set, const LeafValues& values) {
    clock_.start();
    run_shares(row_count(set), kLeastSteps * kRowsPerStep, [&](std::size_t begin, std::size_t end) {
      add_values(set, {begin, end}, values);
    });
    clock_.lap("add leaves", static_cast<double>(scores_[set].size() * kScorePassBytes));
  }

  Rows& rows_;
  StageClock& clock_;
  ScoringPlan plan_;
  const ScoringSetup& setup_;
  std::vector<RowRange> steps_;
  std::vector<std::vector<i64>> scores_;  // [set][output][row]
  std::vector<std::vector<i64>> starts_;  // likewise; random forest mode only
  LeafValues pending_;                    // not yet added to the training set's scores
  u32 addition_count_ = 0;
  std::vector<GradientPair> displaced_;       // shared trees: the first output's gradients
  std::vector<GradientPair> output_largest_;  // likewise, every output's largest
  std::vector<Real> risks_;                   // [row]
  std::vector<Real> hazards_;                 // [period]
  std::vector<u32> keys_;                     // [row]
  std::optional<LinearLeaves> linear_;
  std::map<std::pair<u32, std::size_t>, SetJudge> judges_;  // by set and label
};

}  // namespace

std::unique_ptr<Scorer> make_scorer(Rows& rows, StageClock& clock, const ScoringPlan& plan) {
  return std::make_unique<CpuScorer>(rows, clock, plan);
}

}  // namespace trainer::cpu
