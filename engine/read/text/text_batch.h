// A chunk of one file's text, split into cells that are then read a column at a time.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/read/text/dialect.h"

namespace trainer {

class TextBatch : public ColumnBatch {
 public:
  // Both must outlive the batch.
  TextBatch(const TablePart& part, const Dialect& dialect) : ColumnBatch(part), dialect_(dialect) {}

  // Whole rows, from `first_line` on; the caller fills it before they are split.
  [[nodiscard]] PaddedText& text() { return text_; }
  void set_first_line(u64 line) { first_line_ = line; }

  // Keeps all rows, or the `wanted` ones, where the text's first row has the number `first_row`.
  // A row with the wrong number of cells is an error.
  void split(std::span<const u32> wanted, u32 first_row, std::span<std::string> faults = {});
  void unpack() override { split({}, 0); }
  void unpack_past_faults(std::span<std::string> faults) override { split({}, 0, faults); }

  [[nodiscard]] std::size_t row_count() const override { return lines_.size(); }
  [[nodiscard]] std::string place(std::size_t row) const override;
  [[nodiscard]] std::span<const u32> indices() const override { return indices_; }

 private:
  struct Entry {
    u32 index;
    u32 row;
    CellSpan value;
  };

  [[nodiscard]] ColumnCells own_column(u32 column) const override;
  RowEnd split_or_note_fault(u32 row_begin, std::string& fault);
  RowEnd split_delimited(u32 row_begin);
  void refuse_swallowed_rows(std::span<const CellSpan> cells, RowEnd end) const;
  RowEnd split_libsvm(u32 row_begin);
  void sort_entries();

  const Dialect& dialect_;
  PaddedText text_;
  u64 first_line_ = 0;
  std::vector<u64> lines_;
  std::vector<CellSpan> cells_;  // [row][column of the dialect]

  // LibSVM's index:value entries, as read and then by index.
  std::vector<Entry> entries_;
  std::vector<u32> indices_;
  std::vector<CellSpan> spans_;  // [index]: where its entries lie in the next two
  std::vector<CellSpan> entry_cells_;
  std::vector<u32> entry_rows_;
};

// The lowest and highest index in LibSVM text.
IndexRange find_index_range(const PaddedText& text, u32 begin, u32 end);

}  // namespace trainer
