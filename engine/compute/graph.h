// A list of steps for a device, recorded at its first submission and replayed after that.
//
// Each step declares what it reads and writes. A barrier goes before a step whose ranges conflict with those of
// a step since the last barrier, and at both ends of the graph. Other steps may run at the same time.
//
// Drivers reset a device whose submission takes a second or two. So a graph goes out in several wherever the bytes
// that its steps declare pass DeviceInfo::submission_bytes. A single step is never cut.
//
// Each dispatch costs a GPU a fifth of a microsecond, even beside others. So steps between the same barriers that have
// the same size and the same STACKED kernel (shaders/prelude.glsl) go as one. Such steps are direct, and have no `z`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "engine/compute/device.h"
#include "engine/compute/tensor.h"

namespace trainer::compute {

inline constexpr std::size_t kMaxParamBytes = 128;

// The graph keeps these alive. A range that is both read and written is listed under `writes`.
struct Access {
  std::vector<Buffer> reads{};
  std::vector<Buffer> writes{};
  std::uint64_t more_work_bytes = 0;  // for a step that does much more than pass over these once
  std::size_t beside = 0;             // it needs no barrier after this many last steps, whatever ranges they share
};

struct Groups {
  std::uint32_t x = 1;
  std::uint32_t y = 1;
  std::uint32_t z = 1;
};

// The push constants of a step: any plain struct, copied when the step is added.
class Params {
 public:
  template <typename T>
  Params(const T& value) : bytes_(std::as_bytes(std::span(&value, 1))) {  // NOLINT(google-explicit-constructor)
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= kMaxParamBytes && sizeof(T) % 4 == 0);
  }
  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::span<const std::byte> bytes_;
};

// For one thread at a time. It may be changed or destroyed while in flight: what it submitted still runs.
class Graph {
 public:
  explicit Graph(const Device& device);
  Graph(Graph&&) noexcept;
  Graph& operator=(Graph&&) noexcept;
  ~Graph();

  // Steps of one name share a line of the profile. Steps with nothing to do are dropped.
  void dispatch(std::string_view name, Kernel kernel, Params params, Groups groups, Access access);
  // `groups` starts with three 32-bit counts, and is read when the step runs.
  void dispatch_indirect(std::string_view name, Kernel kernel, Params params, const Buffer& groups, Access access);
  void fill(std::string_view name, const Buffer& target, std::uint32_t word);
  void copy(std::string_view name, const Buffer& source, const Buffer& target);
  // Adds the steps of `other` with its own barriers only, from this graph's barrier number `first` on, or its start
  // for 0. They must not conflict with the steps that they come to run beside.
  void add_beside(const Graph& other, std::size_t first);
  void clear();

  // Does not wait. Submissions run in order, and one graph may be in flight several times.
  // It starts once `copy`, a ticket of the queue that only copies (conveyor.h), is done.
  Ticket submit(Ticket copy = 0);
  // Submits and waits.
  void run();

  // Barriers between its steps.
  [[nodiscard]] std::size_t barrier_count() const;
  // Differs between graphs, and after every change.
  [[nodiscard]] std::uint64_t revision() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace trainer::compute
