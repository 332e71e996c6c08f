#include "engine/backend/cluster/backends.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/backend/cluster/devices.h"
#include "engine/backend/cluster/grower.h"
#include "engine/dataset/division.h"

namespace trainer::cluster {
namespace {

// What the two kinds of team have in common: the backends of this process.
class Joined : public Backend {
 public:
  Joined(std::vector<std::unique_ptr<Backend>> backends, bool profile)
      : backends_(std::move(backends)), clock_(profile) {}

  [[nodiscard]] std::string name() const override {
    std::vector<std::string> names;
    for (const auto& backend : backends_) names.push_back(backend->name());
    return list_names(names);
  }

  [[nodiscard]] u64 peak_device_bytes() const override {
    u64 peak = 0;
    for (const auto& backend : backends_) peak = max(peak, backend->peak_device_bytes());
    return peak;
  }

  [[nodiscard]] bool streamed() const override {
    return std::ranges::any_of(backends_, [](const auto& backend) { return backend->streamed(); });
  }

  void hold_work() override {
    for (const auto& backend : backends_) backend->hold_work();
  }

  void release_work() override {
    for (const auto& backend : backends_) backend->release_work();
  }

  // That of the first member, whose waits cover the others' extra time.
  [[nodiscard]] std::vector<StageCost> profile() const override {
    std::vector<StageCost> costs = backends_.front()->profile();
    costs.insert(costs.end(), clock_.costs().begin(), clock_.costs().end());
    return costs;
  }

 protected:
  [[nodiscard]] Backend& backend(std::size_t index) const { return *backends_[index]; }

  std::unique_ptr<Grower> lead(Team& team, std::unique_ptr<Shard> shard, const GrowthPlan& plan) {
    return cluster::make_grower(team, *layout_, clock_, std::move(shard), plan);
  }

  void note_layout(const Dataset& train) { layout_ = train.layout; }

 private:
  std::vector<std::unique_ptr<Backend>> backends_;
  cpu::StageClock clock_;
  std::shared_ptr<const Layout> layout_;
};

class Member final : public Joined {
 public:
  Member(std::vector<std::unique_ptr<Backend>> own, Team& team, bool profile)
      : Joined(std::move(own), profile), team_(team) {}

  void load(std::span<const Dataset> sets) override {
    note_layout(sets.front());
    backend(0).load(sets);
  }

  std::unique_ptr<Scorer> make_scorer(const ScoringPlan& plan) override { return backend(0).make_scorer(plan); }
  std::unique_ptr<Grower> make_grower(const GrowthPlan& plan) override {
    return lead(team_, backend(0).make_shard(plan), plan);
  }

 private:
  Team& team_;
};

class Devices final : public Joined {
 public:
  Devices(std::vector<std::unique_ptr<Backend>> backends, std::vector<double> shares, bool profile)
      : Joined(std::move(backends), profile), shares_(std::move(shares)) {}

  // A device whose part is empty stays out of the team.
  void load(std::span<const Dataset> sets) override {
    note_layout(sets.front());
    parts_.clear();
    const std::vector<std::size_t> cuts = cut_rows(sets.front(), shares_);
    for (std::size_t device = 0; device < shares_.size(); ++device) {
      if (cuts[device] < cuts[device + 1]) parts_.push_back({device, cuts[device], cuts[device + 1]});
    }
    threads_ = std::make_unique<Threads>(parts_.size());
    threads_->run([&](std::size_t rank) {
      std::vector<Dataset> own(sets.begin(), rank == 0 ? sets.end() : sets.begin() + 1);
      own.front() = slice_rows(sets.front(), parts_[rank].first, parts_[rank].end);
      backend(parts_[rank].device).load(own);
    });
  }

  std::unique_ptr<Scorer> make_scorer(const ScoringPlan& plan) override {
    std::vector<std::unique_ptr<Scorer>> scorers(parts_.size());
    threads_->run([&](std::size_t rank) {
      ScoringPlan own = plan;
      own.team = &threads_->team(rank);
      scorers[rank] = backend(parts_[rank].device).make_scorer(own);
    });
    return join_scorers(*threads_, std::move(scorers));
  }

  std::unique_ptr<Grower> make_grower(const GrowthPlan& plan) override {
    if (parts_.size() == 1) return backend(parts_.front().device).make_grower(plan);
    std::vector<std::unique_ptr<Shard>> shards(parts_.size());
    threads_->run([&](std::size_t rank) { shards[rank] = backend(parts_[rank].device).make_shard(plan); });
    // Their sums all lie in this process's memory, so one search reads them there.
    return lead(Team::alone(), join_shards(*threads_, std::move(shards)), plan);
  }

 private:
  struct Part {
    std::size_t device;
    std::size_t first;
    std::size_t end;
  };

  std::vector<double> shares_;
  std::vector<Part> parts_;  // by member
  std::unique_ptr<Threads> threads_;
};

}  // namespace

std::unique_ptr<Backend> join_team(std::unique_ptr<Backend> backend, Team& team, bool profile) {
  std::vector<std::unique_ptr<Backend>> own;
  own.push_back(std::move(backend));
  return std::make_unique<Member>(std::move(own), team, profile);
}

std::unique_ptr<Backend> join_devices(std::vector<std::unique_ptr<Backend>> backends, std::vector<double> shares,
                                      bool profile) {
  return std::make_unique<Devices>(std::move(backends), std::move(shares), profile);
}

std::string list_names(const std::vector<std::string>& names) {
  std::string list;
  for (auto name = names.begin(); name != names.end(); ++name) {
    if (std::find(names.begin(), name, *name) != name) continue;
    const auto count = std::ranges::count(names, *name);
    list += (list.empty() ? "" : ", ") + (count == 1 ? *name : fmt::format("{} x {}", count, *name));
  }
  return list;
}

}  // namespace trainer::cluster
