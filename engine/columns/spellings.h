// Numbers the distinct spellings in one column of a batch, so that each is decoded only once.
#pragma once

#include <array>
#include <cstring>
#include <string_view>
#include <vector>

#include "engine/base/checksum.h"
#include "shaders/common/layout.h"
#include "shaders/common/random.h"

namespace trainer {

class Spellings {
 public:
  // Codes count from 0 in order of first appearance. `text` must lie in a PaddedText that outlives this.
  u32 code_of(std::string_view text) {
    const Start start = start_of(text);
    u64 hash = start[0] + start[1] * 0x9e3779b97f4a7c15 + (start[2] + 31 * start[3]) * 0xbf58476d1ce4e5b9;
    hash = text.size() > sizeof(Start) ? checksum(text) : mix64(hash);
    std::size_t slot = hash & (slots_.size() - 1);
    for (; slots_[slot] != kNone; slot = (slot + 1) & (slots_.size() - 1)) {
      const Known& known = known_[slots_[slot]];
      const u64 difference = (known.start[0] ^ start[0]) | (known.start[1] ^ start[1]) | (known.start[2] ^ start[2]) |
                             (known.start[3] ^ start[3]) | (known.text.size() ^ text.size());
      if (difference == 0 && (text.size() <= sizeof(Start) || known.text == text)) return slots_[slot];
    }
    slots_[slot] = static_cast<u32>(known_.size());
    known_.push_back({start, text, hash});
    if (known_.size() * 4 > slots_.size()) grow();
    return static_cast<u32>(known_.size() - 1);
  }

 private:
  // A text's first bytes, then zeros. Most texts fit, and are compared without a branch on their length.
  using Start = std::array<u64, 4>;

  struct Known {
    Start start;
    std::string_view text;
    u64 hash;
  };

  static Start start_of(std::string_view text) {
    static constexpr std::array<i64, 8> kOnesThenZeros = {-1, -1, -1, -1, 0, 0, 0, 0};
    const std::size_t size = min(text.size(), sizeof(Start));
    Start start;
    Start mask;
    std::memcpy(&start, text.data(), sizeof(Start));
    std::memcpy(&mask, reinterpret_cast<const char*>(kOnesThenZeros.data()) + sizeof(Start) - size, sizeof(Start));
    return {start[0] & mask[0], start[1] & mask[1], start[2] & mask[2], start[3] & mask[3]};
  }

  void grow() {
    slots_.assign(slots_.size() * 4, kNone);
    for (u32 code = 0; code < known_.size(); ++code) {
      std::size_t slot = known_[code].hash & (slots_.size() - 1);
      while (slots_[slot] != kNone) slot = (slot + 1) & (slots_.size() - 1);
      slots_[slot] = code;
    }
  }

  std::vector<u32> slots_ = std::vector<u32>(256, kNone);
  std::vector<Known> known_;
};

}  // namespace trainer
