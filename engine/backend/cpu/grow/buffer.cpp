#include "engine/backend/cpu/grow/buffer.h"

#include <sys/mman.h>

#include <new>

namespace trainer::cpu {

void* allocate_aligned(std::size_t size_bytes) {
  constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
  const bool is_huge = size_bytes >= kHugePageBytes / 2;
  const std::size_t alignment = is_huge ? kHugePageBytes : kCacheLineBytes;
  const std::size_t padded_bytes = size_bytes == 0 ? alignment : round_up(size_bytes, alignment);
  void* memory = std::aligned_alloc(alignment, padded_bytes);
  if (memory == nullptr) throw std::bad_alloc();
  // Only advice: without huge pages, scattered reads miss the TLB more often.
  if (is_huge) madvise(memory, padded_bytes, MADV_HUGEPAGE);
  return memory;
}

}  // namespace trainer::cpu
