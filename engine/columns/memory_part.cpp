#include "engine/columns/memory_part.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/base/text.h"

namespace trainer {
namespace {

constexpr std::size_t kMemoryChunkRows = 8192;

template <typename T>
const T* pick(const T* values, std::span<const u32> rows, std::vector<T>& picked) {
  picked.clear();
  for (const u32 row : rows) picked.push_back(values[row]);
  return picked.data();
}

class MemoryBatch : public ColumnBatch {
 public:
  MemoryBatch(const TablePart& part, const std::vector<MemoryColumn>& columns) : ColumnBatch(part), columns_(columns) {}

  void select(std::size_t first, std::size_t count, std::span<const u32> wanted = {}, u32 first_row = 0) {
    first_ = first;
    count_ = wanted.empty() ? count : wanted.size();
    picks_.clear();
    for (const u32 row : wanted) picks_.push_back(row - first_row);
  }

  [[nodiscard]] std::size_t row_count() const override { return count_; }
  [[nodiscard]] std::string place(std::size_t row) const override {
    return fmt::format("{}: row {}", part().name(), first_ + (picks_.empty() ? row : picks_[row]) + 1);
  }

 private:
  [[nodiscard]] ColumnCells own_column(u32 column) const override {
    if (columns_[column].sparse_length) return sparse_cells(columns_[column]);
    ColumnCells cells = columns_[column].cells.cells();
    cells.count = count_;
    const auto narrow = [&](auto*& values, auto& picked) {
      values = picks_.empty() ? values + first_ : pick(values + first_, picks_, picked);
    };
    if (cells.storage == Storage::kText) {
      narrow(cells.first, picked_.spans);
    } else if (cells.storage == Storage::kNumber) {
      narrow(cells.numbers, picked_.numbers);
    } else {
      narrow(cells.wholes, picked_.wholes);
    }
    return cells;
  }

  [[nodiscard]] ColumnCells sparse_cells(const MemoryColumn& column) const {
    picked_.numbers.clear();
    filled_rows_.clear();
    const std::size_t end = first_ + (picks_.empty() ? count_ : picks_.back() + 1);
    for (auto row = std::ranges::lower_bound(column.rows, first_); row != column.rows.end() && *row < end; ++row) {
      auto place = static_cast<u32>(*row - first_);
      if (!picks_.empty()) {
        const auto pick = std::ranges::lower_bound(picks_, place);
        if (*pick != place) continue;
        place = static_cast<u32>(pick - picks_.begin());
      }
      filled_rows_.push_back(place);
      picked_.numbers.push_back(column.cells.numbers[row - column.rows.begin()]);
    }
    return {.storage = Storage::kNumber,
            .count = filled_rows_.size(),
            .numbers = picked_.numbers.data(),
            .sparse = true,
            .rows = filled_rows_};
  }

  const std::vector<MemoryColumn>& columns_;
  std::size_t first_ = 0;
  std::size_t count_ = 0;
  std::vector<u32> picks_;  // from first_; empty for a plain run of rows
  mutable CellBuffer picked_;
  mutable std::vector<u32> filled_rows_;
};

Heading memory_heading(const MemoryTable& table, const ReadOptions& options) {
  Heading heading = typed_heading(table.name, "typed columns", options);
  for (const MemoryColumn& column : table.columns) {
    heading.columns.emplace_back(typed_style(column.name, column.cells.storage)).refusal = column.refusal;
    heading.columns.back().zoned = column.zoned;
    heading.has_sparse_columns = heading.has_sparse_columns || column.sparse_length.has_value();
  }
  return heading;
}

// A row stands for a stored byte.
class MemoryPart : public TablePart {
 public:
  MemoryPart(std::shared_ptr<const MemoryTable> table, const ReadOptions& options)
      : TablePart(memory_heading(*table, options), options.missing),
        table_(std::move(table)),
        row_count_(table_->columns.empty() ? 0 : table_->columns.front().row_count()) {}

  [[nodiscard]] std::unique_ptr<ColumnBatch> make_batch() const override {
    return std::make_unique<MemoryBatch>(*this, table_->columns);
  }
  [[nodiscard]] SizeEstimate estimate_size() const override { return {row_count_, table_->columns.size()}; }
  [[nodiscard]] std::size_t stored_bytes() const override { return row_count_; }

  void look_ahead(const std::function<bool(const ColumnBatch&)>& visit) override {
    MemoryBatch batch(*this, table_->columns);
    batch.select(0, row_count_);
    visit(batch);
  }

  std::size_t take_next(ColumnBatch& batch, std::size_t most_rows) override {
    const std::size_t count = min(most_rows, row_count_ - taken_);
    static_cast<MemoryBatch&>(batch).select(std::exchange(taken_, taken_ + count), count);
    return count;
  }

  std::vector<Chunk> find_chunks(std::size_t first_byte, std::size_t end_byte) override {
    std::vector<Chunk> chunks;
    for (std::size_t row = first_byte; row < min(end_byte, row_count_); row = chunks.back().end) {
      const std::size_t end = min(row + kMemoryChunkRows, min(end_byte, row_count_));
      chunks.push_back({.begin = row, .end = end, .row_count = static_cast<u32>(end - row)});
    }
    return chunks;
  }

  void read(const Chunk& chunk, std::span<const u32> wanted, u32 first_row, ColumnBatch& batch) const override {
    static_cast<MemoryBatch&>(batch).select(chunk.begin, chunk.row_count, wanted, first_row);
  }

 private:
  std::shared_ptr<const MemoryTable> table_;
  std::size_t row_count_;
  std::size_t taken_ = 0;
};

class PassingRowPart : public MemoryPart {
 public:
  PassingRowPart(const std::shared_ptr<PassingRow>& row, const ReadOptions& options)
      : MemoryPart({row, &row->table}, options), row_(*row) {}

  // No row may settle how a later one is read.
  void look_ahead(const std::function<bool(const ColumnBatch&)>& /*visit*/) override {}

  std::size_t take_next(ColumnBatch& batch, std::size_t /*most_rows*/) override {
    static_cast<MemoryBatch&>(batch).select(0, 1);
    return std::exchange(row_.is_fresh, false) ? 1 : 0;
  }

 private:
  PassingRow& row_;
};

}  // namespace

ColumnStyle typed_style(const std::string& name, Storage storage) {
  const CellType other = storage >= Storage::kDay ? CellType::kDate : CellType::kNumber;
  return {.name = normal_form(name),
          .likely_type = storage == Storage::kText ? CellType::kText : other,
          .has_booleans = storage == Storage::kFlag,
          .storage = storage,
          .typed = true};
}

Heading typed_heading(const std::string& name, const std::string& description, const ReadOptions& options) {
  Heading heading;
  heading.name = name;
  heading.description = description;
  heading.dates = make_date_style(options.date_format, options.time_zone);
  heading.date_order = heading.dates.order;
  heading.has_ambiguous_dates = heading.date_order == DateOrder::kUnknown;
  return heading;
}

TableParts table_in_memory(std::shared_ptr<const MemoryTable> table, const ReadOptions& options) {
  const std::string name = table->name;
  return {name, {[table = std::move(table), options](const std::vector<std::string>&, Reading) {
            return std::make_unique<MemoryPart>(table, options);
          }}};
}

TableParts passing_row(const std::shared_ptr<PassingRow>& row, const ReadOptions& options) {
  return {row->table.name,
          {[=](const std::vector<std::string>&, Reading) { return std::make_unique<PassingRowPart>(row, options); }}};
}

}  // namespace trainer
