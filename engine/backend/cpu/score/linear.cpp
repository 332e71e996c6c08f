#include "engine/backend/cpu/score/linear.h"

#include <array>
#include <numeric>

#include "engine/backend/cpu/score/vectorized.h"
#include "engine/objective/over_rows.h"

namespace trainer::cpu {
namespace {

// Products are below 2^45, so doubles add this many of them exactly, and faster than 64-bit integers do.
constexpr std::size_t kExactRows = 256;
constexpr std::size_t kProductLanes = 16;

// Calls visit(leaf, its rows) for each leaf that has some.
template <typename Visit>
void for_each_leaf(std::span<const u16> leaves, u32 max_leaves, const Visit& visit) {
  thread_local std::vector<u32> kept_ends;
  thread_local std::vector<u32> kept_order;
  kept_ends.assign(max_leaves, 0);
  kept_order.resize(leaves.size());
  const std::span<u32> ends = kept_ends;
  const std::span<u32> order = kept_order;
  for (const u16 leaf : leaves) ++ends[leaf];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0U);
  for (u32 row = 0; row < leaves.size(); ++row) order[ends[leaves[row]]++] = row;
  for (u32 leaf = 0, begin = 0; leaf < max_leaves; begin = ends[leaf++]) {
    if (ends[leaf] != begin) visit(leaf, std::span<const u32>(order.subspan(begin, ends[leaf] - begin)));
  }
}

// Closes up `words` [column][count] over the rows that are out of the bag or lack a code. Returns how many stay.
std::size_t drop_incomplete(u32* words, std::size_t column_count, std::size_t count) {
  thread_local std::vector<u32> kept_places;
  kept_places.assign(count, 1);
  u32* places = kept_places.data();
  for (std::size_t column = 1; column < column_count; ++column) {
    const u32 absent = column == 1 ? kOutOfBag : static_cast<u32>(kMissingCode);
    for (std::size_t row = 0; row < count; ++row) places[row] &= words[column * count + row] != absent ? 1 : 0;
  }
  if (std::reduce(places, places + count) == count) return count;
  std::size_t kept = 0;
  for (u32 row = 0; row < count; ++row) {
    const u32 stays = places[row];
    places[kept] = row;
    kept += stays;
  }
  for (std::size_t column = 0; column < column_count; ++column) {
    for (std::size_t row = 0; row < kept; ++row) words[column * kept + row] = words[column * count + places[row]];
  }
  return kept;
}

void widen_box(const u32* words, u32 term_count, std::size_t count, u32* box) {
  box[0] += static_cast<u32>(count);
  for (std::size_t part = 0; part < 2; ++part) {
    u32 largest = box[1 + part];
    for (std::size_t row = 0; row < count; ++row) largest = max(largest, words[part * count + row] & ~kSignBit);
    box[1 + part] = largest;
  }
  for (std::size_t term = 0; term < term_count; ++term) {
    u32 high = box[kBoxHeadWords + 2 * term];
    u32 low = box[kBoxHeadWords + 2 * term + 1];
    for (std::size_t row = 0; row < count; ++row) {
      const auto code = static_cast<i32>(words[(2 + term) * count + row]);
      high = max(high, box_key(code));
      low = max(low, box_key(-code));
    }
    box[kBoxHeadWords + 2 * term] = high;
    box[kBoxHeadWords + 2 * term + 1] = low;
  }
}

using Factors = std::array<double, kExactRows>;

// `count` is a multiple of kProductLanes.
i64 exact_dot(const Factors& left, const Factors& right, std::size_t count) {
  std::array<double, kProductLanes> sums{};
  for (std::size_t first = 0; first < count; first += kProductLanes) {
    for (std::size_t lane = 0; lane < kProductLanes; ++lane) sums[lane] += left[first + lane] * right[first + lane];
  }
  for (std::size_t half = kProductLanes / 2; half > 0; half /= 2) {
    for (std::size_t lane = 0; lane < half; ++lane) sums[lane] += sums[lane + half];
  }
  return static_cast<i64>(sums[0]);
}

// For up to kExactRows rows of `words` [column][stride].
void add_products(const u32* words, std::size_t stride, std::size_t count, u32 term_count, const u32* box, u32 width,
                  i64* sums) {
  const std::size_t padded = (count + kProductLanes - 1) / kProductLanes * kProductLanes;
  const u32 bits = pair_bits(box[0]);
  // These are written before they are read, and clearing them would cost more than a small leaf's sums.
  alignas(64) std::array<Factors, kMostTerms + 1> right;
  alignas(64) Factors left;
  alignas(64) std::array<i32, kExactRows> hessians;
  std::fill(left.begin() + static_cast<std::ptrdiff_t>(count), left.begin() + static_cast<std::ptrdiff_t>(padded), 0);
  const auto add_line = [&](std::size_t line, std::size_t column_count) {
    for (std::size_t column = 0; column < column_count; ++column)
      sums[line * (width + 1) + column] += exact_dot(left, right[column], padded);
  };

  for (std::size_t row = 0; row < count; ++row)
    left[row] = hessians[row] = aligned_to(words[stride + row], box[2], bits);
  std::fill_n(right[0].begin(), padded, kTermOne);
  add_line(0, 1);
  for (std::size_t term = 0; term < term_count; ++term) {
    const TermScale scale = term_scale(box[kBoxHeadWords + 2 * term], box[kBoxHeadWords + 2 * term + 1]);
    std::fill_n(&right[term + 1][padded - kProductLanes], kProductLanes, 0);
    for (std::size_t row = 0; row < count; ++row) {
      const i32 z = scaled_term(static_cast<i32>(words[(2 + term) * stride + row]), scale);
      right[term + 1][row] = z;
      left[row] = weighted_term(hessians[row], z);
    }
    add_line(term + 1, term + 2);
  }
  for (std::size_t row = 0; row < count; ++row) left[row] = aligned_to(words[row], box[1], bits);
  add_line(width + 1, term_count + 1);
}

// Adds one leaf's `value` to the scores of up to kExactRows `rows`, which count from `first`.
void add_leaf_value(std::span<const i64> value, const std::vector<i32>* codes, std::size_t first,
                    std::span<const u32> rows, i64* scores) {
  alignas(64) std::array<i64, kExactRows> sums;
  alignas(64) std::array<i32, kExactRows> own;
  alignas(64) std::array<i32, kExactRows> least;
  std::fill_n(sums.begin(), rows.size(), value[0]);
  std::fill_n(least.begin(), rows.size(), 0);
  for (std::size_t word = kValueHeadWords; word < value.size() && value[word] != kNoTerm; word += 2) {
    const i32* column = &codes[value[word]][first];
    const Real slope = value[word + 1];
    for (std::size_t row = 0; row < rows.size(); ++row) own[row] = column[rows[row]];
    for (std::size_t row = 0; row < rows.size(); ++row) {
      sums[row] += term_steps(own[row], slope);
      least[row] = min(least[row], own[row]);
    }
  }
  for (std::size_t row = 0; row < rows.size(); ++row)
    scores[rows[row]] = saturated(scores[rows[row]] + (least[row] == kMissingCode ? value[1] : saturated(sums[row])));
}

}  // namespace

// Enough for long loops in most leaves, few enough for the cache, and an equal number of pieces for each thread.
std::size_t LinearLeaves::piece_rows(u32 set) const {
  constexpr std::size_t kLeastRows = 2048;
  const std::size_t wanted = std::clamp<std::size_t>(std::size_t{128} * plan_.setup->max_leaves, 8192, 65536);
  const std::size_t per_thread = rows_.sets[set].data.row_count / thread_count() + 1;
  return max(kLeastRows, per_thread / (per_thread / wanted + 1) + 1);
}

void LinearLeaves::gather(u32 output, std::size_t begin, std::size_t end, std::span<const u32> terms,
                          Piece& piece) const {
  const std::size_t first = output * rows_.sets.front().data.row_count + begin;
  piece.batches.clear();
  u32 used = 0;
  const auto gather_leaf = [&](u32 leaf, std::span<const u32> rows) {
    const std::span<const u32> features = terms.subspan(std::size_t{leaf} * setup_.width, setup_.width);
    const auto term_count = static_cast<u32>(std::ranges::find(features, kNoTerm) - features.begin());
    piece.words.resize(max(piece.words.size(), used + (2 + term_count) * rows.size()));
    const std::size_t kept = vectorized([=, words = &piece.words[used], pairs = &rows_.gradients[first],
                                         codes = setup_.codes.front().data(), count = rows.size()] {
      for (std::size_t row = 0; row < count; ++row) {
        words[row] = pairs[rows[row]].gradient;
        words[count + row] = pairs[rows[row]].hessian;
      }
      for (std::size_t term = 0; term < term_count; ++term) {
        const i32* column = &codes[features[term]][begin];
        for (std::size_t row = 0; row < count; ++row)
          words[(2 + term) * count + row] = static_cast<u32>(column[rows[row]]);
      }
      return drop_incomplete(words, 2 + term_count, count);
    });
    piece.batches.push_back({leaf, term_count, static_cast<u32>(kept), used});
    used += (2 + term_count) * static_cast<u32>(kept);
  };
  for_each_leaf(std::span(rows_.sets.front().leaves).subspan(first, end - begin), plan_.setup->max_leaves, gather_leaf);
}

LinearSums LinearLeaves::sum_terms(std::span<const u32> terms) {
  const std::size_t row_count = rows_.sets.front().data.row_count;
  const std::size_t max_leaves = plan_.setup->max_leaves;
  const std::size_t rows = piece_rows(0);
  const u32 width = setup_.width;
  pieces_.resize((row_count + rows - 1) / rows);
  const std::size_t grain = (pieces_.size() + thread_count() - 1) / thread_count();
  LinearSums result;
  for (u32 output = 0; output < plan_.output_count; ++output) {
    const auto find_boxes = [&](std::size_t begin, std::size_t end) {
      std::vector<u32> boxes(max_leaves * box_words(width));
      for (std::size_t number = begin; number < end; ++number) {
        Piece& piece = pieces_[number];
        gather(output, number * rows, min(row_count, (number + 1) * rows), terms.subspan(output * max_leaves * width),
               piece);
        vectorized([&] {
          for (const Batch& batch : piece.batches) {
            widen_box(&piece.words[batch.first_word], batch.term_count, batch.row_count,
                      &boxes[std::size_t{batch.leaf} * box_words(width)]);
          }
        });
      }
      return boxes;
    };
    const auto join = [&](std::vector<u32> a, const std::vector<u32>& b) {
      join_boxes(width, a, b);
      return a;
    };
    auto boxes = reduce_ranges<std::vector<u32>>(pieces_.size(), join, find_boxes, grain);
    join_boxes(width, boxes, *plan_.team);

    const auto sum_products = [&](std::size_t begin, std::size_t end) {
      std::vector<i64> sums(max_leaves * setup_.sums_per_leaf());
      for (const Piece& piece : std::span(pieces_).subspan(begin, end - begin)) {
        vectorized([&] {
          for (const Batch& batch : piece.batches) {
            for (std::size_t row = 0; row < batch.row_count; row += kExactRows) {
              add_products(&piece.words[batch.first_word + row], batch.row_count,
                           min(kExactRows, batch.row_count - row), batch.term_count,
                           &boxes[std::size_t{batch.leaf} * box_words(width)], width,
                           &sums[std::size_t{batch.leaf} * setup_.sums_per_leaf()]);
            }
          }
        });
      }
      return sums;
    };
    const auto sums = reduce_ranges<std::vector<i64>>(pieces_.size(), AddEach(), sum_products, grain);
    result.boxes.insert(result.boxes.end(), boxes.begin(), boxes.end());
    result.products.insert(result.products.end(), sums.begin(), sums.end());
  }
  if (plan_.team->size() > 1) result.products = plan_.team->combine(result.products, std::plus<>());
  return result;
}

void LinearLeaves::add_values(std::span<const i64> values, u32 set, std::span<i64> scores) const {
  const std::size_t row_count = rows_.sets[set].data.row_count;
  const u32 max_leaves = plan_.setup->max_leaves;
  const std::size_t words = value_words(setup_.width);
  parallel_ranges(row_count, piece_rows(set), [&](std::size_t begin, std::size_t end) {
    for (std::size_t output = 0; output < plan_.output_count; ++output) {
      const std::size_t first = output * row_count + begin;
      const auto add_leaf = [&](u32 leaf, std::span<const u32> rows) {
        vectorized([=, value = values.subspan((output * max_leaves + leaf) * words, words),
                    codes = setup_.codes[set].data()] {
          for (std::size_t row = 0; row < rows.size(); row += kExactRows)
            add_leaf_value(value, codes, begin, rows.subspan(row, min(kExactRows, rows.size() - row)), &scores[first]);
        });
      };
      for_each_leaf(std::span(rows_.sets[set].leaves).subspan(first, end - begin), max_leaves, add_leaf);
    }
  });
}

}  // namespace trainer::cpu
