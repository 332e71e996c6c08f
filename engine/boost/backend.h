// What the boosting loop needs of a CPU or a GPU. Every backend gives the same integers.
//
// A backend holds, for each set, the bins, the scores [output][row] and the leaf numbers [tree][row]; for the
// training set, the stored gradients [output][row] and their largest magnitudes [output] too. Its Scorer writes
// scores and gradients, and its Grower writes leaf numbers.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/base/stage_cost.h"
#include "engine/dataset/dataset.h"
#include "engine/grow/grower.h"
#include "engine/grow/shard.h"

namespace trainer {

class Scorer;
struct ScoringPlan;

// How several runs can use one backend's hardware at once.
struct Sharing {
  u64 spare_bytes = 0;   // for all of them; 0 if they must take turns
  bool in_step = false;  // whether they share their rounds' waves, or each need threads of their own
};

class Backend {
 public:
  virtual ~Backend() = default;

  // Takes the sets, of which the first trains. Any number of runs may follow.
  virtual void load(std::span<const Dataset> sets) = 0;

  // A run makes its scorer and then its grower; both must be gone before the next run or load.
  virtual std::unique_ptr<Scorer> make_scorer(const ScoringPlan& plan) = 0;
  virtual std::unique_ptr<Grower> make_grower(const GrowthPlan& plan) = 0;
  // In place of the grower, where this backend has only some of the training rows.
  virtual std::unique_ptr<Shard> make_shard(const GrowthPlan& /*plan*/) { return nullptr; }

  [[nodiscard]] virtual Sharing sharing() const { return {}; }
  // For a run beside others, where sharing() allows it.
  virtual std::unique_ptr<Backend> make_sibling() { return nullptr; }
  // Between these two a device may keep back work that nothing waits for. release_work() sends it as one, together with
  // what the siblings keep, none of which may be in use.
  virtual void hold_work() {}
  virtual void release_work() {}

  // Such as "NVIDIA H100 (vulkan)".
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual u64 peak_device_bytes() const { return 0; }
  // Whether rows have stayed in host memory because the device had no room for them.
  [[nodiscard]] virtual bool streamed() const { return false; }
  // Time by stage so far; empty unless the backend was opened for profiling.
  [[nodiscard]] virtual std::vector<StageCost> profile() const { return {}; }
};

}  // namespace trainer
