// A chunk of one file's text, split into cells that are then read a column at a time.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/read/text/rows.h"
#include "engine/read/text/table_file.h"

namespace trainer {

// One column of a block. A sparse column has cells only for `rows`; the other rows hold 0.
struct ColumnCells {
  const char* text = nullptr;
  const CellSpan* first = nullptr;
  std::size_t stride = 1;
  std::size_t count = 0;
  bool sparse = false;
  std::span<const u32> rows;

  [[nodiscard]] std::string_view operator[](std::size_t index) const {
    const CellSpan cell = first[index * stride];
    return {text + cell.begin, cell.end - cell.begin};
  }
  [[nodiscard]] std::size_t row(std::size_t index) const { return sparse ? rows[index] : index; }
};

class Block {
 public:
  // Whole rows; the caller fills it before split().
  [[nodiscard]] PaddedText& text() { return text_; }

  // Keeps all rows, or the `wanted` ones, where the text's first row has the number `first_row`.
  // A row with the wrong number of cells is an error.
  void split(const TableFile& file, u64 first_line, std::span<const u32> wanted = {}, u32 first_row = 0);

  [[nodiscard]] const TableFile& file() const { return *file_; }
  [[nodiscard]] std::size_t row_count() const { return lines_.size(); }
  [[nodiscard]] ColumnCells column(u32 column) const;
  // "FILE: line N"
  [[nodiscard]] std::string place(std::size_t row) const;

 private:
  struct Entry {
    u32 index;
    u32 row;
    CellSpan value;
  };

  RowEnd split_delimited(u32 row_begin);
  RowEnd split_libsvm(u32 row_begin);
  void sort_entries();

  const TableFile* file_ = nullptr;
  PaddedText text_;
  std::vector<u64> lines_;
  std::vector<CellSpan> cells_;  // [row][column of the dialect]

  // LibSVM's index:value entries, as read and then by index.
  std::vector<Entry> entries_;
  std::vector<u32> index_starts_;
  std::vector<CellSpan> entry_cells_;
  std::vector<u32> entry_rows_;
};

// The lowest and highest index in LibSVM text.
struct IndexRange {
  u32 lowest = kNone;
  u32 highest = 0;
};
IndexRange find_index_range(const PaddedText& text, u32 begin, u32 end);

// Like parallel_for, but of several Errors it rethrows the lowest task's, so the first fault in a file is named.
void parallel_in_order(std::size_t count, const std::function<void(std::size_t)>& task);

}  // namespace trainer
