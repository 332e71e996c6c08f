#include "engine/dataset/dataset.h"

#include <algorithm>

namespace trainer {

u32 Dataset::bin(std::size_t row, u32 feature) const {
  const FeatureLayout& place = layout->features[feature];
  for (u32 column = place.first_column; column < place.first_column + place.column_count; ++column) {
    const u32 byte = bins[row * layout->row_bytes() + column];
    if (byte != 0) return bin_of_cell(place, layout->columns[column].first_cell + byte - 1);
  }
  if (place.column_count != 0 || place.bin_count == 1) return place.default_bin;
  const auto cells = sparse_cells.subspan(sparse_starts[row], sparse_starts[row + 1] - sparse_starts[row]);
  const auto found = std::ranges::lower_bound(cells, place.first_cell);
  return bin_of_cell(place, found == cells.end() ? kNone : *found);
}

}  // namespace trainer
