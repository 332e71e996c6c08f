// A device's shard of an array [plane][row] that the host holds whole, such as labels or scores [tree][row]. Each block
// of each device mirrors its own run of rows, so the host keeps one array however the rows are divided:
//
//   host:      | plane 0: a a b b b | plane 1: A A B B B |
//   shard a:   | a a A A |
//   shard b:   | b b b B B B |
//
// Only the calls that start with `sync` transfer anything.
#pragma once

#include <span>

#include "engine/compute/tensor.h"

namespace trainer::compute {

struct RowShare {
  std::size_t first = 0;
  std::size_t count = 0;
  std::size_t whole_count = 0;
};

template <typename T>
class Mirrored : public Tensor<T> {
 public:
  Mirrored() = default;
  // Like other arrays of rows, it is streamed if the device has no room.
  Mirrored(const Device& device, RowShare rows, std::size_t plane_count, const char* purpose)
      : Tensor<T>(device, plane_count * rows.count, purpose, Placement::kRows), rows_(rows) {}
  Mirrored(const Tensor<T>& tensor, RowShare rows) : Tensor<T>(tensor), rows_(rows) {}

  [[nodiscard]] Tensor<T> plane(std::size_t number) const { return this->slice(number * rows_.count, rows_.count); }

  void sync_to_device(std::span<const T> whole) const {
    for (std::size_t number = 0; number < plane_count(); ++number) plane(number).write(own_part(whole, number));
  }

  // Leaves the other shards' rows as they are.
  void sync_to_host(std::span<T> whole) const {
    for (std::size_t number = 0; number < plane_count(); ++number) plane(number).read(own_part(whole, number));
  }

 private:
  [[nodiscard]] std::size_t plane_count() const { return this->empty() ? 0 : this->size() / rows_.count; }

  template <typename Value>
  [[nodiscard]] std::span<Value> own_part(std::span<Value> whole, std::size_t number) const {
    return whole.subspan(number * rows_.whole_count + rows_.first, rows_.count);
  }

  RowShare rows_;
};

}  // namespace trainer::compute
