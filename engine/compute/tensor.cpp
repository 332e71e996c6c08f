#include "engine/compute/tensor.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

#include "engine/base/parallel.h"
#include "engine/compute/driver/context.h"
#include "engine/compute/graph.h"

namespace trainer::compute {
namespace {

// The host fills one slot of the staging ring while the device empties the others.
constexpr std::size_t kSlotCount = 3;
constexpr std::size_t kSlotBytes = 8 << 20;
constexpr std::size_t kThreadCopyBytes = 512 << 10;

void copy_bytes(const std::byte* source, std::byte* target, std::size_t size) {
  parallel_ranges(size, kThreadCopyBytes, [&](std::size_t begin, std::size_t end) {
    std::memcpy(target + begin, source + begin, end - begin);
  });
}

Ticket submit_copy(const Device& device, const char* name, const Buffer& source, const Buffer& target) {
  Graph graph(device);
  graph.copy(name, source, target);
  return graph.submit();
}

// Carries one transfer in pieces. Its slots come from the pool, so the next transfer finds them there.
class StagingRing {
 public:
  StagingRing(const Device& device, std::size_t size_bytes)
      : device_(device),
        size_bytes_(size_bytes),
        slot_bytes_(std::min<std::size_t>({size_bytes, kSlotBytes, device.info().max_allocation_bytes})),
        piece_count_((size_bytes + slot_bytes_ - 1) / slot_bytes_) {
    for (std::size_t i = 0; i < std::min(kSlotCount, piece_count_); ++i) {
      slots_.at(i) = Tensor<std::byte>(device, slot_bytes_, "a transfer", Placement::kHostReads);
    }
  }

  void upload(const std::byte* source, const Buffer& target) {
    for (std::size_t piece = 0; piece < piece_count_; ++piece) {
      device_.wait(ticket(piece));
      copy_bytes(source + offset(piece), slot(piece).host().data(), size(piece));
      ticket(piece) = submit_copy(device_, "upload", slot(piece), target.slice_bytes(offset(piece), size(piece)));
    }
  }

  void download(const Buffer& source, std::byte* target) {
    std::size_t next = 0;
    for (std::size_t piece = 0; piece < piece_count_; ++piece) {
      for (; next < std::min(piece_count_, piece + kSlotCount); ++next) {
        ticket(next) = submit_copy(device_, "download", source.slice_bytes(offset(next), size(next)), slot(next));
      }
      device_.wait(ticket(piece));
      copy_bytes(slot(piece).host().data(), target + offset(piece), size(piece));
    }
  }

 private:
  [[nodiscard]] std::size_t offset(std::size_t piece) const { return piece * slot_bytes_; }
  [[nodiscard]] std::size_t size(std::size_t piece) const { return std::min(slot_bytes_, size_bytes_ - offset(piece)); }
  [[nodiscard]] Tensor<std::byte> slot(std::size_t piece) const {
    return slots_.at(piece % kSlotCount).prefix(size(piece));
  }
  Ticket& ticket(std::size_t piece) { return tickets_.at(piece % kSlotCount); }

  const Device& device_;
  std::size_t size_bytes_;
  std::size_t slot_bytes_;
  std::size_t piece_count_;
  std::array<Tensor<std::byte>, kSlotCount> slots_;
  std::array<Ticket, kSlotCount> tickets_{};
};

}  // namespace

Buffer::Buffer(const Device& device, std::size_t size_bytes, const char* purpose, Placement placement)
    : size_bytes_(size_bytes) {
  if (size_bytes > 0) allocation_ = std::make_shared<Allocation>(device, size_bytes, placement, purpose);
}

std::uint64_t Buffer::address() const {
  return allocation_ ? allocation_->range.block->address + allocation_->range.offset_bytes + offset_bytes_ : 0;
}

bool Buffer::streamed() const { return allocation_ && allocation_->range.streamed_for != nullptr; }

std::byte* Buffer::mapped() const {
  if (!allocation_) return nullptr;
  const Range& range = allocation_->range;
  if (range.block->mapped == nullptr) throw std::logic_error("this tensor is not visible to the host");
  return range.block->mapped + range.offset_bytes + offset_bytes_;
}

Buffer Buffer::slice_bytes(std::size_t offset, std::size_t size_bytes) const {
  if (offset > size_bytes_ || size_bytes > size_bytes_ - offset) throw std::out_of_range("a slice leaves its tensor");
  Buffer slice = *this;
  slice.offset_bytes_ += offset;
  slice.size_bytes_ = size_bytes;
  return slice;
}

void Buffer::fill(std::uint32_t word) const {
  if (empty()) return;
  Graph graph(allocation_->device);
  graph.fill("fill", *this, word);
  graph.submit();
}

void Buffer::copy_from(const Buffer& source) const {
  if (source.size_bytes_ != size_bytes_) throw std::logic_error("a copy's source and target differ in size");
  if (empty()) return;
  if (&source.allocation_->device.context() == &allocation_->device.context()) {
    submit_copy(allocation_->device, "copy", source, *this);
    return;
  }
  std::vector<std::byte> carried(std::min(size_bytes_, kSlotCount * kSlotBytes));
  for (std::size_t offset = 0; offset < size_bytes_; offset += carried.size()) {
    const std::span piece(carried.data(), std::min(carried.size(), size_bytes_ - offset));
    source.slice_bytes(offset, piece.size()).read_bytes(piece);
    slice_bytes(offset, piece.size()).write_bytes(piece);
  }
}

void Buffer::write_bytes(std::span<const std::byte> bytes) const {
  const Buffer target = slice_bytes(0, bytes.size());
  if (target.empty()) return;
  if (allocation_->range.block->mapped == nullptr) {
    StagingRing(allocation_->device, bytes.size()).upload(bytes.data(), target);
    return;
  }
  allocation_->device.wait_idle();
  copy_bytes(bytes.data(), mapped(), bytes.size());
}

void Buffer::read_bytes(std::span<std::byte> bytes) const {
  const Buffer source = slice_bytes(0, bytes.size());
  if (source.empty()) return;
  if (allocation_->range.block->mapped == nullptr) {
    StagingRing(allocation_->device, bytes.size()).download(source, bytes.data());
    return;
  }
  allocation_->device.wait_idle();
  copy_bytes(mapped(), bytes.data(), bytes.size());
}

}  // namespace trainer::compute
