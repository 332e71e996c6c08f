#include "engine/backend/cluster/devices.h"

#include <algorithm>
#include <stdexcept>

#include "engine/objective/linear_setup.h"

namespace trainer::cluster {
namespace {

// The results [member].
template <typename Member, typename Call>
auto on_all(Threads& threads, const std::vector<std::unique_ptr<Member>>& members, const Call& call) {
  std::vector<std::invoke_result_t<Call, Member&>> results(members.size());
  threads.run([&](std::size_t rank) { results[rank] = call(*members[rank]); });
  return results;
}

// Combines the members' lists place by place.
template <typename T, typename Combine>
std::vector<T> folded(std::vector<std::vector<T>> lists, const Combine& combine) {
  for (const std::vector<T>& other : std::span(lists).subspan(1)) {
    std::ranges::transform(lists.front(), other, lists.front().begin(), combine);
  }
  return std::move(lists.front());
}

class JoinedScorer final : public Scorer {
 public:
  JoinedScorer(Threads& threads, std::vector<std::unique_ptr<Scorer>> scorers)
      : threads_(threads), scorers_(std::move(scorers)) {}

  void compute_gradients(u32 round) override {
    threads_.run([&](std::size_t rank) { scorers_[rank]->compute_gradients(round); });
  }

  LeafValues leaf_percentiles(std::span<const u32> leaf_counts) override {
    // Every member gets the same ones.
    return on_all(threads_, scorers_, [&](Scorer& scorer) { return scorer.leaf_percentiles(leaf_counts); }).front();
  }

  OutputSums sum_outputs() override {
    return on_all(threads_, scorers_, [](Scorer& scorer) { return scorer.sum_outputs(); }).front();
  }

  void add_leaf_values(const LeafValues& values) override {
    for (const auto& scorer : scorers_) scorer->add_leaf_values(values);
  }

  LinearSums sum_linear_terms(std::span<const u32> terms) override {
    return on_all(threads_, scorers_, [&](Scorer& scorer) { return scorer.sum_linear_terms(terms); }).front();
  }

  void add_linear_values(std::span<const i64> values) override {
    for (const auto& scorer : scorers_) scorer->add_linear_values(values);
  }

  void settle() override {
    for (const auto& scorer : scorers_) scorer->settle();
  }

  void begin_evaluation(std::span<const u32> sets) override {
    holder(std::ranges::count(sets, 0) != 0).begin_evaluation(sets);
  }

  std::vector<std::vector<double>> evaluate(std::span<const u32> sets) override {
    return holder(std::ranges::count(sets, 0) != 0).evaluate(sets);
  }

  std::vector<i64> read_scores(u32 set) override {
    if (set != 0) return scorers_.front()->read_scores(set);
    // Each leaves the others' rows 0.
    return folded(on_all(threads_, scorers_, [](Scorer& scorer) { return scorer.read_scores(0); }), std::plus());
  }

  // Each leaves the others' rows 0 here too. Of the largest magnitudes that follow the rows, the greatest stay.
  std::vector<GradientPair> read_gradients() override {
    const auto greater = [](GradientPair a, GradientPair b) {
      return GradientPair{max(a.gradient, b.gradient), max(a.hessian, b.hessian)};
    };
    return folded(on_all(threads_, scorers_, [](Scorer& scorer) { return scorer.read_gradients(); }), greater);
  }

 private:
  // The scorer that has a whole set.
  Scorer& holder(bool of_training_set) {
    if (of_training_set && scorers_.size() > 1) throw std::logic_error("no device has the whole training set");
    return *scorers_.front();
  }

  Threads& threads_;
  std::vector<std::unique_ptr<Scorer>> scorers_;
};

class JoinedShard final : public Shard {
 public:
  JoinedShard(Threads& threads, std::vector<std::unique_ptr<Shard>> shards)
      : threads_(threads), shards_(std::move(shards)) {}

  void begin() override {
    for (const auto& shard : shards_) shard->begin();
  }

  std::vector<GradientPair> largest() override {
    return folded(on_all(threads_, shards_, [](Shard& shard) { return shard.largest(); }), larger_of);
  }

  std::vector<Census> plant(u32 round, std::span<const GradientPair> largest) override {
    return folded(on_all(threads_, shards_, [&](Shard& shard) { return shard.plant(round, largest); }), census_plus);
  }

  std::vector<Cell> refine(std::span<const Census> censuses) override {
    return folded(on_all(threads_, shards_, [&](Shard& shard) { return shard.refine(censuses); }), cell_plus);
  }

  CellParts wave(std::span<const ShardSplit> splits, std::span<const ShardNode> nodes) override {
    CellParts all;
    for (const CellParts& parts : on_all(threads_, shards_, [&](Shard& shard) { return shard.wave(splits, nodes); })) {
      all.insert(all.end(), parts.begin(), parts.end());
    }
    return all;
  }

  void place_rows(std::span<const BinnedTree> trees) override {
    threads_.run([&](std::size_t rank) { shards_[rank]->place_rows(trees); });
  }

  std::vector<std::vector<LeafSums>> sum_leaves(std::span<const BinnedTree> trees) override {
    return folded(on_all(threads_, shards_, [&](Shard& shard) { return shard.sum_leaves(trees); }),
                  [](const std::vector<LeafSums>& a, const std::vector<LeafSums>& b) {
                    return folded<LeafSums>({a, b}, leaf_sums_plus);
                  });
  }

 private:
  Threads& threads_;
  std::vector<std::unique_ptr<Shard>> shards_;
};

}  // namespace

std::unique_ptr<Scorer> join_scorers(Threads& threads, std::vector<std::unique_ptr<Scorer>> scorers) {
  return std::make_unique<JoinedScorer>(threads, std::move(scorers));
}

std::unique_ptr<Shard> join_shards(Threads& threads, std::vector<std::unique_ptr<Shard>> shards) {
  return std::make_unique<JoinedShard>(threads, std::move(shards));
}

}  // namespace trainer::cluster
