#include "engine/backend/cpu/backend.h"

#include <fmt/core.h>

#include "engine/backend/cpu/grow/grower.h"
#include "engine/backend/cpu/grow/shard.h"
#include "engine/backend/cpu/scorer.h"
#include "engine/base/parallel.h"
#include "engine/objective/scorer.h"

namespace trainer::cpu {
namespace {

constexpr u64 kSiblingBytes = u64{2} << 30;

class CpuBackend final : public Backend {
 public:
  CpuBackend(bool profile, std::shared_ptr<BinShelf> shelf) : clock_(profile), shelf_(std::move(shelf)) {}

  void load(std::span<const Dataset> sets) override {
    clock_.start();
    bins_.reset();
    rows_ = {};
    double bytes = 0;
    for (const Dataset& set : sets) {
      rows_.sets.push_back({set, {}});
      bytes += static_cast<double>(set.bins.size_bytes() + set.sparse_cells.size_bytes());
    }
    bins_ = shelf_->arrange(sets);
    clock_.lap("arrange bins", 2 * bytes);
  }

  std::unique_ptr<Scorer> make_scorer(const ScoringPlan& plan) override {
    return cpu::make_scorer(rows_, clock_, plan);
  }

  std::unique_ptr<Grower> make_grower(const GrowthPlan& plan) override {
    return cpu::make_grower(rows_, *bins_, clock_, plan);
  }

  std::unique_ptr<Shard> make_shard(const GrowthPlan& plan) override {
    return cpu::make_shard(rows_, *bins_, clock_, plan);
  }

  [[nodiscard]] Sharing sharing() const override { return {.spare_bytes = kSiblingBytes, .in_step = false}; }

  std::unique_ptr<Backend> make_sibling() override { return std::make_unique<CpuBackend>(false, shelf_); }

  [[nodiscard]] std::string name() const override {
    return fmt::format("{} thread{} (cpu)", thread_count(), thread_count() == 1 ? "" : "s");
  }

  [[nodiscard]] std::vector<StageCost> profile() const override { return clock_.costs(); }

 private:
  StageClock clock_;
  Rows rows_;
  std::shared_ptr<BinShelf> shelf_;
  std::shared_ptr<const ArrangedBins> bins_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(bool profile) {
  return std::make_unique<CpuBackend>(profile, std::make_shared<BinShelf>());
}

}  // namespace trainer::cpu
