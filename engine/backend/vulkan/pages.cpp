#include "engine/backend/vulkan/pages.h"

#include <algorithm>
#include <bit>

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "shaders/page/state.h"

namespace trainer::vulkan {

PageFormat::PageFormat(const Layout& layout) : fields_(layout.row_bytes()) {
  constexpr u32 kMostPlanes = 1 << 16;
  u32 used_bits = 8;
  for (std::size_t column = 0; column < layout.columns.size(); ++column) {
    const auto bits = static_cast<u32>(std::bit_width(layout.columns[column].cell_count | 1));
    if (used_bits + bits > 8) {
      used_bits = 0;
      if (++plane_count_ > kMostPlanes) fail(Fault::kDevice, "rows this wide cannot be paged; use --backend cpu");
    }
    fields_[column] = make_field(plane_count_ - 1, used_bits, bits);
    used_bits += bits;
  }
}

u32 PageFormat::plane_words(std::size_t row_count) {
  return static_cast<u32>((row_count + kRunRows - 1) / kRunRows * (kRunRows / sizeof(u32)));
}

std::size_t PageFormat::packed_bytes(std::size_t row_count) const {
  return std::size_t{plane_count_} * plane_words(row_count) * sizeof(u32);
}

void PageFormat::pack(const Dataset& data, std::size_t first, std::size_t count, std::span<u8> packed) const {
  const std::size_t row_bytes = fields_.size();
  const std::size_t plane_bytes = plane_words(count) * sizeof(u32);
  parallel_ranges(count, std::size_t{32} * kRunRows, [&](std::size_t begin, std::size_t end) {
    for (std::size_t run = begin; run < end; run += kRunRows) {
      const std::size_t rows = min<std::size_t>(kRunRows, end - run);
      for (std::size_t column = 0; column < data.layout->columns.size(); ++column) {
        const u8* codes = &data.bins[(first + run) * row_bytes + column];
        u8* bytes = &packed[field_plane(fields_[column]) * plane_bytes + run];
        const u32 shift = field_shift(fields_[column]);
        if (shift == 0) std::fill_n(bytes, kRunRows, 0);
        for (std::size_t row = 0; row < rows; ++row) bytes[row % 32 * 4 + row / 32] |= codes[row * row_bytes] << shift;
      }
    }
  });
}

}  // namespace trainer::vulkan
