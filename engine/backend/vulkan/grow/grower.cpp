#include "engine/backend/vulkan/grow/grower.h"

#include <map>
#include <optional>
#include <utility>

#include "engine/backend/vulkan/grow/stages.h"
#include "engine/backend/vulkan/nonsense.h"

namespace trainer::vulkan {
namespace {

// Waves from this one on differ only in their parity.
constexpr u32 kLateWave = 16;
constexpr u32 kFirstWaves = 12;
// Waves added to a tree that its first batch did not finish.
constexpr u32 kExtraWaves = 4;

class WaveGrower final : public Grower {
 public:
  WaveGrower(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning, Traffic& traffic)
      : stages_(rows, plan, tuning),
        lane_(*rows.lane),
        traffic_(traffic),
        start_(rows.device),
        next_start_(rows.device),
        placing_(rows.device) {
    // A device that does nothing must not seem to have finished.
    std::ranges::fill(stages_.work().outcome.host().trees.host(), TreeState{});
    add_start(next_start_, kNextRound);
    stages_.add_places(placing_, false);
  }

  ~WaveGrower() override { lane_.forget(); }

  void begin(u32 round) override {
    if (round == next_round_) {
      lane_.submit(next_start_);
    } else {
      start_.clear();
      add_start(start_, round);
      lane_.submit(start_);
    }
    next_round_ = round + 1;
    // A wave too many costs a few empty dispatches; one too few costs another wait. Even counts need half
    // as many graphs.
    const GrowthRules& rules = stages_.work().growth.rules;
    const u32 usual_most = min(rules.max_leaves - 1, rules.max_depth);
    const u32 recent = lane_.usual_waves();
    begun_ = {round, min(recent != 0 ? recent + recent % 2 : kFirstWaves, max(usual_most, most_waves_))};
    lane_.submit(batch(0, begun_->waves));
  }

  std::vector<GrownTree> grow(u32 round) override {
    if (!begun_) begin(round);
    const Begun begun = *std::exchange(begun_, std::nullopt);
    lane_.wait();
    const auto states = stages_.work().outcome.host().trees.host();
    for (u32 waves = begun.waves; !std::ranges::all_of(states, &TreeState::finished); waves += kExtraWaves) {
      // Every wave expands a node, and most of those stay in the tree.
      if (waves > 4 * stages_.work().growth.rules.max_leaves + 64)
        throw Nonsense(stages_.device(), "never ends a tree");
      batch(kLateWave + waves % 2, kExtraWaves).run();
    }
    const u32 waves = std::ranges::max(states, {}, &TreeState::waves).waves;
    most_waves_ = max(most_waves_, waves);
    lane_.note_waves(waves);
    count_traffic(states);
    if (!stages_.work().outcome.is_sound(stages_.layout())) throw Nonsense(stages_.device(), "grew an impossible tree");
    return stages_.work().outcome.decode(stages_.layout());
  }

  void place_rows(std::span<const BinnedTree> trees) override {
    // Trees left half grown would leave their work lists to the next round.
    if (begun_) grow(begun_->round);
    stages_.work().outcome.upload(trees);
    placing_.submit();
    next_round_ = kNone;
  }

 private:
  // A round whose first batch is on its way.
  struct Begun {
    u32 round;
    u32 waves;
  };

  void add_start(compute::Graph& graph, u32 round) const {
    stages_.add_quantize(graph, round);
    stages_.add_refine(graph, round);
    stages_.add_begin(graph, round);
  }

  const compute::Graph& wave(u32 number) {
    if (number >= kLateWave) number = kLateWave + number % 2;
    const auto [found, is_new] = waves_.try_emplace(number, stages_.device());
    if (is_new) stages_.add_wave(found->second, number);
    return found->second;
  }

  // Runs `count` waves, places the rows in the trees that are finished by then, and copies the outcome to the
  // host.
  compute::Graph& batch(u32 first, u32 count) {
    const auto [found, is_new] = batches_.try_emplace({first, count}, stages_.device());
    compute::Graph& graph = found->second;
    if (!is_new) return graph;
    for (u32 number = first; number < first + count; ++number) {
      graph.add_beside(wave(number), number == first ? 0 : graph.barrier_count() + 1);
    }
    stages_.add_places(graph, true, first == 0);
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
  Lane& lane_;
  Traffic& traffic_;
  compute::Graph start_;       // of a given round
  compute::Graph next_start_;  // of the round after the last, which the device counts
  compute::Graph placing_;
  std::map<u32, compute::Graph> waves_;
  std::map<std::pair<u32, u32>, compute::Graph> batches_;
  u32 next_round_ = kNone;
  u32 most_waves_ = 0;
  std::optional<Begun> begun_;
};

}  // namespace

std::unique_ptr<Grower> make_grower(const Rows& rows, const GrowthPlan& plan, const GpuTuning& tuning,
                                    Traffic& traffic) {
  return std::make_unique<WaveGrower>(rows, plan, tuning, traffic);
}

}  // namespace trainer::vulkan
