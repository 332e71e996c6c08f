// Passes over rows on all threads. The pieces are fixed, so even sums of doubles do not depend on the thread count.
#pragma once

#include <cstddef>
#include <functional>
#include <type_traits>
#include <vector>

#include "engine/base/parallel.h"

namespace trainer {

inline constexpr std::size_t kRowsPerPiece = 8192;

// Combines of_range(begin, end) over the pieces, in order. No rows give T{}.
template <typename T, typename Combine, typename OfRange>
T reduce_ranges(std::size_t count, const Combine& combine, const OfRange& of_range, std::size_t grain = kRowsPerPiece) {
  std::vector<T> parts((count + grain - 1) / grain);
  parallel_ranges(count, grain,
                  [&](std::size_t begin, std::size_t end) { parts[begin / grain] = of_range(begin, end); });
  T result = parts.empty() ? T{} : std::move(parts.front());
  for (std::size_t part = 1; part < parts.size(); ++part) result = combine(std::move(result), parts[part]);
  return result;
}

// A Combine for vectors of sums.
struct AddEach {
  template <typename T>
  std::vector<T> operator()(std::vector<T> sums, const std::vector<T>& more) const {
    std::transform(sums.begin(), sums.end(), more.begin(), sums.begin(), std::plus<>());
    return sums;
  }
};

template <typename Combine, typename OfRow>
double reduce_rows(std::size_t count, const Combine& combine, const OfRow& of_row) {
  return reduce_ranges<double>(count, combine, [&](std::size_t begin, std::size_t end) {
    double result = of_row(begin);
    for (std::size_t row = begin + 1; row < end; ++row) result = combine(result, of_row(row));
    return result;
  });
}

template <typename OfRow>
double sum_over_rows(std::size_t count, const OfRow& of_row) {
  return reduce_rows(count, std::plus<>(), of_row);
}

template <typename OfRow>
double max_over_rows(std::size_t count, const OfRow& of_row) {
  return reduce_rows(
      count, [](double a, double b) { return std::max(a, b); }, of_row);
}

template <typename OfRow>
auto map_rows(std::size_t count, const OfRow& of_row) {
  std::vector<std::invoke_result_t<OfRow, std::size_t>> values(count);
  parallel_ranges(count, kRowsPerPiece, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) values[row] = of_row(row);
  });
  return values;
}

}  // namespace trainer
