#include "engine/backend/cpu/score/order.h"

#include <array>

#include "engine/backend/cpu/score/vectorized.h"
#include "shaders/common/score.h"

namespace trainer::cpu {
namespace {

// Up to this size, counting each row's betters with vector instructions beats a sort's mispredicted branches.
constexpr u32 kCountedBits = 8;
constexpr u32 kCountedRows = 1U << kCountedBits;
constexpr u32 kLanes = 16;

void order_by_counting(std::span<const i64> scores, std::span<KeyedRow> order) {
  const auto count = static_cast<u32>(scores.size());
  const u32 padded = (count + kLanes - 1) / kLanes * kLanes;
  std::array<i64, kCountedRows> keys;
  for (u32 row = 0; row < count; ++row) keys[row] = static_cast<i64>(order_key(scores[row]) << kCountedBits | row);
  std::fill(keys.begin() + count, keys.begin() + padded, 0);
  vectorized([=, keys = keys.data()] {
    for (u32 first = 0; first < count; first += kLanes) {
      std::array<i64, kLanes> places{};
      for (u32 other = 0; other < count; ++other) {
#pragma GCC unroll 1
        for (u32 lane = 0; lane < kLanes; ++lane) places[lane] += keys[other] < (keys + first)[lane] ? 1 : 0;
      }
      for (u32 row = first; row < min(count, first + kLanes); ++row)
        order[places[row - first]] = {order_key(scores[row]), row};
    }
  });
}

}  // namespace

void order_query(std::span<const i64> scores, std::vector<KeyedRow>& order) {
  order.resize(scores.size());
  if (scores.size() <= kCountedRows) return order_by_counting(scores, order);
  for (u32 row = 0; row < scores.size(); ++row) order[row] = {order_key(scores[row]), row};
  std::sort(order.begin(), order.end(),
            [](const KeyedRow& a, const KeyedRow& b) { return a.key != b.key ? a.key < b.key : a.row < b.row; });
}

}  // namespace trainer::cpu
