// Bins for which a device has no room are kept in *pages*: small blocks of rows, packed, that never change. As many as
// fit stay on the device and the others cross the bus in every pass. Each in turn is unpacked into one scratch block.
//
// A packed page lies by *plane*, a byte a row. Columns with few codes share one:
//
//   codes:  | 255 | 255 |  4  |  4  |  2  |  8  | 255 |
//   plane:  |  0  |  1  |           2           |  3  |
//   bits:   | 0-7 | 0-7 | 0-1 | 2-3 |  4  | 5-7 | 0-7 |
#pragma once

#include <vector>

#include "engine/dataset/dataset.h"

namespace trainer::vulkan {

class PageFormat {
 public:
  explicit PageFormat(const Layout& layout);

  // As in UnpackParams.
  [[nodiscard]] const std::vector<u32>& fields() const { return fields_; }
  [[nodiscard]] u32 plane_count() const { return plane_count_; }
  [[nodiscard]] static u32 plane_words(std::size_t row_count);
  [[nodiscard]] std::size_t packed_bytes(std::size_t row_count) const;

  // Overwrites the first packed_bytes(count) of `packed`.
  void pack(const Dataset& data, std::size_t first, std::size_t count, std::span<u8> packed) const;

 private:
  std::vector<u32> fields_;
  u32 plane_count_ = 0;
};

}  // namespace trainer::vulkan
