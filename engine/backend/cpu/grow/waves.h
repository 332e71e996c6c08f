// Leads a round's trees through their waves on the host: which nodes to split next, which to sum from their rows, and
// which histograms to keep for subtraction. The caller moves and sums the rows, on its threads or in a team's shards.
//
//   waves.plant(rules, totals);
//   do { sum and search waves.jobs(); } while (waves.choose(..) && split the chosen nodes' rows);
//   waves.harvest();
#pragma once

#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "engine/backend/cpu/grow/frontier.h"
#include "engine/backend/cpu/grow/histogram_pool.h"
#include "engine/backend/cpu/grow/tuning.h"

namespace trainer::cpu {

// None of these changes a tree.
struct WaveLimits {
  std::size_t histogram_bytes = 0;
  std::size_t most_histograms = std::numeric_limits<std::size_t>::max();
  // A smaller node's histogram is not kept for subtraction.
  double least_kept_rows = 0;
  // A node of this size has a histogram while it is summed in any case: threads share its rows through it.
  double least_shared_rows = std::numeric_limits<double>::infinity();
  // Whether to expand nodes that may prove unneeded, as long as a tree's node numbers stay below `most_nodes`.
  bool look_ahead = false;
  u32 look_ahead_divisor = 4;  // it covers this share of the splits still to be made
  std::size_t most_nodes = std::numeric_limits<std::size_t>::max();
};

// A node to sum from its rows.
struct WaveJob {
  const SearchRules* rules = nullptr;
  u32 tree = 0;
  u32 number = 0;
  Node* node = nullptr;  // its sums go to its histogram, if it has one
  bool is_searched = false;
  Node* sibling = nullptr;  // if any, its histogram holds the parent's sums, and it is searched too
};

class Waves {
 public:
  // Is told a tree's nodes to split. Calls for different trees may run side by side.
  using Chosen = std::function<void(u32 tree, std::span<const u32> numbers)>;

  // The first three must outlive it.
  Waves(const Layout& layout, const Panels& panels, const GrowthPlan& plan, const WaveLimits& limits,
        const CpuTuning& tuning = {});

  // Starts trees with these rules and sums [tree], and lists their roots' jobs.
  void plant(std::span<const TreeRules> rules, std::span<const Cell> totals);
  // Once the jobs are done: chooses the nodes to split next and lists their children's jobs. False if every tree is
  // whole.
  bool choose(const Chosen& chosen);
  // The whole trees, without their leaves' sums.
  std::vector<GrownTree> harvest();

  [[nodiscard]] std::span<const WaveJob> jobs() const { return jobs_; }
  [[nodiscard]] const Frontier& frontier(u32 tree) const { return trees_[tree].frontier; }

 private:
  struct Tree {
    SearchRules rules;
    Frontier frontier{};
    u32 first_new_node = 0;      // nodes from here on are being searched
    std::vector<u32> wave = {};  // the nodes being split

    [[nodiscard]] bool can_split(const Node& node) const { return rules.can_split(node.state.total, node.state.depth); }
  };

  [[nodiscard]] bool is_worth_keeping(const Node& node) const;
  void release_histogram(Node& node);
  void add_job(u32 tree, u32 number, Node* sibling);
  void add_child_jobs(u32 tree, u32 number);
  void choose_wave(Tree& tree) const;

  const GrowthPlan& plan_;
  WaveLimits limits_;
  CpuTuning tuning_;
  std::vector<Tree> trees_;
  std::vector<WaveJob> jobs_;
  HistogramPool pool_;
  std::size_t histogram_count_ = 0;
};

}  // namespace trainer::cpu
