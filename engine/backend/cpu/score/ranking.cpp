// The gradients of one query.
#include "engine/backend/cpu/score/gradients.h"
#include "engine/backend/cpu/score/kernels.h"
#include "engine/backend/cpu/score/order.h"
#include "shaders/common/objectives/lambdarank.h"
#include "shaders/common/objectives/rank_xendcg.h"

namespace trainer::cpu {
namespace {

// By place in the query's order.
struct PairScratch {
  std::vector<KeyedRow> order;
  std::vector<u32> gains;
  std::vector<u32> discounts;
  std::vector<u32> depths;
  std::vector<i64> gradients;
  std::vector<i64> hessians;
};

struct ListEntry {
  i64 odds;
  i64 gain;
  ListRow row;
  i64 first;
  i64 second;
};

}  // namespace

void pair_gradients(const GradientPass& pass, RowRange rows) {
  const ObjectiveRules rules = pass.setup.rules;
  const RankingSetup& ranking = pass.setup.ranking;
  const std::size_t count = rows.size();
  thread_local PairScratch per_thread;
  PairScratch& scratch = per_thread;
  order_query(pass.scores.subspan(rows.begin, count), scratch.order);
  const std::vector<KeyedRow>& order = scratch.order;
  for (auto* words : {&scratch.gains, &scratch.discounts, &scratch.depths}) words->resize(count + kRankedPadding);
  std::copy_n(ranking.discounts.begin(), count, scratch.discounts.begin());
  for (std::size_t place = 0; place < count; ++place) {
    scratch.gains[place] = ranking.grades[rows.begin + order[place].row];
    scratch.depths[place] = halvings(rules, order[place].key - order.front().key);
  }
  scratch.gradients.assign(count + kRankedPadding, 0);
  scratch.hessians.assign(count + kRankedPadding, 0);

  const bool all_tied = order.front().key == order.back().key;
  const RankedRows ranked{count,
                          scratch.gains.data(),
                          scratch.discounts.data(),
                          scratch.depths.data(),
                          scratch.gradients.data(),
                          scratch.hessians.data()};
  const i64 total =
      score_kernels().pull_pairs(ranked, min<std::size_t>(count, ranking.truncation), pull_softening(rules, all_tied));
  const Real scale = pull_scale(rules, all_tied, total);
  for (std::size_t place = 0; place < count; ++place) {
    pass.gradients[rows.begin + order[place].row] =
        lambdarank_gradient(rules, scale, scratch.gradients[place], scratch.hessians[place]);
  }
}

void list_gradients(const GradientPass& pass, RowRange rows) {
  const std::span<const i64> scores = pass.scores.subspan(rows.begin, rows.size());
  const std::span<GradientPair> out = pass.gradients.subspan(rows.begin, rows.size());
  if (rows.size() == 1) {
    out.front() = {};
    return;
  }
  thread_local std::vector<ListEntry> per_thread;
  std::vector<ListEntry>& entries = per_thread;
  entries.resize(rows.size());
  const u64 key = pass.setup.ranking.key(pass.round);
  ListSums sums{};
  sums.ceiling = score_ceiling(*std::max_element(scores.begin(), scores.end()));
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const std::size_t row = rows.begin + index;
    sums.odds += entries[index].odds = list_odds(pass.setup.rules, scores[index], sums);
    sums.gains += entries[index].gain =
        list_gain(pass.setup.ranking.grades[row], key, pass.train().data.row_number(row));
  }
  for (ListEntry& entry : entries) {
    entry.row = list_row(entry.odds, entry.gain, sums);
    sums.first += entry.first = list_first(entry.row);
  }
  for (ListEntry& entry : entries) sums.second += entry.second = list_second(entry.row, sums.first - entry.first);
  std::transform(entries.begin(), entries.end(), out.begin(), [&](const ListEntry& entry) {
    return rank_xendcg_gradient(entry.row, (sums.first - entry.first) + (sums.second - entry.second));
  });
}

}  // namespace trainer::cpu
