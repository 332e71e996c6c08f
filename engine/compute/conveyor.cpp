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

void Conveyor::fetch(std::size_t page) {
  Slot& slot = slots_.at(page % slots_.size());
  if (slot.page == page) return;
  Context& context = device_.context();
  Queue& copies = context.copy_queue();
  Recording recording = copies.record(
      [&](VkCommandBuffer commands) { record_copy(context.gpu, commands, pages_[page], place_of(page)); });
  slot.filled = copies.submit(recording, {&context.queue, slot.used});
  slot.page = page;
  copies.recycle(recording);
}

Ticket Conveyor::submit(std::size_t page, Graph& graph) {
  fetch(page);
  Slot& slot = slots_.at(page % slots_.size());
  slot.used = graph.submit(slot.filled);
  fetch(page + slots_.size() < pages_.size() ? page + slots_.size() : page % slots_.size());
  return slot.used;
}

}  // namespace trainer::compute
