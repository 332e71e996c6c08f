// Device memory, taken from the driver in blocks and handed out in ranges. Safe from any thread.
#pragma once

#include <volk.h>

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/compute/driver/gpu.h"
#include "engine/compute/driver/queue.h"
#include "engine/compute/tensor.h"

namespace trainer::compute {

// One allocation from the driver, with one buffer over all of it.
struct MemoryChunk {
  Placement placement = Placement::kDevice;
  std::size_t size_bytes = 0;
  Owned<VkDeviceMemory> memory;
  Owned<VkBuffer> buffer;
  std::uint64_t address = 0;
  std::byte* mapped = nullptr;              // null where the host has no access
  std::map<std::size_t, std::size_t> gaps;  // offset to size; no two touch
};

struct Range {
  MemoryChunk* block = nullptr;
  std::size_t offset_bytes = 0;
  std::size_t size_bytes = 0;
  const char* streamed_for = nullptr;  // the purpose of rows that the device had no room for
};

// Only blocks of Placement::kDevice count against the limit. Rows lie in those, or in blocks of kHostReads.
class MemoryPool {
 public:
  MemoryPool(const Gpu& gpu, Queue& queue) : gpu_(gpu), queue_(queue) {}
  // Also gives back the blocks that are empty, and counts the peak from here.
  void configure(const DeviceOptions& options);

  Range allocate(std::size_t size_bytes, Placement placement, const char* purpose);
  // The range is reused only after all that has been submitted so far is done.
  void release(const Range& range);
  MemoryUse use();
  void set_headroom(std::uint64_t bytes);
  std::string streaming_plan();

 private:
  struct Retired {
    Range range;
    Ticket ticket;
  };

  Range take(std::size_t size_bytes, Placement placement, const char* purpose);
  Range take_for_rows(std::size_t size_bytes, const char* purpose);
  Range take_streamed(std::size_t size_bytes, const char* purpose);
  std::optional<Range> take_gap(std::size_t size_bytes, Placement placement);
  void reclaim(bool wait);
  void drop_empty_blocks(std::size_t larger_than_bytes);
  void grow(std::size_t size_bytes, Placement placement, const char* purpose);
  VkResult add_block(std::size_t size_bytes, Placement placement);
  [[nodiscard]] std::size_t shared_block_bytes(Placement placement) const;
  [[nodiscard]] std::uint64_t free_bytes() const;
  [[nodiscard]] std::string limit_text() const;
  [[noreturn]] void fail_to_fit(std::size_t size_bytes, const char* purpose, const std::string& reason) const;

  const Gpu& gpu_;
  Queue& queue_;
  std::mutex mutex_;
  std::list<MemoryChunk> blocks_;
  std::vector<Retired> retired_;  // tickets ascend
  MemoryUse use_;
  std::map<std::string, std::uint64_t> streamed_bytes_;  // by purpose; none is 0
  std::uint64_t headroom_bytes_ = 0;
  std::uint64_t held_bytes_ = 0;
  std::uint64_t allocations_left_ = UINT64_MAX;  // for tests
};

}  // namespace trainer::compute
