#include "engine/backend/cpu/grow/row_bits.h"

#include <algorithm>

#include "engine/backend/cpu/grow/buffer.h"

namespace trainer::cpu {

RowBits::RowBits(const Kernels& kernels, u32 first_row, u32 row_count)
    : kernels_(&kernels),
      first_row_(first_row),
      run_rows_(row_count),
      count_(row_count),
      words_(std::make_unique_for_overwrite<u64[]>(word_count())) {
  std::fill_n(words_.get(), row_count / kWordRows, ~u64{0});
  std::fill(words_.get() + row_count / kWordRows, words_.get() + word_count(), 0);
  words_[row_count / kWordRows] = (u64{1} << (row_count % kWordRows)) - 1;
}

std::size_t RowBits::word_count() const { return round_up(run_rows_ / kWordRows + 1, kCacheLineBytes / sizeof(u64)); }

RowBits RowBits::make_alike() const {
  RowBits other;
  other.kernels_ = kernels_;
  other.first_row_ = first_row_;
  other.run_rows_ = run_rows_;
  other.words_ = std::make_unique_for_overwrite<u64[]>(word_count());
  return other;
}

RowBits RowBits::take(const u8* codes, const u8* is_taken) {
  const std::size_t used = divide_up(run_rows_, kWordRows);
  RowBits taken = make_alike();
  taken.count_ = kernels_->take_bits({words_.get(), used}, codes, is_taken, taken.words_.get());
  std::fill(taken.words_.get() + used, taken.words_.get() + word_count(), 0);
  count_ -= taken.count_;
  return taken;
}

RowBits RowBits::take(std::span<const std::span<const u32>> lists) {
  RowBits taken = make_alike();
  std::fill_n(taken.words_.get(), word_count(), 0);
  u64* __restrict words = words_.get();
  u64* __restrict taken_words = taken.words_.get();
  const u32 first = first_row_;
  const u32 end = first + run_rows_;
  u32 count = 0;
  for (const std::span<const u32> list : lists) {
    for (auto row = std::ranges::lower_bound(list, first); row != list.end() && *row < end; ++row) {
      const u32 at = *row - first;
      const u64 bit = words[at / kWordRows] & (u64{1} << (at % kWordRows));
      words[at / kWordRows] ^= bit;
      taken_words[at / kWordRows] |= bit;
      count += bit != 0 ? 1 : 0;
    }
  }
  taken.count_ = count;
  count_ -= count;
  return taken;
}

std::span<u32> RowBits::list(u32* room) const {
  list(room, nullptr, nullptr);
  return {room, count_};
}

void RowBits::list(u32* room, const u32* by_place, u32* values) const {
  if (count_ != 0) kernels_->list_bits({words_.get(), word_count()}, first_row_, {room, count_}, by_place, values);
}

void RowBits::fill(u16 value, u16* values) const {
  kernels_->fill_bits(words_.get(), value, {values + first_row_, run_rows_});
}

}  // namespace trainer::cpu
