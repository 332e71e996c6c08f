// Some rows of a table, a typed column at a time. Every reader yields these, and nothing above it sees a file.
#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/columns/padded_text.h"

namespace trainer {

class TablePart;

// How a column's cells are held.
enum class Storage : u8 {
  kText,    // UTF-8; empty where missing. The cells of a dictionary share their text
  kNumber,  // `numbers`; NaN where missing
  kWhole,   // this and the rest are `wholes`; kMissingWhole where missing
  kFlag,    // 0 or 1
  kDay,     // days since 1970
  kTime,    // ticks since 1970 in UTC
};

inline constexpr i64 kMissingWhole = std::numeric_limits<i64>::min();

// One column of a batch. A sparse column has cells only for `rows`; the other rows hold 0.
struct ColumnCells {
  Storage storage = Storage::kText;
  std::size_t count = 0;

  const char* text = nullptr;  // of a PaddedText
  const CellSpan* first = nullptr;
  std::size_t stride = 1;

  const double* numbers = nullptr;
  const i64* wholes = nullptr;
  i64 ticks_per_second = 1;

  bool sparse = false;
  std::span<const u32> rows = {};

  // Of text.
  [[nodiscard]] std::string_view operator[](std::size_t index) const {
    const CellSpan cell = first[index * stride];
    return {text + cell.begin, cell.end - cell.begin};
  }
  [[nodiscard]] std::size_t row(std::size_t index) const { return sparse ? rows[index] : index; }
};

// Cells that own their values, for readers that do not find them ready in memory.
struct CellBuffer {
  Storage storage = Storage::kText;
  i64 ticks_per_second = 1;
  std::vector<double> numbers = {};
  std::vector<i64> wholes = {};
  PaddedText text = {};
  std::vector<CellSpan> spans = {};

  void clear();
  void add_text(std::string_view cell);
  // Valid until the buffer changes.
  [[nodiscard]] ColumnCells cells() const;
};

class ColumnBatch {
 public:
  explicit ColumnBatch(const TablePart& part) : part_(part) {}
  ColumnBatch(const ColumnBatch&) = delete;
  ColumnBatch& operator=(const ColumnBatch&) = delete;
  virtual ~ColumnBatch() = default;

  [[nodiscard]] const TablePart& part() const { return part_; }
  [[nodiscard]] virtual std::size_t row_count() const = 0;
  // Valid until the next call, or until the batch is filled again.
  [[nodiscard]] ColumnCells column(u32 column) const;
  // Of an indexed part, those at which these rows have entries, ascending.
  [[nodiscard]] virtual std::span<const u32> indices() const { return {}; }
  // Such as "FILE: line N".
  [[nodiscard]] virtual std::string place(std::size_t row) const = 0;
  // The share of a stream's work that need not be done in order. It follows TablePart::take_next.
  virtual void unpack() {}
  // In its place. A row that cannot be split into its cells gets the message in `faults`, and some or all of them
  // missing.
  virtual void unpack_past_faults(std::span<std::string> /*faults*/) { unpack(); }

 private:
  [[nodiscard]] virtual ColumnCells own_column(u32 column) const = 0;

  const TablePart& part_;
};

}  // namespace trainer
