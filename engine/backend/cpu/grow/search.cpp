#include "engine/backend/cpu/grow/search.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "engine/backend/cpu/grow/category_order.h"

namespace trainer::cpu {
namespace {

constexpr double kPenaltyUnit = 1.0 / (1 << kPenaltyBits);
// Exact scores cut toward zero, except for the hessian that they divide by, which lifts them by under 2^-31.
constexpr double kBoundMargin = 1 + 0x1p-30;

double to_double(Real value) {
  const double size = std::ldexp(real_mantissa(value), real_exponent(value));
  return value < 0 ? -size : size;
}

}  // namespace

// Follows split_gain.
double least_useful_score(const TreeRules& tree, NodeState node) {
  node.lower = node.upper = node.value;
  const double own = to_double(fit_leaf(tree, node, sums_of(node.total), tree.lambda_l2).score);
  const double least = own + max(to_double(tree.min_gain), std::abs(own) * 0x1p-27);
  // Bounds are never negative, and a score of 0 can win only where the node's own is below that.
  return least < 0 ? 0 : max(least, std::numeric_limits<double>::min());
}

[[gnu::always_inline]] inline double Searcher::bound_of(Cell left, i64 l2) const {
  const TreeRules& tree = rules_->tree;
  const Sums sums = sums_of(left);
  const Sums rest{total_.gradient - sums.gradient, total_.hessian - sums.hessian, total_.count - sums.count};
  if (!is_large_enough(tree, sums) || !is_large_enough(tree, rest)) return -1;
  const auto left_pull = static_cast<double>(shrunk_gradient(tree, sums));
  const auto right_pull = static_cast<double>(shrunk_gradient(tree, rest));
  const auto left_hessian = static_cast<double>(padded_hessian(sums, l2));
  const auto right_hessian = static_cast<double>(padded_hessian(rest, l2));
  return (left_pull * left_pull * right_hessian + right_pull * right_pull * left_hessian) /
         (left_hessian * right_hessian) * (kPenaltyUnit * kBoundMargin);
}

[[gnu::always_inline]] inline void Searcher::list(Cell left, u32 choice, i64 l2) {
  const double bound = bound_of(left, l2);
  if (bound >= least_score_) listed_.push_back({left, bound, choice});
}

[[gnu::always_inline]] inline void Searcher::list_threshold(const FeatureLayout& place, u32 threshold, Cell left,
                                                            Cell missing) {
  const i64 l2 = rules_->tree.lambda_l2;
  list(left, is_empty(missing) ? plain_choice(place, threshold) : 2 * threshold, l2);
  if (!is_empty(missing)) list(cell_plus(left, missing), 2 * threshold + 1, l2);
}

void Searcher::aim(const SearchRules& rules, Node& node, Finding& found) {
  rules_ = &rules;
  node_ = &node;
  found_ = &found;
  draws_.aim(rules, node.state);
  total_ = sums_of(node.state.total);
  least_score_ = std::atomic_ref(node.least_score).load(std::memory_order_relaxed);
  if (found.split.score != kNoScore) least_score_ = max(least_score_, to_double(found.split.score));
}

void Searcher::search_tile(const Panel& tile, const TileSums& sums, const u32* upcoming) {
  if (rules_->plan->rules.extra_trees != 0) {
    search_drawn_thresholds(tile, sums);
  } else if (rules_->has_high(static_cast<u32>(total_.count))) {
    for (const Panel::Member& member : tile.plain_members()) {
      if (draws_.may_use(member.feature)) search_plain_lane(member, sums);
    }
  } else if (tile.plain_lane_count != 0) {
    screen_plain_lanes(tile, sums, upcoming);
  }
  std::array<Cell, kCodes> room;
  // Features of two bins are many in a bundle, and their one split is judged sooner than they are drawn.
  for (const Panel::Member& member : std::span(tile.members).subspan(tile.plain_lane_count)) {
    const std::span own(room.data(), rules_->layout->features[member.feature].bin_count - 1);
    if (own.size() != 1 && !draws_.may_use(member.feature)) continue;
    read_codes(sums, member.lane, member.first_code, own);
    if (own.size() == 1 && (bound_of(own[0], rules_->tree.lambda_l2) < least_score_ || !draws_.may_use(member.feature)))
      continue;
    search_with_default(member.feature, own);
  }
}

void Searcher::search_cells(const Panel& panel, const Cell* cells) {
  for (const Panel::Member& member : panel.members) {
    const std::span<const Cell> own(cells + member.first_code, rules_->layout->features[member.feature].bin_count - 1);
    if (std::ranges::all_of(own, is_empty)) continue;
    if ((own.size() == 1 && bound_of(own[0], rules_->tree.lambda_l2) < least_score_) || !draws_.may_use(member.feature))
      continue;
    search_with_default(member.feature, own);
  }
}

void Searcher::search_plain_rows(const Panel& tile, Chunk chunk) {
  static constexpr std::array<i32, kLanes> kPastMissing{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  const u32 lanes = draws_.usable(tile.plain_members());
  u32 lanes_with_missing = 0;
  std::array<i32, kLanes> ends{};
  for (u32 left = lanes; left != 0; left &= left - 1) {
    const Panel::Member& member = tile.members[std::countr_zero(left)];
    ends[member.lane] = static_cast<i32>(drawn_value_bin(member.feature)) + 2;
    lanes_with_missing |= u32{rules_->layout->features[member.feature].missing_bin != kNone} << member.lane;
  }
  LaneSums below;
  LaneSums missing{};
  kernels_->sum_below(tile.codes, tile.stride, chunk, lanes, ends, below);
  if (lanes_with_missing != 0)
    kernels_->sum_below(tile.codes, tile.stride, chunk, lanes_with_missing, kPastMissing, missing);
  for (u32 left = lanes; left != 0; left &= left - 1) {
    const int lane = std::countr_zero(left);
    try_threshold(tile.members[lane].feature, ends[lane] - 2, cell_minus(below.cell(lane), missing.cell(lane)),
                  missing.cell(lane));
  }
}

void Searcher::search_drawn_thresholds(const Panel& tile, const TileSums& sums) {
  for (u32 left = draws_.usable(tile.plain_members()); left != 0; left &= left - 1) {
    const Panel::Member& member = tile.members[std::countr_zero(left)];
    const u32 threshold = drawn_value_bin(member.feature);
    const Cell missing = sum_codes(sums, member.lane, 0, 1);
    try_threshold(member.feature, threshold, cell_minus(sum_up_to(tile, sums, member.lane, threshold), missing),
                  missing);
  }
}

// With the missing rows. The shorter side is summed.
Cell Searcher::sum_up_to(const Panel& tile, const TileSums& sums, u32 lane, u32 threshold) const {
  const u32 end = threshold + 2;
  if (2 * end <= tile.code_counts[lane]) return sum_codes(sums, lane, 0, end);
  return cell_minus(node_->state.total, sum_codes(sums, lane, end, tile.code_counts[lane]));
}

u32 Searcher::drawn_value_bin(u32 feature) const {
  const u32 value_bins = value_bin_count(rules_->layout->features[feature]);
  return drawn_threshold(rules_->tree, node_->state.path, feature, max(1U, value_bins - 1));
}

void Searcher::try_threshold(u32 feature, u32 threshold, Cell left, Cell missing) {
  listed_.clear();
  list_threshold(rules_->layout->features[feature], threshold, left, missing);
  if (!listed_.empty()) score_listed(feature);
}

ScreenRules Searcher::screen_rules() const {
  const TreeRules& tree = rules_->tree;
  return {.gradient = static_cast<i32>(total_.gradient),
          .hessian = static_cast<i32>(total_.hessian),
          .least_count = static_cast<i32>(tree.min_rows),
          .most_count = static_cast<i32>(total_.count - tree.min_rows),
          .least_hessian = static_cast<i32>(tree.min_hessian),
          .most_hessian = static_cast<i32>(total_.hessian - tree.min_hessian),
          .lambda_l1 = static_cast<i32>(min<i64>(tree.lambda_l1 >> kPenaltyBits, std::numeric_limits<i32>::max())),
          .lambda_l2 = static_cast<float>(static_cast<double>(tree.lambda_l2) * kPenaltyUnit)};
}

void Searcher::screen_plain_lanes(const Panel& tile, const TileSums& sums, const u32* upcoming) {
  Finalists finalists;
  kernels_->screen(sums, std::span(tile.code_counts).first(tile.plain_lane_count), screen_rules(), upcoming, finalists);
  const auto could_win = [&](float score) { return double{score} * kScreenMargin >= least_score_; };
  const std::span<float> scores(finalists.first.data(), tile.plain_lane_count);
  // The best lane goes first, as its score usually rules out all others.
  for (auto top = std::ranges::max_element(scores); could_win(*top); top = std::ranges::max_element(scores)) {
    *top = -1;
    const Panel::Member& member = tile.members[top - scores.begin()];
    if (!draws_.may_use(member.feature)) continue;
    const auto candidate = static_cast<u32>(finalists.candidate[member.lane]);
    const u32 threshold = candidate / 2 - 1;
    const Cell missing = sum_codes(sums, member.lane, 0, 1);
    const Cell left = sum_up_to(tile, sums, member.lane, threshold);
    const u32 choice =
        is_empty(missing) ? plain_choice(rules_->layout->features[member.feature], threshold) : candidate - 2;
    score(member.feature, {candidate % 2 != 0 ? left : cell_minus(left, missing), 0, choice});
    if (could_win(finalists.second[member.lane])) search_plain_lane(member, sums);
  }
}

void Searcher::search_plain_lane(const Panel::Member& member, const TileSums& sums) {
  const u32 value_bins = value_bin_count(rules_->layout->features[member.feature]);
  read_codes(sums, member.lane, 1, {bins_.data(), value_bins});
  read_codes(sums, member.lane, 0, {&bins_[value_bins], 1});
  search_feature(member.feature);
}

void Searcher::search_with_default(u32 feature, std::span<const Cell> cells) {
  const FeatureLayout& place = rules_->layout->features[feature];
  Cell rest = node_->state.total;
  Cell* bins = bins_.data();
  const std::size_t default_bin = place.default_bin;
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    const Cell own = cells[cell];
    rest = cell_minus(rest, own);
    bins[cell + (cell >= default_bin ? 1 : 0)] = own;
  }
  if (total_.count - count_of(rest) < rules_->tree.min_rows) return;
  bins_[place.default_bin] = rest;
  search_feature(feature);
}

void Searcher::search_feature(u32 feature) {
  const FeatureLayout& place = rules_->layout->features[feature];
  listed_.clear();
  if (place.categorical == 0) {
    list_thresholds(feature);
  } else if (splits_by_subset(rules_->plan->rules, place)) {
    list_subsets(feature);
  } else {
    list_single_bins(feature);
  }
  if (!listed_.empty()) score_listed(feature);
}

void Searcher::list_thresholds(u32 feature) {
  const FeatureLayout place = rules_->layout->features[feature];
  const Cell missing = place.missing_bin == kNone ? empty_cell() : bins_[place.missing_bin];
  const bool is_drawn = rules_->plan->rules.extra_trees != 0;
  u32 first = 0;
  u32 end = value_bin_count(place);
  Cell left = empty_cell();
  if (is_drawn) {
    first = drawn_value_bin(feature);
    end = first + 1;
    for (u32 bin = 0; bin < first; ++bin) left = cell_plus(left, bins_[bin]);
  }
  for (u32 threshold = first; threshold < end; ++threshold) {
    if (is_empty(bins_[threshold]) && !is_drawn) continue;
    left = cell_plus(left, bins_[threshold]);
    list_threshold(place, threshold, left, missing);
  }
}

void Searcher::list_single_bins(u32 feature) {
  u32 first = 1;
  u32 end = rules_->layout->features[feature].bin_count;
  if (rules_->plan->rules.extra_trees != 0) {
    first += drawn_threshold(rules_->tree, node_->state.path, feature, end - 1);
    end = first + 1;
  }
  for (u32 bin = first; bin < end; ++bin) list(bins_[bin], bin, rules_->tree.lambda_l2);
}

void Searcher::list_subsets(u32 feature) {
  const GrowthRules& rules = rules_->plan->rules;
  const std::span<const Cell> bins(bins_.data(), rules_->layout->features[feature].bin_count);
  u32 shortest = 1;
  u32 longest = order_categories(rules, rules_->tree, bins, category_keys_);
  const auto key_count = static_cast<u32>(category_keys_.size());
  if (rules.extra_trees != 0 && longest != 0) {
    shortest = longest = 1 + drawn_threshold(rules_->tree, node_->state.path, feature, longest);
  }
  for (u32 end = 0; end < 2; ++end) {
    Cell left = empty_cell();
    u32 last_rows = 0;
    for (u32 length = 1; length <= longest; ++length) {
      left = cell_plus(left, bins_[category_keys_[end == 0 ? length - 1 : key_count - length] & 0xffff]);
      if (length < shortest || !ends_group(rules, rules_->tree, node_->state, left, last_rows)) continue;
      last_rows = count_of(left);
      list(left, subset_choice(end, length), rules_->tree.subset_l2);
    }
  }
}

void Searcher::score_listed(u32 feature) {
  std::swap(listed_.front(), *std::ranges::max_element(listed_, {}, &Candidate::bound));
  for (const Candidate& candidate : listed_) {
    if (candidate.bound >= least_score_) score(feature, candidate);
  }
}

void Searcher::score(u32 feature, const Candidate& candidate) {
  const GrowthPlan& plan = *rules_->plan;
  const i64 l2 = feature_l2(plan.rules, rules_->tree, rules_->layout->features[feature]);
  const Real exact = split_score(rules_->tree, node_->state, candidate.left, l2, plan.features[feature].monotone);
  const Split split{candidate.left, exact, feature, candidate.choice};
  if (exact == kNoScore || !is_better(split, found_->split)) return;
  *found_ = {split, left_bins(feature, candidate.choice)};
  least_score_ = max(least_score_, to_double(exact));
  // A lower value may overwrite a higher one, which costs only time.
  std::atomic_ref(node_->least_score).store(least_score_, std::memory_order_relaxed);
}

std::vector<u32> Searcher::left_bins(u32 feature, u32 choice) const {
  const FeatureLayout& place = rules_->layout->features[feature];
  if (place.categorical == 0) return {};
  std::vector<u32> words(divide_up(place.bin_count, 32));
  const auto add = [&](u64 bin) { words[bin / 32] |= 1U << (bin % 32); };
  if (splits_by_subset(rules_->plan->rules, place)) {
    const std::span<const u64> keys(category_keys_);
    const u32 length = choice & 0xffff;
    for (const u64 key : choice == subset_choice(0, length) ? keys.first(length) : keys.last(length)) add(key & 0xffff);
  } else {
    add(choice);
  }
  return words;
}

}  // namespace trainer::cpu
