// Finds a key's place in an array by its hash. The keys stay where they are, so a search reads one slot and one key.
#pragma once

#include <bit>
#include <cstddef>
#include <vector>

#include "shaders/common/layout.h"

namespace trainer {

class PlaceFinder {
 public:
  // Of equal keys, the first is found.
  template <typename HashAt>
  PlaceFinder(std::size_t count, const HashAt& hash_at) : slots_(std::bit_ceil(3 * count + 2), kNone) {
    for (u32 place = 0; place < count; ++place) slots_[slot_of(hash_at(place), [](u32) { return false; })] = place;
  }

  // kNone if no place has the key.
  template <typename HasKey>
  [[nodiscard]] u32 find(u64 hash, const HasKey& has_key) const {
    return slots_[slot_of(hash, has_key)];
  }

  // Where the key is unless it met another: kNone if no place has it. With no branch, many of these overlap.
  [[nodiscard]] u32 guess(u64 hash) const { return slots_[first_slot(hash)]; }

 private:
  [[nodiscard]] std::size_t first_slot(u64 hash) const {
    return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15 >> (64 - std::countr_zero(slots_.size()));
  }

  template <typename HasKey>
  [[nodiscard]] std::size_t slot_of(u64 hash, const HasKey& has_key) const {
    std::size_t slot = first_slot(hash);
    while (slots_[slot] != kNone && !has_key(slots_[slot])) slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  std::vector<u32> slots_;
};

}  // namespace trainer
