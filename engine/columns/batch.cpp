#include "engine/columns/batch.h"

#include "engine/base/error.h"
#include "engine/columns/limits.h"
#include "engine/columns/part.h"

namespace trainer {

void CellBuffer::clear() {
  numbers.clear();
  wholes.clear();
  spans.clear();
  text.reset(0);
}

void CellBuffer::add_text(std::string_view cell) {
  const u32 begin = text.size();
  if (cell.size() > kMaxCellBytes || begin + cell.size() > kNone - 2 * kTextPadding) {
    fail(Fault::kData, "a cell is longer than the limit of {} MiB, or its neighbours and it pass 4 GiB",
         kMaxCellBytes >> 20);
  }
  cell.copy(text.reset(begin + cell.size()).data() + begin, cell.size());
  spans.push_back({begin, text.size()});
}

ColumnCells CellBuffer::cells() const {
  return {.storage = storage,
          .count = numbers.size() + wholes.size() + spans.size(),
          .text = spans.empty() ? nullptr : text.data(),
          .first = spans.data(),
          .numbers = numbers.data(),
          .wholes = wholes.data(),
          .ticks_per_second = ticks_per_second};
}

ColumnCells ColumnBatch::column(u32 column) const {
  const CellBuffer* const constant = part_.constant(column);
  if (constant == nullptr) return own_column(column);
  ColumnCells cells = constant->cells();
  cells.count = row_count();
  cells.stride = 0;
  return cells;
}

}  // namespace trainer
