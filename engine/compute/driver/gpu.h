// An open logical device, and the owner of each handle made from it.
#pragma once

#include <volk.h>

#include <string>
#include <utility>

#include "engine/compute/driver/adapter.h"
#include "engine/compute/driver/overrides.h"

namespace trainer::compute {

template <typename Handle>
class Owned {
 public:
  using Destroy = void (*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(VkDevice device, Handle handle, Destroy destroy) : device_(device), handle_(handle), destroy_(destroy) {}
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Owned() {
    if (handle_ != VK_NULL_HANDLE) destroy_(device_, handle_, nullptr);
  }

  [[nodiscard]] const Handle& get() const { return handle_; }

 private:
  VkDevice device_ = VK_NULL_HANDLE;
  Handle handle_ = VK_NULL_HANDLE;
  Destroy destroy_ = nullptr;
};

class Gpu {
 public:
  explicit Gpu(int index);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  [[nodiscard]] const Overrides& overrides() const { return overrides_; }
  [[nodiscard]] const Adapter& adapter() const { return adapter_; }
  [[nodiscard]] const DeviceInfo& info() const { return adapter_.info; }
  [[nodiscard]] VkDevice handle() const { return handle_; }
  [[nodiscard]] const VolkDeviceTable& api() const { return api_; }

  // Such as "device 0 (NVIDIA H100)": the start of every error.
  [[nodiscard]] std::string label() const;
  // `action` completes "could not ..".
  void check(VkResult result, const char* action) const;

  template <typename Handle, typename Info>
  Owned<Handle> create(VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                       typename Owned<Handle>::Destroy destroy, const Info& details, const char* action) const {
    Handle made = VK_NULL_HANDLE;
    check(make(handle_, &details, nullptr, &made), action);
    return {handle_, made, destroy};
  }

 private:
  Overrides overrides_;
  Adapter adapter_;
  VkDevice handle_ = VK_NULL_HANDLE;
  VolkDeviceTable api_{};
};

}  // namespace trainer::compute
