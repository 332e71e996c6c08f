// What the ranking objectives know of each row before any score exists.
#include "engine/base/error.h"
#include "engine/objective/metrics/dcg.h"
#include "engine/objective/over_rows.h"
#include "engine/objective/scoring_setup.h"

namespace trainer {
namespace {

constexpr std::size_t kQueriesPerPiece = 256;

// Calls grade(labels, grades) with each query's rows.
template <typename Grade>
std::vector<u32> grade_queries(const Dataset& data, const Grade& grade) {
  std::vector<u32> grades(data.row_count);
  parallel_ranges(data.group_starts.size() - 1, kQueriesPerPiece, [&](std::size_t begin, std::size_t end) {
    for (std::size_t query = begin; query < end; ++query) {
      const u32 first = data.group_starts[query];
      const u32 count = data.group_starts[query + 1] - first;
      if (count > 0) grade(data.labels.subspan(first, count), std::span(grades).subspan(first, count));
    }
  });
  return grades;
}

bool some_query_has_an_order(const Dataset& data) {
  for (std::size_t next = 1; next < data.group_starts.size(); ++next) {
    for (u32 row = data.group_starts[next - 1] + 1; row < data.group_starts[next]; ++row) {
      if (data.labels[row] != data.labels[row - 1]) return true;
    }
  }
  return false;
}

void plan_pairs(const TrainParams& params, const Dataset& train, RankingSetup& ranking) {
  const std::vector<double> gains = gains_or_default(params.label_gain);
  const std::vector<double> discounts = portable_discounts(longest_query(train.group_starts));
  ranking.truncation =
      std::min(static_cast<u32>(params.lambdarank_truncation_level), static_cast<u32>(discounts.size()));
  ranking.discounts = map_rows(discounts.size(), [&](std::size_t place) {
    return static_cast<u32>(std::min(discounts[place] * 0x1p32, 0x1p32 - 1));
  });
  ranking.grades = grade_queries(train, [&](std::span<const double> labels, std::span<u32> grades) {
    const double best = best_dcg(labels, gains, std::span(discounts).first(ranking.truncation));
    if (best == 0) return;
    std::transform(labels.begin(), labels.end(), grades.begin(), [&](double label) {
      return static_cast<u32>(std::min(gains[static_cast<std::size_t>(label)] / best * 0x1p31, 0x1p31 - 1));
    });
  });
}

void plan_lists(const Dataset& train, RankingSetup& ranking) {
  ranking.grades = grade_queries(train, [](std::span<const double> labels, std::span<u32> grades) {
    const double greatest = *std::max_element(labels.begin(), labels.end());
    std::transform(labels.begin(), labels.end(), grades.begin(),
                   [&](double label) { return static_cast<u32>(label + 256 * greatest); });
  });
}

}  // namespace

RankingSetup plan_ranking(const TrainParams& params, Shape shape, const Dataset& train, Team& team) {
  if (!team.any(some_query_has_an_order(train))) {
    fail(Fault::kData,
         "none of the {} training queries has two different labels, so there is no order to learn; check data.group",
         team.total(train.group_starts.size() - 1));
  }
  RankingSetup ranking;
  ranking.seed = static_cast<u64>(params.objective_seed.value_or(params.seed));
  if (shape == Shape::kPairs) {
    plan_pairs(params, train, ranking);
  } else {
    plan_lists(train, ranking);
  }
  return ranking;
}

std::vector<u32> queries_of_rows(std::span<const u32> group_starts) {
  std::vector<u32> queries(group_starts.back() - group_starts.front());
  auto next = queries.begin();
  for (u32 query = 0; query + 1 < group_starts.size(); ++query) {
    next = std::fill_n(next, group_starts[query + 1] - group_starts[query], query);
  }
  return queries;
}

}  // namespace trainer
