// XE-NDCG (Bruch, 2021): the cross entropy between a query's softmax and its gains, which are drawn afresh each
// round. The Newton step is approximated by three terms of a series, each of which needs a sum over the query.
#ifndef SHADERS_COMMON_OBJECTIVES_RANK_XENDCG_H
#define SHADERS_COMMON_OBJECTIVES_RANK_XENDCG_H

#include "shaders/common/objectives/rules.h"
#include "shaders/common/random.h"

SHARED_BEGIN

// Each field is complete after the pass that follows those of the fields before it; `odds` and `gains` share one.
struct ListSums {
  i64 ceiling;  // the greatest score_ceiling
  i64 odds;
  i64 gains;
  i64 first;
  i64 second;
};
SHARED_CONST u32 kListSumsBytes = 40u;
SHARED_SIZE(ListSums, kListSumsBytes)

SHARED_CONST u32 kLargestListLabel = 31u;
// Fraction bits of `first` and `second`. One row of a query can reach 2^32 in them.
SHARED_CONST i32 kListBits = 28;

// Rounds up to 32 bits, the widest maximum that every device can take atomically.
SHARED_FN u32 score_ceiling(i64 score) { return u32((score + kScoreLimit) >> 22) + 1u; }

SHARED_FN i64 list_odds(ObjectiveRules rules, i64 score, ListSums sums) {
  return i64(max(odds_after(halvings(rules, u64((sums.ceiling << 22) - kScoreLimit - score))), 1u));
}

// `grade` is the row's label, plus 256 times the greatest of its query. 2^label less a draw from [0, 1), scaled.
SHARED_FN i64 list_gain(u32 grade, u64 key, u32 row_number) {
  return i64(((u64(1) << (31u + (grade & 255u))) - u64(draw(key, row_number) >> 1)) >> (grade >> 8)) + 1;
}

struct ListRow {
  Real chance;
  Real rest;   // 1 - chance
  Real error;  // chance less the row's share of the gains
};

// The query must have a second row.
SHARED_FN ListRow list_row(i64 odds, i64 gain, ListSums sums) {
  ListRow row;
  row.chance = real_divide(real_from(odds, 0), real_from(sums.odds, 0));
  row.rest = real_divide(real_from(sums.odds - odds, 0), real_from(sums.odds, 0));
  row.error = real_add(row.chance, -real_divide(real_from(gain, 0), real_from(sums.gains, 0)));
  return row;
}

SHARED_FN i64 list_first(ListRow row) { return real_to_fixed(real_divide(row.error, row.rest), kListBits); }

SHARED_FN Real list_correction(ListRow row, i64 of_others) {
  return real_multiply(row.chance, real_from(of_others, -kListBits));
}

SHARED_FN i64 list_second(ListRow row, i64 first_of_others) {
  return real_to_fixed(real_divide(list_correction(row, first_of_others), row.rest), kListBits);
}

// `of_others` is the sum of list_first and list_second over the query's other rows.
SHARED_FN GradientPair rank_xendcg_gradient(ListRow row, i64 of_others) {
  return make_pair_of(stored_from_real(real_add(row.error, list_correction(row, of_others)), 0),
                      stored_from_real(real_multiply(row.chance, row.rest), 0));
}

SHARED_END

#endif
