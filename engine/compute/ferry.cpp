#include "engine/compute/ferry.h"

#include <algorithm>
#include <utility>

namespace trainer::compute {
namespace {

void add_parcels(std::vector<Parcel>& parcels, u64 source, u64 target, std::size_t size_bytes, bool clears) {
  constexpr std::size_t kParcelBytes = kParcelWords * sizeof(u32);
  for (std::size_t at = 0; at < size_bytes; at += kParcelBytes) {
    parcels.push_back({.source = source + at,
                       .target = target + at,
                       .word_count = static_cast<u32>(std::min(kParcelBytes, size_bytes - at) / sizeof(u32)),
                       .clears = clears ? 1U : 0U,
                       .padding = 0});
  }
}

void make_room(const Device& device, Tensor<std::byte>& tensor, std::size_t size_bytes, Placement placement) {
  if (tensor.size() >= size_bytes) return;
  const std::size_t roomy_bytes =
      std::min<std::size_t>(size_bytes + size_bytes / 2, device.info().max_allocation_bytes);
  tensor = {device, std::max(size_bytes, roomy_bytes), "a transfer", placement};
}

}  // namespace

Ferry::Ferry(const Device& device)
    : device_(device),
      kernel_(device.kernel({"compute/ferry"})),
      manifests_(device, 2, "a transfer", Placement::kHostWrites) {}

void Ferry::add_step(Graph& graph, std::size_t manifest, std::uint32_t groups, std::vector<Buffer> buffers) const {
  graph.dispatch("transfer", kernel_, manifests_.slice(manifest, 1).address(), {device_.info().software ? 8 : groups},
                 {{manifests_}, std::move(buffers)});
}

void Ferry::add_arrival(Graph& graph, std::vector<Buffer> targets) const { add_step(graph, 0, 16, std::move(targets)); }

void Ferry::add_departure(Graph& graph, std::vector<Buffer> sources) const {
  add_step(graph, 1, 128, std::move(sources));
}

void Ferry::send_bytes(std::uint64_t address, std::span<const std::byte> bytes) {
  add_parcels(arriving_, values_.size(), address, bytes.size(), false);
  values_.insert(values_.end(), bytes.begin(), bytes.end());
}

std::size_t Ferry::fetch_bytes(std::uint64_t address, std::size_t size_bytes, std::size_t alignment, bool clears) {
  const std::size_t offset = (fetched_bytes_ + alignment - 1) / alignment * alignment;
  add_parcels(departing_, address, offset, size_bytes, clears);
  fetched_bytes_ = offset + size_bytes;
  return offset;
}

void Ferry::load() {
  const std::size_t list_bytes = (arriving_.size() + departing_.size()) * sizeof(Parcel);
  make_room(device_, sent_, list_bytes + values_.size(), Placement::kHostWrites);
  make_room(device_, fetched_, std::exchange(fetched_bytes_, 0), Placement::kHostReads);
  for (Parcel& parcel : arriving_) parcel.source += sent_.address() + list_bytes;
  for (Parcel& parcel : departing_) parcel.target += fetched_.address();
  manifests_.host()[0] = {sent_.address(), static_cast<u32>(arriving_.size()), 0};
  manifests_.host()[1] = {sent_.address() + arriving_.size() * sizeof(Parcel), static_cast<u32>(departing_.size()), 0};
  std::byte* place = sent_.host().data();
  for (const std::span<const std::byte> part :
       {std::as_bytes(std::span(arriving_)), std::as_bytes(std::span(departing_)), std::as_bytes(std::span(values_))}) {
    place = std::ranges::copy(part, place).out;
  }
  arriving_.clear();
  departing_.clear();
  values_.clear();
}

}  // namespace trainer::compute
