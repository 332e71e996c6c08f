#include "engine/backend/cpu/grow/row_bits.h"

#include <algorithm>

#include "engine/backend/cpu/grow/buffer.h"

namespace trainer::cpu {

RowBits::RowBits(const Kernels& kernels, u32 first_row, u32 row_count)
    : kernels_(&kernels),
      first_row_(first_row),
      run_rows_(row_count),
      count_(row_count),
      words_(round_up(row_count / kWordRows + 1, kCacheLineBytes / sizeof(u64))) {
  std::fill_n(words_.begin(), row_count / kWordRows, ~u64{0});
  words_[row_count / kWordRows] = (u64{1} << (row_count % kWordRows)) - 1;
}

RowBits RowBits::take(const u8* codes, const u8* is_taken) {
  RowBits taken = *this;
  taken.count_ = kernels_->take_bits(std::span(words_).first(divide_up(run_rows_, kWordRows)), codes, is_taken,
                                     taken.words_.data());
  count_ -= taken.count_;
  return taken;
}

std::span<u32> RowBits::list(u32* room) const {
  if (count_ != 0) kernels_->list_bits(words_, first_row_, room);
  return {room, count_};
}

void RowBits::fill(u16 value, u16* values) const {
  kernels_->fill_bits(words_.data(), value, {values + first_row_, run_rows_});
}

}  // namespace trainer::cpu
