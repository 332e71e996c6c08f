// Sums of narrow gradients, hessians and row counts, and their 16-byte form in histograms.
#ifndef SHADERS_COMMON_SUMS_H
#define SHADERS_COMMON_SUMS_H

#include "shaders/common/portable.h"

SHARED_BEGIN

struct Sums {
  i64 gradient;  // magnitude below 2^47
  i64 hessian;   // below 2^47
  i64 count;     // below 2^32
};

// first = gradient + count * 2^48 and second = hessian + count * 2^32, both modulo 2^64. Cells add and
// subtract word by word, with no carry between the words. `first` gives the count's low 16 bits, which
// tell the hessian's high bits from the count where they overlap in `second`.
struct Cell {
  u64 first;
  u64 second;
};
SHARED_SIZE(Cell, 16)

SHARED_FN Cell make_cell(i64 gradient, u64 hessian, u32 count) {
  Cell cell;
  cell.first = u64(gradient) + (u64(count) << 48);
  cell.second = hessian + (u64(count) << 32);
  return cell;
}

SHARED_FN Cell empty_cell() { return make_cell(i64(0), 0UL, 0u); }

// Every row has a hessian of at least 1, so only an empty cell has no second word.
SHARED_FN bool is_empty(Cell cell) { return cell.second == 0UL; }

SHARED_FN Cell cell_plus(Cell a, Cell b) {
  a.first += b.first;
  a.second += b.second;
  return a;
}

SHARED_FN Cell cell_minus(Cell a, Cell b) {
  a.first -= b.first;
  a.second -= b.second;
  return a;
}

SHARED_FN Sums sums_of(Cell cell) {
  u32 first_high = u32(cell.first >> 32);
  u32 second_high = u32(cell.second >> 32);
  u32 hessian_high = (second_high - ((first_high + 0x8000u) >> 16)) & 0xffffu;
  Sums sums;
  sums.gradient = i64(cell.first << 16) >> 16;
  sums.hessian = i64((u64(hessian_high) << 32) | u64(u32(cell.second)));
  sums.count = i64(u64(second_high - hessian_high));
  return sums;
}

SHARED_FN u32 count_of(Cell cell) { return u32(sums_of(cell).count); }

SHARED_END

#endif
