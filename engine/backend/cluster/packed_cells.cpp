// Packed cells start with their count bits in one byte and, unless that is 0, the other two widths.
#include "engine/backend/cluster/packed_cells.h"

#include <bit>
#include <cstring>

namespace trainer::cluster {
namespace {

constexpr FieldBits kWholeCells{32, 48, 48};

u32 total_bits(FieldBits bits) { return u32{bits.count} + bits.hessian + bits.gradient; }
std::size_t cell_bytes(FieldBits bits) { return (total_bits(bits) + 7) / 8; }

template <typename T>
T load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

}  // namespace

FieldBits measure_cells(std::span<const Cell> cells) {
  u64 sign_changes = 0;  // a gradient needs the bits up to the highest that differs from the one above it
  u64 seconds = 0;
  u64 overlaps = 0;  // with many rows or fine pairs, a hessian reaches into the count's half of Cell::second
  for (const Cell& cell : cells) {
    sign_changes |= cell.first ^ (cell.first << 1);
    seconds |= cell.second;
    overlaps |= ((cell.first + (u64{1} << 47)) >> 48) ^ (cell.second >> 32);
  }
  if (seconds == 0) return {};
  const FieldBits bits{static_cast<u8>(std::bit_width(seconds >> 32)),
                       static_cast<u8>(std::bit_width(static_cast<u32>(seconds))),
                       static_cast<u8>(std::bit_width(sign_changes << 16 >> 16 | 1))};
  return overlaps == 0 && total_bits(bits) <= 64 ? bits : kWholeCells;
}

std::size_t packed_bytes(FieldBits bits, std::size_t cell_count) {
  return bits.count == 0 ? 1 : sizeof(bits) + cell_count * cell_bytes(bits);
}

char* pack_cells(std::span<const Cell> cells, FieldBits bits, char* packed) {
  std::memcpy(packed, &bits, sizeof(bits));
  if (bits.count == 0) return packed + 1;
  packed += sizeof(bits);
  const std::size_t step = cell_bytes(bits);
  if (step == sizeof(Cell))
    return static_cast<char*>(std::memcpy(packed, cells.data(), cells.size_bytes())) + cells.size_bytes();
  for (const Cell cell : cells) {
    const u64 word = (cell.first << bits.hessian | static_cast<u32>(cell.second)) << bits.count | cell.second >> 32;
    std::memcpy(packed, &word, sizeof(word));
    packed += step;
  }
  return packed;
}

const char* add_packed_cells(const char* packed, std::span<Cell> sums) {
  if (*packed == 0) return packed + 1;
  const auto bits = load<FieldBits>(packed);
  packed += sizeof(bits);
  const std::size_t step = cell_bytes(bits);
  if (step == sizeof(Cell)) {
    for (std::size_t cell = 0; cell < sums.size(); ++cell)
      sums[cell] = cell_plus(sums[cell], load<Cell>(packed + cell * step));
    return packed + sums.size_bytes();
  }
  const u64 count_mask = (u64{1} << bits.count) - 1;
  const u64 hessian_mask = (u64{1} << bits.hessian) - 1;
  const u32 spare_bits = 64 - total_bits(bits);
  for (Cell& sum : sums) {
    const auto word = load<u64>(packed);
    const i64 gradient = static_cast<i64>(word << spare_bits) >> (64 - bits.gradient);
    sum = cell_plus(sum, make_cell(gradient, word >> bits.count & hessian_mask, static_cast<u32>(word & count_mask)));
    packed += step;
  }
  return packed;
}

void add_cells(std::span<const Cell> cells, Cell* sums) {
  for (std::size_t cell = 0; cell < cells.size(); ++cell) sums[cell] = cell_plus(sums[cell], cells[cell]);
}

}  // namespace trainer::cluster
