#include "engine/backend/vulkan/score/steps.h"

#include <algorithm>
#include <array>
#include <utility>

namespace trainer::vulkan {

compute::Graph& Sequence::run_to_last(Lane& lane) {
  for (std::size_t index = 0; index < host_work_.size(); ++index) {
    lane.submit(graphs_[index]);
    lane.wait();
    host_work_[index]();
  }
  return graphs_.back();
}

u64 Steps::reads(const compute::Buffer& buffer) { return next_access_.reads.emplace_back(buffer).address(); }

u64 Steps::writes(const compute::Buffer& buffer) { return next_access_.writes.emplace_back(buffer).address(); }

void Steps::uses(const compute::Access& access) {
  for (const compute::Buffer& buffer : access.reads) reads(buffer);
  for (const compute::Buffer& buffer : access.writes) writes(buffer);
  next_access_.more_work_bytes += access.more_work_bytes;
}

void Steps::add_dispatch(const char* name, compute::KernelSpec kernel, compute::Params params, compute::Groups groups) {
  groups.z = std::max(groups_for(groups.x, std::min(device_.info().max_workgroups, 1U << 30)), 1U);
  groups.x = groups_for(groups.x, groups.z);
  std::array<std::byte, compute::kMaxParamBytes> bytes{};
  std::ranges::copy(params.bytes(), bytes.begin());
  const auto is_same = [&](const compute::KernelSpec& other) {
    return other.shader == kernel.shader && other.constants == kernel.constants;
  };
  if (std::ranges::none_of(kernels_, is_same)) kernels_.push_back(kernel);
  steps_.emplace_back([=, device = device_, access = std::exchange(next_access_, {})](Sequence& sequence) {
    sequence.graphs_.back().dispatch(name, device.kernel(kernel), bytes, groups, access);
  });
}

void Steps::clear(const char* name, const compute::Buffer& target) {
  steps_.emplace_back([=](Sequence& sequence) { sequence.graphs_.back().fill(name, target, 0); });
}

void Steps::copy(const char* name, const compute::Buffer& source, const compute::Buffer& target) {
  steps_.emplace_back([=](Sequence& sequence) { sequence.graphs_.back().copy(name, source, target); });
}

void Steps::product(const char* name, const compute::MatrixProduct& matrices) {
  steps_.emplace_back([=, device = device_](Sequence& sequence) {
    compute::add_product(device, sequence.graphs_.back(), name, matrices);
  });
}

void Steps::on_host(std::function<void()> work) {
  steps_.emplace_back([work = std::move(work), device = device_](Sequence& sequence) {
    sequence.host_work_.push_back(work);
    sequence.graphs_.emplace_back(device);
  });
}

Sequence Steps::sequence() const {
  device_.compile(kernels_);
  Sequence sequence(device_);
  for (const auto& add : steps_) add(sequence);
  return sequence;
}

}  // namespace trainer::vulkan
