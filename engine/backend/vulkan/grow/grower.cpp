#include "engine/backend/vulkan/grow/grower.h"

#include <array>
#include <map>
#include <optional>
#include <utility>

#include "engine/backend/vulkan/grow/stages.h"

namespace trainer::vulkan {
namespace {

// Waves added to a tree that its first batch did not finish.
constexpr u32 kExtraWaves = 4;

class WaveGrower final : public Grower {
 public:
  WaveGrower(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning, Traffic& traffic)
      : stages_(rows, plan, tuning), traffic_(traffic), start_(rows.device), placing_(rows.device) {
    recent_waves_.fill(std::min(plan.rules.max_depth, 8U));
    stages_.add_places(placing_, false);
  }

  void begin(u32 round) override {
    // The round's number is a push constant, so these few steps are recorded anew each round.
    start_.clear();
    stages_.add_quantize(start_, round);
    stages_.add_begin(start_, round);
    start_.submit();
    // A wave too many costs a few empty dispatches; one too few costs another wait.
    const u32 waves = std::ranges::max(recent_waves_);
    begun_ = {round, waves, batch(0, waves).submit()};
  }

  std::vector<GrownTree> grow(u32 round) override {
    if (!begun_) begin(round);
    const Begun begun = *std::exchange(begun_, std::nullopt);
    stages_.device().wait(begun.ticket);
    const auto states = stages_.work().outcome.host().trees.host();
    for (u32 waves = begun.waves; !std::ranges::all_of(states, &TreeState::finished); waves += kExtraWaves) {
      batch(2 + waves % 2, kExtraWaves).run();
    }
    recent_waves_[round % recent_waves_.size()] = std::ranges::max(states, {}, &TreeState::waves).waves;
    count_traffic(states);
    return stages_.work().outcome.decode(stages_.layout());
  }

  void place_rows(std::span<const BinnedTree> trees) override {
    // Trees left half grown would leave their work lists to the next round.
    if (begun_) grow(begun_->round);
    stages_.work().outcome.upload(trees);
    placing_.submit();
  }

 private:
  // A round whose first batch is on its way.
  struct Begun {
    u32 round;
    u32 waves;
    compute::Ticket ticket;
  };

  // Runs `count` waves, places the rows in the trees that are finished by then, and copies the outcome to the
  // host. Waves after the root's differ only in their parity, so `first` need only be right modulo 2.
  compute::Graph& batch(u32 first, u32 count) {
    const auto [found, is_new] = batches_.try_emplace({first, count}, stages_.device());
    compute::Graph& graph = found->second;
    if (!is_new) return graph;
    for (u32 wave = first; wave < first + count; ++wave) {
      if (wave != 0) stages_.add_partition(graph, wave % 2);
      stages_.add_histograms(graph, wave % 2);
      stages_.add_search(graph, wave % 2);
      stages_.add_select(graph, wave % 2);
    }
    stages_.add_places(graph, true);
    return graph;
  }

  void count_traffic(std::span<const TreeState> states) {
    constexpr double kEntryBytes = 8;
    const Layout& layout = stages_.layout();
    const Workspace& work = stages_.work();
    for (const TreeState& state : states) {
      traffic_.partition += double(state.partitioned_rows) * (2 * kEntryBytes + 1);
      traffic_.histogram += double(state.histogram_rows) * (kEntryBytes + double(layout.row_bytes()));
      const double histogram_bytes = double(state.expansions) * layout.cell_count * sizeof(Cell);
      traffic_.histogram += histogram_bytes;
      traffic_.search += 3 * histogram_bytes;
      traffic_.quantize += double(work.growth.rules.row_count) * (sizeof(GradientPair) + kEntryBytes);
      for (const std::vector<BlockWork>& blocks : work.sets) {
        for (const BlockWork& block : blocks) {
          const std::size_t gradient_bytes = block.params.gradients != 0 ? sizeof(GradientPair) : 0;
          traffic_.place += double(block.params.row_count) * double(kTileColumns + gradient_bytes + sizeof(u16));
        }
      }
    }
  }

  Stages stages_;
  Traffic& traffic_;
  compute::Graph start_;
  compute::Graph placing_;
  std::map<std::pair<u32, u32>, compute::Graph> batches_;
  std::array<u32, 4> recent_waves_{};
  std::optional<Begun> begun_;
};

}  // namespace

std::unique_ptr<Grower> make_grower(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning,
                                    Traffic& traffic) {
  return std::make_unique<WaveGrower>(rows, plan, tuning, traffic);
}

}  // namespace trainer::vulkan
