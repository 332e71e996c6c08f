// One feature's cells as they travel between members: each field takes only the bits that its largest value needs.
// A packed cell is count, hessian and gradient from the lowest bit up, in whole bytes. Past 8 it stays a Cell.
#pragma once

#include <cstddef>
#include <span>

#include "shaders/common/sums.h"

namespace trainer::cluster {

// Packing writes, and unpacking reads, up to this many bytes past the last cell.
inline constexpr std::size_t kPackingSlackBytes = 8;

// All zero where the cells are empty.
struct FieldBits {
  u8 count = 0;
  u8 hessian = 0;
  u8 gradient = 0;
};

FieldBits measure_cells(std::span<const Cell> cells);
std::size_t packed_bytes(FieldBits bits, std::size_t cell_count);

// Both return the place after the cells.
char* pack_cells(std::span<const Cell> cells, FieldBits bits, char* packed);
const char* add_packed_cells(const char* packed, std::span<Cell> sums);

// For cells that have not travelled.
void add_cells(std::span<const Cell> cells, Cell* sums);

}  // namespace trainer::cluster
