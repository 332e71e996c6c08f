// How a team divides its work. Every member must have the same values. None changes a tree; tests use extreme ones
// to reach every path.
#pragma once

#include <cstddef>

namespace trainer::cluster {

struct TeamTuning {
  // Expanding nodes that may prove unneeded makes fewer waves, and so fewer exchanges.
  bool look_ahead = true;
  // A wave whose histograms are larger than this takes several exchanges.
  std::size_t exchange_bytes = std::size_t{64} << 20;
  // On each member. Once it is spent, both children of a node are summed from their rows.
  std::size_t histogram_budget_bytes = std::size_t{1} << 30;
  // The cells that one thread adds up and searches at a time: few, so that a wave of one node has work for many.
  std::size_t piece_cells = 512;
};

}  // namespace trainer::cluster
