#include "engine/dataset/binned/soundness.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <functional>

#include "engine/base/parallel.h"
#include "engine/base/vectors.h"
#include "engine/columns/limits.h"

namespace trainer {
namespace {

// Whether sound(begin, end) holds for each piece of [0, count).
template <typename Sound>
bool all_pieces(std::size_t count, const Sound& sound) {
  std::atomic<bool> all = true;
  parallel_ranges(count, std::size_t{1} << 15, [&](std::size_t begin, std::size_t end) {
    if (!sound(begin, end)) all = false;
  });
  return all;
}

template <typename T, typename Sound>
bool all_values(const SharedArray<T>& values, const Sound& sound) {
  return all_pieces(values.size(), [&](std::size_t begin, std::size_t end) {
    return std::ranges::all_of(values.subspan(begin, end - begin), sound);
  });
}

bool bytes_are_cells(const Dataset& data, std::size_t begin, std::size_t end) {
  using Tile = Vector<u8, kTileColumns>;
  const Layout& layout = *data.layout;
  const std::size_t tile_count = layout.row_bytes() / kTileColumns;
  std::vector<u8> highest(layout.row_bytes());
  for (std::size_t row = begin; row < end; ++row) {
    for (std::size_t tile = 0; tile < tile_count; ++tile) {
      Tile bytes;
      Tile most;
      std::memcpy(&bytes, &data.bins[(row * tile_count + tile) * kTileColumns], sizeof(Tile));
      std::memcpy(&most, &highest[tile * kTileColumns], sizeof(Tile));
      most = bytes > most ? bytes : most;
      std::memcpy(&highest[tile * kTileColumns], &most, sizeof(Tile));
    }
  }
  for (std::size_t column = 0; column < highest.size(); ++column) {
    if (highest[column] > (column < layout.columns.size() ? layout.columns[column].cell_count : 0)) return false;
  }
  return true;
}

// A feature of several columns is in at most one of them.
bool wide_features_are_single(const Dataset& data, std::size_t begin, std::size_t end) {
  for (const FeatureLayout& feature : data.layout->features) {
    for (std::size_t row = begin; row < end && feature.column_count > 1; ++row) {
      const auto bytes = data.bins.subspan(row * data.layout->row_bytes() + feature.first_column, feature.column_count);
      if (std::ranges::count(bytes, 0) + 1 < std::ssize(bytes)) return false;
    }
  }
  return true;
}

bool sparse_starts_are_sound(const Dataset& data) {
  if (!data.layout->has_sparse()) return data.sparse_starts.empty() && data.sparse_cells.empty();
  return data.sparse_starts.size() == data.row_count + 1 && data.sparse_starts.front() == 0 &&
         data.sparse_starts.back() == data.sparse_cells.size() && std::ranges::is_sorted(data.sparse_starts);
}

bool sparse_cells_are_sound(const Dataset& data) {
  const Layout& layout = *data.layout;
  if (!layout.has_sparse()) return true;
  // For each sparse cell, the first of the next feature.
  std::vector<u32> ends;
  for (const FeatureLayout& feature : layout.features) {
    if (feature.column_count == 0)
      ends.insert(ends.end(), feature.bin_count - 1, feature.first_cell + feature.bin_count - 1);
  }
  return all_pieces(data.row_count, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      u32 least = layout.first_sparse_cell;
      for (u64 at = data.sparse_starts[row]; at < data.sparse_starts[row + 1]; ++at) {
        const u32 cell = data.sparse_cells[at];
        if (cell < least || cell >= layout.cell_count) return false;
        least = ends[cell - layout.first_sparse_cell];
      }
    }
    return true;
  });
}

bool groups_are_sound(const Dataset& data) {
  const auto& starts = data.group_starts;
  return starts.empty() || (starts.front() == 0 && starts.back() == data.row_count &&
                            std::ranges::adjacent_find(starts, std::greater_equal()) == starts.end());
}

bool is_permutation(std::span<const u32> numbers) {
  std::vector<bool> seen(numbers.size());
  for (const u32 number : numbers) {
    if (number >= seen.size() || seen[number]) return false;
    seen[number] = true;
  }
  return true;
}

}  // namespace

void check_shape(const ByteReader& reader, const NamedSet& table) {
  const Dataset& data = table.data;
  const std::size_t rows = data.row_count;
  const auto fits = [rows](const auto& optional) { return optional.empty() || optional.size() == rows; };
  reader.require(rows > 0 && rows <= kMaxRows && data.bins.size() == rows * data.layout->row_bytes() &&
                     fits(data.weights) && fits(data.init_scores) && fits(data.row_numbers) && fits(table.times) &&
                     fits(table.file_rows),
                 "the number of rows");
  reader.require(sparse_starts_are_sound(data), "sparse bins");
  reader.require(groups_are_sound(data) && is_permutation(data.row_numbers), "groups");
  for (const Slice& slice : table.slices) {
    const auto is_value = [&](u32 place) { return place < slice.values.size(); };
    reader.require(slice.value_of_row.size() == rows && all_values(slice.value_of_row, is_value), "slices");
  }
}

void check_rows(const ByteReader& reader, const Schema& schema, const NamedSet& table) {
  const Dataset& data = table.data;
  reader.require(all_pieces(data.row_count,
                            [&](std::size_t begin, std::size_t end) {
                              return bytes_are_cells(data, begin, end) && wide_features_are_single(data, begin, end);
                            }),
                 "bins");
  reader.require(sparse_cells_are_sound(data), "sparse bins");

  const auto is_finite = [](double value) { return std::isfinite(value); };
  const auto is_class = [count = static_cast<double>(schema.classes.size())](double label) {
    return label >= 0 && label < count && label == static_cast<u32>(label);
  };
  reader.require(schema.classes.empty() ? all_values(data.labels, is_finite) : all_values(data.labels, is_class),
                 "labels");
  reader.require(all_values(data.weights, [](double weight) { return weight > 0 && std::isfinite(weight); }),
                 "weights");
  reader.require(all_values(data.init_scores, is_finite) && all_values(table.times, is_finite), "scores or times");
}

}  // namespace trainer
