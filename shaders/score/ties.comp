// Adds a metric of order's term for each tie. The invocation at a tie's first place takes it; a tie that spans blocks
// is taken in the first of them. One workgroup per tile.
// Twin: engine/backend/cpu/score/metrics.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/score/total.glsl"

PARAMS(TieParams);
CONST_ARRAY(Orders, MarkedOrder, 8);

// The first place in [begin, end) whose key is at least `key`, or `end`.
u32 first_from(MarkedOrder order, u32 begin, u32 end, u64 key) {
  if (begin < end && ConstU64s(order.keys).at[begin] >= key) return begin;
  while (begin < end) {
    u32 middle = (begin + end) / 2u;
    if (ConstU64s(order.keys).at[middle] < key) {
      begin = middle + 1u;
    } else {
      end = middle;
    }
  }
  return begin;
}

u64vec2 marks_before(MarkedOrder order, u32 place) {
  return place == 0u ? u64vec2(0u)
                     : u64vec2(ConstU64s(order.hits).at[place - 1u], ConstU64s(order.misses).at[place - 1u]);
}

Tie tie_of(u64vec2 above, u64vec2 within, u32 begin, u32 end) {
  return Tie(MarkSums(above.x, above.y), MarkSums(within.x, within.y), begin, end);
}

Real term_in_query(MarkedOrder order, u32 place, u64 key) {
  u32 query = ConstU32s(params.of_row).at[place];
  u32 start = ConstU32s(params.starts).at[query];
  if (place - start >= params.at || (place > start && ConstU64s(order.keys).at[place - 1u] == key)) return i64(0);
  u32 end = first_from(order, place + 1u, ConstU32s(params.starts).at[query + 1u], key + 1UL);
  u64vec2 before = marks_before(order, place);
  Tie tie = tie_of(before - marks_before(order, start), marks_before(order, end) - before, place - start, end - start);
  ConstI64s discounts = ConstI64s(params.discounts);
  Real term =
      query_term(params.metric, tie, params.at, discounts.at[min(tie.end, params.at)] - discounts.at[tie.begin]);
  return real_multiply(term, ConstI64s(params.factors).at[query]);
}

Real term_in_set(MarkedOrder own_order, u32 place, u64 key) {
  if (place > 0u && ConstU64s(own_order.keys).at[place - 1u] == key) return i64(0);
  u64vec2 above = u64vec2(0u);
  u64vec2 through = u64vec2(0u);
  for (u32 block = 0u; block < params.block_count; ++block) {
    MarkedOrder order = Orders(params.orders).at[block];
    bool is_own = block == params.block;
    u32 begin = is_own ? place : first_from(order, 0u, order.row_count, key);
    u32 end = first_from(order, is_own ? place + 1u : begin, order.row_count, key + 1UL);
    if (block < params.block && end > begin) return i64(0);
    above += marks_before(order, begin);
    through += marks_before(order, end);
  }
  Tie tie = tie_of(above, through - above, 0u, 0u);
  return params.metric == kMetricAuc ? auc_term(tie) : average_precision_term(tie);
}

void main() {
  MarkedOrder order = Orders(params.orders).at[params.block];
  [[dont_unroll]] for (u32 turn = 0u; turn < kRowsPerThread && tile_row(turn) < order.row_count; ++turn) {
    u32 place = tile_row(turn);
    u64 key = ConstU64s(order.keys).at[place];
    add_term(params.metric >= kMetricNdcg ? term_in_query(order, place, key) : term_in_set(order, place, key),
             params.shift);
  }
  publish_total(params.total);
}
