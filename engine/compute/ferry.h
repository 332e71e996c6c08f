// Small transfers that ride on a graph's own submission. They may differ from run to run of a graph that was recorded
// once, since a kernel copies whatever a list in mapped memory names.
//
//   ferry.add_arrival(graph, inputs);  ..the graph's steps..  ferry.add_departure(graph, results);
//
//   ferry.send(inputs.address(), values);
//   const auto receipt = ferry.fetch<u32>(results.address(), count);
//   ferry.load();
//   graph.run();
//   use(ferry.read(receipt));
#pragma once

#include <span>
#include <vector>

#include "engine/compute/graph.h"
#include "shaders/compute/parcel.h"

namespace trainer::compute {

// Addresses and sizes are multiples of 4 bytes. It serves any number of graphs, one in flight at a time.
class Ferry {
 public:
  template <typename T>
  struct Receipt {
    std::size_t offset_bytes = 0;
    std::size_t count = 0;
  };

  explicit Ferry(const Device& device);

  // The steps that write what is sent, and read what is fetched. Each lies within the given buffers.
  void add_arrival(Graph& graph, std::vector<Buffer> targets) const;
  void add_departure(Graph& graph, std::vector<Buffer> sources) const;

  template <typename Values>
  void send(std::uint64_t address, const Values& values) {
    send_bytes(address, std::as_bytes(std::span(values)));
  }

  // Values of one type that are fetched one after another also lie so. `clears` leaves zeros on the device.
  template <typename T>
  Receipt<T> fetch(std::uint64_t address, std::size_t count, bool clears = false) {
    return {fetch_bytes(address, count * sizeof(T), alignof(T), clears), count};
  }

  // Hands the transfers since the last call to the next run. The last run must have ended.
  void load();

  // From the end of that run until the next load.
  template <typename T>
  [[nodiscard]] std::span<const T> read(Receipt<T> receipt) const {
    return Tensor<T>(fetched_.slice_bytes(receipt.offset_bytes, receipt.count * sizeof(T))).host();
  }

 private:
  void send_bytes(std::uint64_t address, std::span<const std::byte> bytes);
  std::size_t fetch_bytes(std::uint64_t address, std::size_t size_bytes, std::size_t alignment, bool clears);
  void add_step(Graph& graph, std::size_t manifest, std::uint32_t groups, std::vector<Buffer> buffers) const;

  Device device_;
  Kernel kernel_;
  Tensor<Manifest> manifests_;  // of the arrival, then of the departure
  Tensor<std::byte> sent_;      // the parcels of both, then the values; this and the next grow as needed
  Tensor<std::byte> fetched_;

  // Until load, the host's end of a parcel is an offset.
  std::vector<Parcel> arriving_;
  std::vector<Parcel> departing_;
  std::vector<std::byte> values_;
  std::size_t fetched_bytes_ = 0;
};

}  // namespace trainer::compute
