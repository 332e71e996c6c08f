#include "engine/objective/metrics/radix_sort.h"

#include <array>
#include <utility>

#include "engine/objective/over_rows.h"

namespace trainer {
namespace {

constexpr int kDigitBits = 11;
constexpr std::size_t kDigits = std::size_t{1} << kDigitBits;
constexpr std::size_t kLeastPiece = 16384;

void sort_by_digit(const std::vector<KeyedRow>& rows, u64 least, int shift, std::vector<KeyedRow>& sorted) {
  const auto digit = [=](const KeyedRow& row) { return ((row.key - least) >> shift) % kDigits; };
  const std::size_t grain = std::max(kLeastPiece, rows.size() / static_cast<std::size_t>(thread_count()) + 1);
  std::vector<std::array<u32, kDigits>> places((rows.size() + grain - 1) / grain);
  parallel_ranges(rows.size(), grain, [&](std::size_t begin, std::size_t end) {
    auto& counts = places[begin / grain];
    for (std::size_t index = begin; index < end; ++index) ++counts[digit(rows[index])];
  });
  u32 next = 0;
  for (std::size_t value = 0; value < kDigits; ++value) {
    for (auto& piece : places) next += std::exchange(piece[value], next);
  }
  parallel_ranges(rows.size(), grain, [&](std::size_t begin, std::size_t end) {
    auto& place = places[begin / grain];
    for (std::size_t index = begin; index < end; ++index) sorted[place[digit(rows[index])]++] = rows[index];
  });
}

}  // namespace

void radix_sort(std::vector<KeyedRow>& rows, std::vector<KeyedRow>& spare) {
  u64 least = ~u64{0};
  u64 greatest = 0;
  for (const KeyedRow& row : rows) {
    least = std::min(least, row.key);
    greatest = std::max(greatest, row.key);
  }
  spare.resize(rows.size());
  for (int shift = 0; !rows.empty() && shift <= top_bit(greatest - least); shift += kDigitBits) {
    sort_by_digit(rows, least, shift, spare);
    rows.swap(spare);
  }
}

}  // namespace trainer
