#include "engine/backend/cpu/score/linear.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <utility>

#include "engine/backend/cpu/score/prefetch.h"
#include "engine/backend/cpu/score/vectorized.h"
#include "engine/objective/over_rows.h"

namespace trainer::cpu {
namespace {

// Products are below 2^45, so doubles add this many of them exactly, and faster than 64-bit integers do.
constexpr std::size_t kExactRows = 256;
constexpr std::size_t kProductLanes = 16;
// A batch's columns.
constexpr std::size_t kGradients = 1;
constexpr std::size_t kHessians = 2;
constexpr std::size_t kCodes = 3;

using Batch = LinearLeaves::Batch;

// Writes each row's place to the first column of its leaf's batch, and sets the batches' sizes and places.
void list_rows(std::span<const u16> leaves, std::span<Batch> batches, std::vector<u32>& words) {
  thread_local std::vector<u32> kept_next;
  kept_next.assign(batches.size(), 0);
  u32* next = kept_next.data();
  for (const u16 leaf : leaves) ++next[leaf];
  u32 used = 0;
  for (Batch& batch : batches) {
    batch.first_word = used;
    batch.row_count = std::exchange(next[batch.leaf], used);
    used += static_cast<u32>(kCodes + batch.term_count) * batch.row_count;
  }
  words.resize(max<std::size_t>(words.size(), used));
  u32* first = words.data();
  for (u32 row = 0; row < leaves.size(); ++row) first[next[leaves[row]]++] = row;
}

// Moves the rows that are out of the bag or lack a code to the batch's end.
void put_counted_first(u32* words, Batch& batch) {
  thread_local std::vector<u32> room;
  const std::size_t count = batch.row_count;
  room.resize(2 * count);
  u32* counts = room.data();
  u32* order = counts + count;
  std::fill_n(counts, count, 1);
  for (std::size_t column = kHessians; column < kCodes + batch.term_count; ++column) {
    const u32 absent = column == kHessians ? kOutOfBag : static_cast<u32>(kMissingCode);
    for (std::size_t row = 0; row < count; ++row) counts[row] &= words[column * count + row] != absent ? 1 : 0;
  }
  batch.counted = std::accumulate(counts, counts + count, 0U);
  if (batch.counted == count) return;
  for (u32 row = 0, before = 0; row < count; before += counts[row++])
    order[counts[row] != 0 ? before : batch.counted + row - before] = row;
  for (u32* column = words; column != words + (kCodes + batch.term_count) * count; column += count) {
    std::copy_n(column, count, counts);
    for (std::size_t row = 0; row < count; ++row) column[row] = counts[order[row]];
  }
}

void widen_box(const u32* words, const Batch batch, u32* box) {
  box[0] += batch.counted;
  for (std::size_t part = kGradients; part <= kHessians; ++part) {
    const u32* column = words + part * batch.row_count;
    u32 largest = box[part];
    for (std::size_t row = 0; row < batch.counted; ++row) largest = max(largest, column[row] & ~kSignBit);
    box[part] = largest;
  }
  for (std::size_t term = 0; term < batch.term_count && batch.counted != 0; ++term) {
    const u32* column = words + (kCodes + term) * batch.row_count;
    i32 high = std::numeric_limits<i32>::min();
    i32 low = std::numeric_limits<i32>::max();
    for (std::size_t row = 0; row < batch.counted; ++row) {
      high = max(high, static_cast<i32>(column[row]));
      low = min(low, static_cast<i32>(column[row]));
    }
    u32* keys = box + kBoxHeadWords + 2 * term;
    keys[0] = max(keys[0], box_key(high));
    keys[1] = max(keys[1], box_key(-low));
  }
}

using Factors = std::array<double, kExactRows>;

// Of aligned arrays. `count` is a multiple of kProductLanes.
i64 exact_dot(double* left, double* right, std::size_t count) {
  constexpr std::size_t kBytes = 4 * sizeof(double);
  static_assert(kProductLanes == 16);
  Vector<double, kBytes> even{};
  Vector<double, kBytes> odd{};
  for (std::size_t at = 0; at < count / 4; at += 4) {
    even += vector_at<kBytes>(left, at) * vector_at<kBytes>(right, at) +
            vector_at<kBytes>(left, at + 2) * vector_at<kBytes>(right, at + 2);
    odd += vector_at<kBytes>(left, at + 1) * vector_at<kBytes>(right, at + 1) +
           vector_at<kBytes>(left, at + 3) * vector_at<kBytes>(right, at + 3);
  }
  const Vector<double, kBytes> sum = even + odd;
  return static_cast<i64>((sum[0] + sum[2]) + (sum[1] + sum[3]));
}

// The twin of weighted_term, for a hessian over kTermOne. The small term sends a half upward, and the large one leaves
// no room for a fraction.
double rounded_product(double hessian, double z) { return hessian * z + 0x1p-16 + 0x1.8p52 - 0x1.8p52; }

// For up to kExactRows rows of `words` [column][stride].
void add_products(const u32* words, std::size_t stride, std::size_t count, u32 term_count, const u32* box, u32 width,
                  i64* sums) {
  const std::size_t padded = (count + kProductLanes - 1) / kProductLanes * kProductLanes;
  const u32 bits = pair_bits(box[0]);
  // These are written before they are read, and clearing them would cost more than a small leaf's sums.
  alignas(64) thread_local std::array<Factors, kMostTerms + 1> kept_right;
  Factors* right = kept_right.data();
  alignas(64) Factors left;
  alignas(64) Factors hessians;
  std::fill(left.begin() + static_cast<std::ptrdiff_t>(count), left.begin() + static_cast<std::ptrdiff_t>(padded), 0);
  const auto add_line = [&](std::size_t line, std::size_t column_count) {
    for (std::size_t column = 0; column < column_count; ++column)
      sums[line * (width + 1) + column] += exact_dot(left.data(), right[column].data(), padded);
  };

  for (std::size_t row = 0; row < count; ++row) {
    left[row] = aligned_to(words[kHessians * stride + row], box[2], bits);
    hessians[row] = left[row] / kTermOne;
  }
  std::fill_n(right[0].begin(), padded, kTermOne);
  add_line(0, 1);
  for (std::size_t term = 0; term < term_count; ++term) {
    const TermScale scale = term_scale(box[kBoxHeadWords + 2 * term], box[kBoxHeadWords + 2 * term + 1]);
    std::fill_n(&right[term + 1][padded - kProductLanes], kProductLanes, 0);
    for (std::size_t row = 0; row < count; ++row) {
      const double z = scaled_term(static_cast<i32>(words[(kCodes + term) * stride + row]), scale);
      right[term + 1][row] = z;
      left[row] = rounded_product(hessians[row], z);
    }
    add_line(term + 1, term + 2);
  }
  for (std::size_t row = 0; row < count; ++row) left[row] = aligned_to(words[kGradients * stride + row], box[1], bits);
  add_line(width + 1, term_count + 1);
}

// Adds one leaf's `value` to the scores of up to kExactRows rows of `words` [column][stride], whose codes are those of
// `features`.
void add_leaf_value(std::span<const i64> value, const u32* features, const u32* words, std::size_t stride,
                    std::size_t count, i64* scores) {
  alignas(64) std::array<i64, kExactRows> sums;
  alignas(64) std::array<i32, kExactRows> least;
  std::fill_n(sums.begin(), count, value[0]);
  std::fill_n(least.begin(), count, 0);
  std::size_t term = 0;
  for (std::size_t word = kValueHeadWords; word < value.size() && value[word] != kNoTerm; word += 2) {
    while (features[term] != value[word]) ++term;
    const u32* column = words + (kCodes + term) * stride;
    const Real slope = value[word + 1];
    for (std::size_t row = 0; row < count; ++row) {
      sums[row] += term_steps(static_cast<i32>(column[row]), slope);
      least[row] = min(least[row], static_cast<i32>(column[row]));
    }
  }
  const i64 fallback = value[1];
  for (std::size_t row = 0; row < count; ++row) {
    const i64 sum = saturated(sums[row]);
    sums[row] = least[row] == kMissingCode ? fallback : sum;
  }
  for (std::size_t row = 0; row < count; ++row) scores[words[row]] = saturated(scores[words[row]] + sums[row]);
}

}  // namespace

// Enough for long loops in most leaves, few enough for the cache, and an equal number of pieces for each thread.
std::size_t LinearLeaves::piece_rows(u32 set) const {
  constexpr std::size_t kLeastRows = 2048;
  const std::size_t wanted = std::clamp<std::size_t>(std::size_t{128} * plan_.setup->max_leaves, 8192, 65536);
  const std::size_t per_thread = rows_.sets[set].data.row_count / thread_count() + 1;
  return max(kLeastRows, per_thread / (per_thread / wanted + 1) + 1);
}

LinearLeaves::Terms::Terms(std::span<const u32> features) : by_leaf(features.begin(), features.end()) {
  for (u32 place = 0; place < features.size(); ++place) {
    if (features[place] != kNoTerm) places.push_back(place);
  }
  std::ranges::stable_sort(places, {}, [&](u32 place) { return features[place]; });
}

// A feature at a time, so that its codes stay in the nearest cache for all the leaves that take them.
void LinearLeaves::gather(u32 set, u32 output, std::size_t number, const Terms& terms, const GradientPair* pairs,
                          Piece& piece) const {
  constexpr std::size_t kCodesPerLine = 16;
  const std::size_t row_count = rows_.sets[set].data.row_count;
  const std::size_t begin = number * piece_rows(set);
  const std::size_t size = min(piece_rows(set), row_count - begin);
  const u32 width = setup_.width;
  piece.batches.assign(plan_.setup->max_leaves, {});
  for (u32 leaf = 0; leaf < piece.batches.size(); ++leaf) piece.batches[leaf].leaf = leaf;
  for (const u32 place : terms.places) ++piece.batches[place / width].term_count;
  list_rows(std::span(rows_.sets[set].leaves).subspan(output * row_count + begin, size), piece.batches, piece.words);

  for (auto first = terms.places.begin(); first != terms.places.end();) {
    const u32 feature = terms.by_leaf[*first];
    const auto column = std::span(setup_.codes[set][feature]).subspan(begin, size);
    auto end = first;
    std::size_t taken = 0;
    for (; end != terms.places.end() && terms.by_leaf[*end] == feature; ++end)
      taken += piece.batches[*end / width].row_count;
    if (taken * kCodesPerLine > size) prefetch(column);
    for (; first != end; ++first) {
      const Batch batch = piece.batches[*first / width];
      const u32* rows = piece.words.data() + batch.first_word;
      u32* own = piece.words.data() + batch.first_word + (kCodes + *first % width) * batch.row_count;
#pragma GCC unroll 4
      for (std::size_t row = 0; row < batch.row_count; ++row) own[row] = static_cast<u32>(column[rows[row]]);
    }
  }
  if (pairs == nullptr) return;
  prefetch(std::span(pairs + begin, size));
  for (Batch& batch : piece.batches) {
    u32* words = piece.words.data() + batch.first_word;
    for (std::size_t row = 0, count = batch.row_count; row < count; ++row) {
      const GradientPair pair = pairs[begin + words[row]];
      words[kGradients * count + row] = pair.gradient;
      words[kHessians * count + row] = pair.hessian;
    }
    vectorized([words, &batch] { put_counted_first(words, batch); });
  }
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
    summed_terms_ = Terms(terms.subspan(output * max_leaves * width, max_leaves * width));
    const auto find_boxes = [&](std::size_t begin, std::size_t end) {
      std::vector<u32> boxes(max_leaves * box_words(width));
      for (std::size_t number = begin; number < end; ++number) {
        Piece& piece = pieces_[number];
        gather(0, output, number, summed_terms_, &rows_.gradients[output * row_count], piece);
        vectorized([&] {
          for (const Batch& batch : piece.batches) {
            widen_box(piece.words.data() + batch.first_word, batch, &boxes[std::size_t{batch.leaf} * box_words(width)]);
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
            for (std::size_t row = 0; row < batch.counted; row += kExactRows) {
              add_products(&piece.words[batch.first_word + row], batch.row_count, min(kExactRows, batch.counted - row),
                           batch.term_count, &boxes[std::size_t{batch.leaf} * box_words(width)], width,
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
  pieces_are_current_ = true;
  if (plan_.team->size() > 1) result.products = plan_.team->combine(result.products, std::plus<>());
  return result;
}

void LinearLeaves::add_values(std::span<const i64> values, u32 set, std::span<i64> scores) {
  const std::size_t row_count = rows_.sets[set].data.row_count;
  const std::size_t max_leaves = plan_.setup->max_leaves;
  const std::size_t width = setup_.width;
  const std::size_t words = value_words(setup_.width);
  const std::size_t rows = piece_rows(set);
  const bool follows_sums = set == 0 && std::exchange(pieces_are_current_, false);
  for (u32 output = 0; output < plan_.output_count; ++output) {
    const std::span<const i64> own = values.subspan(output * max_leaves * words);
    std::vector<u32> features(max_leaves * width);
    for (std::size_t term = 0; term < features.size(); ++term)
      features[term] = static_cast<u32>(own[term / width * words + kValueHeadWords + 2 * (term % width)]);
    const bool is_gathered = follows_sums && output + 1 == plan_.output_count;
    const Terms terms = is_gathered ? std::move(summed_terms_) : Terms(features);
    parallel_ranges(row_count, rows, [&](std::size_t begin, std::size_t end) {
      thread_local Piece spare;
      if (!is_gathered) gather(set, output, begin / rows, terms, nullptr, spare);
      const Piece& piece = is_gathered ? pieces_[begin / rows] : spare;
      const std::span<i64> own_scores = scores.subspan(output * row_count + begin, end - begin);
      prefetch(own_scores);
      vectorized([&] {
        for (const Batch& batch : piece.batches) {
          for (std::size_t row = 0; row < batch.row_count; row += kExactRows) {
            add_leaf_value(own.subspan(batch.leaf * words, words), &terms.by_leaf[batch.leaf * width],
                           &piece.words[batch.first_word + row], batch.row_count,
                           min(kExactRows, batch.row_count - row), own_scores.data());
          }
        }
      });
    });
  }
}

}  // namespace trainer::cpu
