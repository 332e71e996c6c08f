// A vector with a copy on the host and one on a device. It is transferred only when the other side has
// written, and only by the calls that start with `sync`. The device address never changes.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "engine/compute/tensor.h"

namespace trainer::compute {

template <typename T>
class Mirrored {
 public:
  Mirrored() = default;
  Mirrored(const Device& device, std::vector<T> values, const char* purpose)
      : host_(std::move(values)), device_(device, host_.size(), purpose) {}

  [[nodiscard]] std::size_t size() const { return host_.size(); }
  // For recording graphs. Transfers nothing.
  [[nodiscard]] const Tensor<T>& tensor() const { return device_; }

  std::span<const T> sync_to_host() {
    if (newer_ == Side::kDevice) {
      device_.read(host_);
      newer_ = Side::kNeither;
    }
    return host_;
  }

  const Tensor<T>& sync_to_device() {
    if (newer_ == Side::kHost) {
      device_.write(host_);
      newer_ = Side::kNeither;
    }
    return device_;
  }

  std::span<T> sync_for_host_write() {
    sync_to_host();
    newer_ = Side::kHost;
    return host_;
  }

  const Tensor<T>& sync_for_device_write() {
    sync_to_device();
    newer_ = Side::kDevice;
    return device_;
  }

 private:
  enum class Side { kNeither, kHost, kDevice };

  std::vector<T> host_;
  Tensor<T> device_;
  Side newer_ = Side::kHost;
};

}  // namespace trainer::compute
