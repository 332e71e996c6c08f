// Text that vector code may read, and the cells in it.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "engine/columns/vector_text.h"
#include "shaders/common/layout.h"

namespace trainer {

// A copy of some text with padding round it and a line feed after it, so that scans need no bounds checks.
class PaddedText {
 public:
  PaddedText() = default;
  explicit PaddedText(std::string_view text) { assign(text); }

  // The caller fills the result. What was there stays, as far as it fits.
  std::span<char> reset(std::size_t size_bytes) {
    const std::size_t room = size_bytes + 2 * kTextPadding + 1;
    if (bytes_.size() < room) bytes_.resize(room);
    size_ = static_cast<u32>(size_bytes);
    data()[size_] = '\n';
    return {data(), size_bytes};
  }
  void assign(std::string_view text) { text.copy(reset(text.size()).data(), text.size()); }

  [[nodiscard]] char* data() { return bytes_.data() + kTextPadding; }
  [[nodiscard]] const char* data() const { return bytes_.data() + kTextPadding; }
  [[nodiscard]] u32 size() const { return size_; }

 private:
  std::vector<char> bytes_;
  u32 size_ = 0;
};

// Offsets into a PaddedText.
struct CellSpan {
  u32 begin;
  u32 end;
};

}  // namespace trainer
