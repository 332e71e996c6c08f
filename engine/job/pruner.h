// The median rule of a search. Rungs are at an eighth, a quarter and a half of the rounds, and a trial is pruned at one
// if it is behind more than half of the earlier trials that came that far.
//
// Trials may train side by side and report in any order. A verdict waits for the earlier trials while its own trains
// on, so the verdicts are those of one trial after another.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace trainer {

class Pruner {
 public:
  // With no rounds there are no rungs.
  explicit Pruner(int round_count);

  // Trials are numbered from 0, in the order of these calls.
  void add_trial() { trials_.emplace_back(); }
  // For each round that the trial has done and would go on from. True at a rung.
  bool report(std::size_t trial, int round, double loss);
  void end(std::size_t trial);

  // The number of the rung at which it is pruned, if that is known yet.
  [[nodiscard]] std::optional<std::size_t> pruned_at(std::size_t trial) const { return trials_[trial].pruned_at; }
  // Whether it has ended, and its verdict stands.
  [[nodiscard]] bool is_settled(std::size_t trial) const;

 private:
  struct Rung {
    int round = 0;
    std::size_t judged_count = 0;  // the trials before this are past it, or will never reach it
    std::vector<double> losses{};
  };
  struct Reports {
    std::vector<double> losses;  // by rung
    std::optional<std::size_t> pruned_at;
    bool ended = false;
  };

  void judge();

  std::vector<Rung> rungs_;
  std::vector<Reports> trials_;
};

}  // namespace trainer
