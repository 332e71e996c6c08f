#include "engine/backend/vulkan/score/scorer.h"

#include <cstring>
#include <map>
#include <optional>
#include <stdexcept>
#include <utility>

#include "engine/backend/vulkan/score/gradients.h"
#include "engine/backend/vulkan/score/linear.h"
#include "engine/backend/vulkan/score/metrics.h"
#include "engine/backend/vulkan/score/percentiles.h"
#include "engine/backend/vulkan/score/shared_trees.h"
#include "engine/objective/survival.h"

namespace trainer::vulkan {
namespace {

constexpr std::size_t kInputWords = sizeof(RoundInputs) / sizeof(i64);

enum class Gradients { kNone, kOfAll, kOfGossSample };

class VulkanScorer final : public Scorer {
 public:
  VulkanScorer(Rows& rows, ScoringPlan plan)
      : device_(rows.device),
        lane_(*rows.lane),
        plan_(std::move(plan)),
        setup_(*plan_.setup),
        inputs_(device_,
                kInputWords + std::size_t{plan_.output_count} * setup_.max_leaves + setup_.projection_factors.size(),
                "leaf values"),
        staged_inputs_(device_, inputs_.size(), "leaf values", compute::Placement::kHostWrites) {
    rows.prepare(plan_.output_count);
    tree_largest_ = rows.largest;
    const std::size_t factor_count = setup_.projection_factors.size();
    round_ = {.rules = compute::upload(device_, setup_.output_rules, "the objective"),
              .inputs = inputs_.prefix(kInputWords),
              .leaf_values = inputs_.slice(kInputWords, inputs_.size() - kInputWords - factor_count),
              .factors = inputs_.slice(inputs_.size() - factor_count, factor_count),
              .largest = tree_largest_};
    if (plan_.shares_trees) round_.largest = {device_, plan_.output_count + std::size_t{1}, "shared trees"};
    sets_.resize(rows.sets.size());
    for (std::size_t set = 0; set < sets_.size(); ++set) {
      for (const DeviceRows& block : rows.sets[set].blocks)
        sets_[set].emplace_back(device_, plan_, setup_.sets[set], rows.sets[set].data, block);
    }
    for (const ScoredBlock& block : sets_.front()) gradients_.emplace_back(plan_, round_, block);
    if (plan_.shares_trees) shared_trees_.emplace(plan_, round_, sets_.front(), gradients_);
    if (plan_.linear != nullptr) linear_.emplace(plan_, sets_);
    prepare_sequences();
  }

  ~VulkanScorer() override { lane_.forget(); }

  void compute_gradients(u32 round) override {
    submit(setup_.sampling.uses_goss(round) ? Gradients::kOfGossSample : Gradients::kOfAll, round);
  }

  LeafValues leaf_percentiles(std::span<const u32> leaf_counts) override {
    settle();
    refit_sequence_.value().submit(lane_);
    lane_.wait();
    LeafValues values(leaf_counts.size());
    for (std::size_t output = 0; output < values.size(); ++output) {
      for (const Selection& leaf : refits_.host().subspan(output * setup_.max_leaves, leaf_counts[output]))
        values[output].push_back(residual_of_key(leaf.prefix));
    }
    return values;
  }

  OutputSums sum_outputs() override { return shared_trees_.value().sum_outputs(lane_); }

  void add_leaf_values(const LeafValues& values) override {
    begin_addition();
    for (std::size_t output = 0; output < values.size(); ++output) {
      if (values[output].size() > setup_.max_leaves) throw std::logic_error("a tree has more leaves than were planned");
      std::ranges::copy(values[output], &staged_inputs_.host()[kInputWords + output * setup_.max_leaves]);
    }
  }

  LinearSums sum_linear_terms(std::span<const u32> terms) override { return linear_.value().sum_terms(lane_, terms); }

  void add_linear_values(std::span<const i64> values) override {
    begin_addition();
    linear_.value().stage_values(values);
  }

  void settle() override {
    if (pending_) submit(Gradients::kNone, 0);
  }

  void begin_evaluation(std::span<const u32> sets) override {
    settle();
    for (const u32 set : sets) judge(set).submit(lane_);
    evaluation_begun_ = true;
  }

  std::vector<std::vector<double>> evaluate(std::span<const u32> sets) override {
    if (!evaluation_begun_) begin_evaluation(sets);
    evaluation_begun_ = false;
    lane_.wait();
    std::vector<std::vector<double>> values;
    for (const u32 set : sets) values.push_back(judge(set).values());
    return values;
  }

  std::vector<i64> read_scores(u32 set) override {
    settle();
    std::vector<i64> scores(setup_.sets[set].data.row_count * plan_.output_count);
    for (const ScoredBlock& block : sets_[set]) block.scores.sync_to_host(scores);
    return scores;
  }

  std::vector<GradientPair> read_gradients() override {
    std::vector<GradientPair> all(setup_.sets.front().data.row_count * plan_.output_count);
    for (const ScoredBlock& block : sets_.front())
      compute::Mirrored(block.rows.gradients, block.share).sync_to_host(all);
    for (const GradientPair& largest : tree_largest_.prefix(plan_.trees_per_round()).read()) all.push_back(largest);
    return all;
  }

 private:
  // Afterwards the staged values may change.
  void begin_addition() {
    settle();
    lane_.wait();
    ++addition_count_;
    evaluation_begun_ = false;
    pending_ = true;
  }

  // Makes now what every round will need, so that too little memory shows before training starts.
  void prepare_sequences() {
    sequence(true, Gradients::kOfAll);
    if (setup_.sampling.goss.first_round != kNone) {
      importances_.emplace(plan_, sets_.front(), Percentiles::Of::kImportances);
      sequence(true, Gradients::kOfGossSample);
    }
    for (u32 set = 1; set < sets_.size(); ++set) judge(set);
    if (!plan_.refits_leaves) return;
    const Percentiles residuals(plan_, sets_.front(), Percentiles::Of::kResidualsByLeaf);
    refits_ = {device_, std::size_t{plan_.output_count} * setup_.max_leaves, "percentiles",
               compute::Placement::kHostReads};
    Steps steps(device_);
    for (u32 output = 0; output < plan_.output_count; ++output) {
      residuals.add_steps(steps, output);
      steps.copy("percentiles", residuals.selections(),
                 refits_.slice(std::size_t{output} * setup_.max_leaves, setup_.max_leaves));
    }
    refit_sequence_ = steps.sequence();
  }

  SetJudge& judge(u32 set) { return judges_.try_emplace(set, device_, plan_, set, sets_[set]).first->second; }

  Sequence& sequence(bool adds, Gradients wanted) {
    if (const auto found = sequences_.find({adds, wanted}); found != sequences_.end()) return found->second;
    Steps steps(device_);
    steps.copy("add leaves", staged_inputs_, inputs_);
    if (adds && linear_) linear_->add_values(steps);
    const bool adds_constants = adds && !linear_;
    if (wanted != Gradients::kNone) {
      steps.clear("gradients", round_.largest);
      add_gradients(steps, adds_constants, wanted == Gradients::kOfAll);
      if (shared_trees_) steps.copy("gradients", round_.largest.slice(plan_.output_count, 1), tree_largest_.prefix(1));
    }
    for (std::size_t set = wanted == Gradients::kNone ? 0 : 1; adds_constants && set < sets_.size(); ++set) {
      for (const ScoredBlock& block : sets_[set]) add_leaves(steps, plan_, round_, block);
    }
    if (wanted == Gradients::kOfGossSample) add_goss(steps, importances_.value());
    return sequences_.emplace(std::pair{adds, wanted}, steps.sequence()).first->second;
  }

  void add_gradients(Steps& steps, bool adds, bool finds_largest) {
    if (setup_.shape != Shape::kRisks) {
      for (const BlockGradients& block : gradients_) block.add_gradients(steps, adds, finds_largest);
      return;
    }
    const std::size_t count = setup_.period_events.size();
    const compute::Tensor<u64> risks(device_, count * kLimbCount, "risks");
    const compute::Tensor<u64> host_risks(device_, risks.size(), "risks", compute::Placement::kHostReads);
    const compute::Tensor<Real> host_hazards(device_, count, "risks", compute::Placement::kHostWrites);
    const compute::Tensor<Real> hazards(device_, count, "risks");
    steps.clear("gradients", risks);
    for (std::size_t block = 0; block < gradients_.size(); ++block) {
      if (adds) add_leaves(steps, plan_, round_, sets_.front()[block]);
      gradients_[block].add_risks(steps, risks);
    }
    steps.copy("gradients", risks, host_risks);
    steps.on_host([this, host_risks, host_hazards] {
      find_hazards(setup_, *plan_.team, host_risks.host(), host_hazards.host());
    });
    steps.copy("gradients", host_hazards, hazards);
    for (const BlockGradients& block : gradients_) block.add_cox_gradients(steps, hazards, finds_largest);
  }

  void add_goss(Steps& steps, const Percentiles& importances) const {
    importances.add_steps(steps);
    for (std::size_t block = 0; block < gradients_.size(); ++block) {
      gradients_[block].add_minor_sample(steps, importances.keys(block), importances.selections());
    }
  }

  // In a run of rounds the Grower has waited for the last submission, so this does not.
  void submit(Gradients wanted, u32 round) {
    const RoundInputs inputs{setup_.sampling.bag(round), setup_.sampling.goss_bag(round), setup_.ranking.key(round),
                             addition_count_};
    lane_.wait();
    std::memcpy(staged_inputs_.host().data(), &inputs, sizeof(inputs));
    const std::vector<u32> factors = signed_projection(setup_, round);
    std::ranges::copy(factors, staged_inputs_.host().last(factors.size()).begin());
    sequence(std::exchange(pending_, false), wanted).submit(lane_);
  }

  compute::Device device_;
  Lane& lane_;
  ScoringPlan plan_;
  const ScoringSetup& setup_;
  compute::Tensor<i64> inputs_;         // RoundInputs, the leaf values, and a shared tree's factors
  compute::Tensor<i64> staged_inputs_;  // the host's copy, which each submission fetches first
  RoundTensors round_;
  compute::Tensor<GradientPair> tree_largest_;  // the Grower's
  std::vector<ScoredSet> sets_;
  std::vector<BlockGradients> gradients_;
  std::optional<SharedTrees> shared_trees_;
  std::optional<LinearLeaves> linear_;
  std::optional<Percentiles> importances_;
  std::map<std::pair<bool, Gradients>, Sequence> sequences_;
  std::optional<Sequence> refit_sequence_;
  compute::Tensor<Selection> refits_;  // on the host
  std::map<u32, SetJudge> judges_;

  bool evaluation_begun_ = false;
  u32 addition_count_ = 0;
  bool pending_ = false;  // the staged leaf values are not in the scores yet
};

}  // namespace

std::unique_ptr<Scorer> make_scorer(Rows& rows, const ScoringPlan& plan) {
  return std::make_unique<VulkanScorer>(rows, plan);
}

}  // namespace trainer::vulkan
