// Brings read-only pages from host memory to the device, in the same order again and again. They take turns in two
// slots: while a graph works on one, the device's copy engine fills the other. The first pages of the next pass arrive
// while the host is still busy with the results of this one.
//
//   copies:  | page 0 | page 1 | page 2 | page 3 | page 0 | page 1 |      | page 2 |
//   graphs:           | 0 |    | 1 |    | 2 |    | 3 |    ..the host..| 0 | 1 |    | 2 |
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "engine/compute/graph.h"

namespace trainer::compute {

class Conveyor {
 public:
  // Each slot can hold the largest page.
  Conveyor(Device device, std::vector<Buffer> pages, const std::array<Buffer, 2>& slots);
  Conveyor(const Conveyor&) = delete;
  Conveyor& operator=(const Conveyor&) = delete;
  ~Conveyor();

  // Where the graph that is submitted for this page finds it.
  [[nodiscard]] Buffer place_of(std::size_t page) const;
  // Waits for nothing: the device holds the graph back until the page is there.
  // Pages consist of is_wanted.size() equal parts, and those that this pass does not want may hold anything.
  Ticket submit(std::size_t page, Graph& graph, const std::vector<bool>& is_wanted = {true});

 private:
  struct Slot {
    Buffer memory;
    std::optional<std::size_t> page{};
    Ticket filled = 0;  // in the queue that copies
    Ticket used = 0;
  };

  void fetch(std::size_t page, const std::vector<bool>& is_wanted = {true});

  Device device_;
  std::vector<Buffer> pages_;
  std::array<Slot, 2> slots_;
};

}  // namespace trainer::compute
