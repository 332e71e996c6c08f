// A binned table, as backends read it. shaders/common/layout.h explains cells and columns.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "engine/base/shared_array.h"
#include "shaders/common/layout.h"

namespace trainer {

// Sets evaluated beside the training set share its layout, unless their rows break one of its bundles.
struct Layout {
  std::vector<FeatureLayout> features;  // by feature number, as in the schema
  std::vector<Column> columns;          // ascending by cell; an even first_cell is faster on GPUs
  u32 first_sparse_cell = 0;
  u32 cell_count = 0;

  [[nodiscard]] std::size_t row_bytes() const {
    return (columns.size() + kTileColumns - 1) / kTileColumns * kTileColumns;
  }
  [[nodiscard]] bool has_sparse() const { return cell_count > first_sparse_cell; }
};

// Rows of weight 0 are already gone. Optional arrays are empty when absent.
struct Dataset {
  std::shared_ptr<const Layout> layout;
  std::size_t row_count = 0;

  SharedArray<u8> bins;            // [row][layout->row_bytes()]
  SharedArray<u64> sparse_starts;  // [row_count + 1], if layout->has_sparse()
  SharedArray<u32> sparse_cells;
  SharedArray<double> values;  // for linear leaves only: [row][feature], as a RowBatch holds them

  SharedArray<double> labels;       // for classes, the class number; in binary, 1 is the positive class
  SharedArray<double> more_labels;  // optional; [row][label after the first]
  SharedArray<double> weights;      // optional; positive and finite
  SharedArray<double> init_scores;  // optional; [row]
  SharedArray<u32> group_starts;    // optional; [group_count + 1], and rows are ordered by group

  // A row's number keys its random draws: row_numbers[row] where grouping moved rows, else first_row + row.
  SharedArray<u32> row_numbers;
  u32 first_row = 0;

  [[nodiscard]] u32 row_number(std::size_t row) const {
    return row_numbers.empty() ? first_row + static_cast<u32>(row) : row_numbers[row];
  }

  [[nodiscard]] std::size_t values_per_row() const { return row_count == 0 ? 0 : values.size() / row_count; }
  [[nodiscard]] std::size_t more_label_count() const { return row_count == 0 ? 0 : more_labels.size() / row_count; }

  // For tests and cold paths.
  [[nodiscard]] u32 bin(std::size_t row, u32 feature) const;
};

}  // namespace trainer
