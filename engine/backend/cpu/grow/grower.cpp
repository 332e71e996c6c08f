#include "engine/backend/cpu/grow/grower.h"

#include <optional>

#include "engine/backend/cpu/grow/grove.h"

namespace trainer::cpu {
namespace {

// How many of a round's trees are each grown by one thread, with no hand-over. The rest share the threads.
u32 solitary_tree_count(u32 tree_count, u32 threads) {
  constexpr double kLeastBusyShare = 0.85;
  const bool are_busy = tree_count >= kLeastBusyShare * static_cast<double>(round_up(tree_count, threads));
  return are_busy ? tree_count : tree_count / threads * threads;
}

class CpuGrower final : public Grower {
 public:
  CpuGrower(Rows& rows, const ArrangedBins& bins, StageClock& clock, GrowthPlan plan, CpuTuning tuning)
      : tree_count_(plan.tree_count),
        solitary_count_(clock.is_on() ? 0 : solitary_tree_count(plan.tree_count, thread_count())),
        solitary_([=, &rows, &bins, &clock] {
          GrowthPlan one = plan;
          one.tree_count = 1;
          CpuTuning own = tuning;
          own.is_solitary = true;
          own.histogram_budget_bytes /= min<u32>(plan.tree_count, 2 * thread_count());
          return std::make_unique<Grove>(rows, bins, clock, std::move(one), own);
        }) {
    if (solitary_count_ == tree_count_) return;
    plan.tree_count -= solitary_count_;
    if (solitary_count_ != 0) tuning.histogram_budget_bytes /= 2;
    shared_.emplace(rows, bins, clock, std::move(plan), tuning);
  }

  std::vector<GrownTree> grow(u32 round) override {
    std::vector<GrownTree> grown(tree_count_);
    for_each_grove(
        [&](Grove& grove, u32 first, u32 count) { grove.grow(round, first, std::span(grown).subspan(first, count)); });
    return grown;
  }

  void place_rows(std::span<const BinnedTree> trees) override {
    for_each_grove([&](Grove& grove, u32 first, u32 count) { grove.place_rows(first, trees.subspan(first, count)); });
  }

 private:
  // Calls use(grove, its first tree, its number of trees) for all of a round's trees.
  template <typename Use>
  void for_each_grove(const Use& use) {
    parallel_for(solitary_count_, [&](std::size_t tree) { use(*solitary_.own(), static_cast<u32>(tree), 1); });
    if (shared_) use(*shared_, solitary_count_, tree_count_ - solitary_count_);
  }

  u32 tree_count_;
  u32 solitary_count_;
  PerThread<std::unique_ptr<Grove>> solitary_;
  std::optional<Grove> shared_;
};

}  // namespace

std::unique_ptr<Grower> make_grower(Rows& rows, const ArrangedBins& bins, StageClock& clock, const GrowthPlan& plan,
                                    const CpuTuning& tuning) {
  return std::make_unique<CpuGrower>(rows, bins, clock, plan, tuning);
}

}  // namespace trainer::cpu
