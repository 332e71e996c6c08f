// Some of a run of rows, as one bit for each row of the run.
//
// A vector tests 32 rows' codes in the time that a list takes to move one row, so a node with a good share of the run
// is split faster as bits. Most of a tree's splits take a few rows off such a node, and only those few need listing.
#pragma once

#include <memory>

#include "engine/backend/cpu/grow/kernels.h"

namespace trainer::cpu {

class RowBits {
 public:
  RowBits() = default;
  // The whole run.
  RowBits(const Kernels& kernels, u32 first_row, u32 row_count);

  [[nodiscard]] u32 count() const { return count_; }
  [[nodiscard]] u32 run_rows() const { return run_rows_; }
  [[nodiscard]] u32 first_row() const { return first_row_; }
  // Whether these rows are split faster as bits than as a list.
  [[nodiscard]] bool is_dense() const { return count_ > run_rows_ / kDenseDivisor; }

  // Moves to the result the rows with is_taken[code] == 1. `is_taken` has kCodes entries. `codes` starts at the run's
  // first row, and may be read up to kWordRows past its last.
  RowBits take(const u8* codes, const u8* is_taken);
  // Likewise the rows in these lists, which ascend and may reach past the run.
  RowBits take(std::span<const std::span<const u32>> lists);
  // Ascending, in `room` for the count.
  std::span<u32> list(u32* room) const;
  // Also lists their values. `by_place` starts at the run's first row, and may be read up to 8 past its last.
  void list(u32* room, const u32* by_place, u32* values) const;
  // Sets values[row] for each row.
  void fill(u16 value, u16* values) const;

 private:
  static constexpr u32 kDenseDivisor = 32;

  [[nodiscard]] std::size_t word_count() const;
  // Of the same run, with its words unset.
  [[nodiscard]] RowBits make_alike() const;

  const Kernels* kernels_ = nullptr;
  u32 first_row_ = 0;
  u32 run_rows_ = 0;
  u32 count_ = 0;
  std::unique_ptr<u64[]> words_;  // whole cache lines of them
};

}  // namespace trainer::cpu
