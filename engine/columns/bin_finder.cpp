#include "engine/columns/bin_finder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace trainer {
namespace {

// With 255 bins of normal values, no slot then holds two edges.
constexpr std::size_t kSlotsPerEdge = 4;
constexpr double kMostGridScale = 1e300;

}  // namespace

inline u32 BinFinder::Grid::slot_of(double value) const {
  const double place = (value - start) * scale;
#ifdef __SSE2__
  // GCC would compile the portable form to branches.
  const __m128d above_zero = _mm_max_sd(_mm_set1_pd(place), _mm_setzero_pd());
  return static_cast<u32>(_mm_cvttsd_si32(_mm_min_sd(above_zero, _mm_set1_pd(last_slot))));
#else
  return static_cast<u32>(std::fmin(std::fmax(place, 0.0), last_slot));
#endif
}

BinFinder::BinFinder(std::span<const double> edges, u32 missing_bin)
    : edges_(edges.begin(), edges.end()), first_bins_(kSlotsPerEdge * edges.size() + 2), missing_bin_(missing_bin) {
  if (!edges.empty()) {
    grid_.last_slot = static_cast<double>(first_bins_.size() - 2);
    grid_.start = edges.front();
    grid_.scale = std::clamp(grid_.last_slot / (edges.back() - edges.front()), 1 / kMostGridScale, kMostGridScale);
  }
  for (const double edge : edges) ++first_bins_[grid_.slot_of(edge) + 1];
  first_step_ = std::bit_floor(std::ranges::max(first_bins_));
  std::partial_sum(first_bins_.begin(), first_bins_.end(), first_bins_.begin());
  edges_.resize(edges.size() + 2 * first_step_, std::numeric_limits<double>::infinity());
}

// Each pass is short and free of branches, so that no value waits for another's loads. NaN stays in bin 0 until
// the last.
std::size_t BinFinder::find(std::span<const double> values, std::span<u16> bins) const {
  const Grid grid = grid_;
  const double* const edges = edges_.data();
  const u16* const first_bins = first_bins_.data();
  std::size_t missing = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    bins[i] = first_bins[grid.slot_of(values[i])];
    missing += std::isnan(values[i]) ? 1 : 0;
  }
  for (u32 step = first_step_; step > 0; step /= 2) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      bins[i] = static_cast<u16>(bins[i] + step * static_cast<u32>(edges[bins[i] + step - 1] < values[i]));
    }
  }
  for (std::size_t i = 0; missing > 0 && i < values.size(); ++i) {
    bins[i] = static_cast<u16>(bins[i] + missing_bin_ * static_cast<u32>(std::isnan(values[i])));
  }
  return missing;
}

}  // namespace trainer
