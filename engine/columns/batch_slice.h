// Some neighbouring rows of a batch, as a batch of their own.
#pragma once

#include <algorithm>
#include <vector>

#include "engine/columns/batch.h"

namespace trainer {

class BatchSlice : public ColumnBatch {
 public:
  // `whole` must outlive the slice.
  BatchSlice(const ColumnBatch& whole, std::size_t begin, std::size_t end)
      : ColumnBatch(whole.part()), whole_(whole), begin_(begin), end_(end) {}

  [[nodiscard]] std::size_t row_count() const override { return end_ - begin_; }
  [[nodiscard]] std::string place(std::size_t row) const override { return whole_.place(begin_ + row); }

 private:
  [[nodiscard]] ColumnCells own_column(u32 column) const override {
    ColumnCells cells = whole_.column(column);
    const auto cells_before = [&](std::size_t row) -> std::size_t {
      return cells.sparse ? static_cast<std::size_t>(std::ranges::lower_bound(cells.rows, row) - cells.rows.begin())
                          : row;
    };
    const std::size_t first = cells_before(begin_);
    cells.count = cells_before(end_) - first;
    if (cells.storage == Storage::kText) {
      cells.first += first * cells.stride;
    } else if (cells.storage == Storage::kNumber) {
      cells.numbers += first;
    } else {
      cells.wholes += first;
    }
    if (!cells.sparse) return cells;
    rows_.clear();
    for (const u32 row : cells.rows.subspan(first, cells.count)) rows_.push_back(static_cast<u32>(row - begin_));
    cells.rows = rows_;
    return cells;
  }

  const ColumnBatch& whole_;
  std::size_t begin_;
  std::size_t end_;
  mutable std::vector<u32> rows_;
};

}  // namespace trainer
