#include "engine/compute/conveyor.h"

#include <utility>

#include "engine/compute/driver/context.h"

namespace trainer::compute {

Conveyor::Conveyor(Device device, std::vector<Buffer> pages, const std::array<Buffer, 2>& slots)
    : device_(std::move(device)), pages_(std::move(pages)) {
  // The slots' earlier users, and whatever wrote the pages, come first.
  for (std::size_t i = 0; i < slots.size(); ++i)
    slots_.at(i) = {.memory = slots.at(i), .used = device_.context().queue.last()};
}

// The pool knows nothing of the copies that are still on their way.
Conveyor::~Conveyor() { device_.context().copy_queue().drain(); }

Buffer Conveyor::place_of(std::size_t page) const {
  return slots_.at(page % slots_.size()).memory.slice_bytes(0, pages_[page].size_bytes());
}

void Conveyor::fetch(std::size_t page, const std::vector<bool>& is_wanted) {
  Slot& slot = slots_.at(page % slots_.size());
  if (slot.page == page) return;
  Context& context = device_.context();
  Queue& copies = context.copy_queue();
  const std::size_t part_bytes = pages_[page].size_bytes() / is_wanted.size();
  Recording recording = copies.record([&](VkCommandBuffer commands) {
    for (std::size_t first = 0, end = 0; first < is_wanted.size(); first = ++end) {
      while (end < is_wanted.size() && is_wanted[end]) ++end;
      if (end == first) continue;
      const auto run_of = [&](const Buffer& all) {
        return all.slice_bytes(first * part_bytes, (end - first) * part_bytes);
      };
      record_copy(context.gpu, commands, run_of(pages_[page]), run_of(slot.memory));
    }
  });
  slot.filled = copies.submit(recording, {&context.queue, slot.used});
  slot.page = page;
  copies.recycle(recording);
}

Ticket Conveyor::submit(std::size_t page, Graph& graph, const std::vector<bool>& is_wanted) {
  fetch(page);
  Slot& slot = slots_.at(page % slots_.size());
  slot.used = graph.submit(slot.filled);
  if (page + slots_.size() < pages_.size()) {
    fetch(page + slots_.size(), is_wanted);
  } else {
    fetch(page % slots_.size());  // whole, since what the next pass wants is not known
  }
  return slot.used;
}

}  // namespace trainer::compute
