#include "engine/job/embedded/table_builder.h"

#include <algorithm>
#include <functional>
#include <iterator>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/columns/limits.h"
#include "engine/read/arrow.h"

namespace trainer {

TableBuilder::TableBuilder(const std::string& name) : table_(std::make_shared<MemoryTable>(MemoryTable{name, {}})) {}

void TableBuilder::add(std::span<MemoryColumn> columns) {
  const std::string& table = table_->name;
  if (table_.use_count() > 1) fail(Fault::kUsage, "{} is in use, so no column can be added to it", table);
  if (table_->columns.size() + columns.size() > kMaxColumns) {
    fail(Fault::kData, "{}: there are more columns than the limit of {}", table, kMaxColumns);
  }
  std::unordered_set<std::string> added;
  for (const MemoryColumn& column : columns) {
    const std::string name = is_utf8(column.name) ? normal_form(column.name) : "";
    if (name.empty()) fail(Fault::kData, "{}: a column is named {}; name it in UTF-8", table, in_quotes(column.name));
    if (names_.contains(name) || !added.insert(name).second) {
      fail(Fault::kData, "{}: two columns are named {}; rename one", table, in_quotes(name));
    }
    if (column.row_count() > kMaxRows)
      fail(Fault::kData, "{}: there are more rows than the limit of {}", table, kMaxRows);
    if (!table_->columns.empty() && column.row_count() != row_count()) {
      fail(Fault::kData, "{}: the column {} has {} rows, but {} has {}", table, in_quotes(name), column.row_count(),
           in_quotes(table_->columns.front().name), row_count());
    }
  }
  std::ranges::move(columns, std::back_inserter(table_->columns));
  names_.merge(added);
}

void TableBuilder::add_numbers(const std::string& name, const double* values, std::size_t row_count,
                               std::size_t stride) {
  MemoryColumn column{name, {.storage = Storage::kNumber, .numbers = std::vector<double>(row_count)}};
  for (std::size_t row = 0; row < row_count; ++row) column.cells.numbers[row] = values[row * stride];
  add({&column, 1});
}

void TableBuilder::add_sparse(const std::string& name, std::span<const double> values,
                              std::span<const std::uint32_t> rows, std::size_t row_count) {
  if (std::ranges::adjacent_find(rows, std::greater_equal()) != rows.end() ||
      (!rows.empty() && rows.back() >= row_count)) {
    fail(Fault::kData, "{}: the rows of the column {} must ascend, and lie below {}", table_->name, in_quotes(name),
         row_count);
  }
  MemoryColumn column{.name = name,
                      .cells = {.storage = Storage::kNumber, .numbers = {values.begin(), values.end()}},
                      .sparse_length = row_count,
                      .rows = {rows.begin(), rows.end()}};
  add({&column, 1});
}

void TableBuilder::add_texts(const std::string& name, std::span<const char* const> cells) {
  MemoryColumn column{name, {}};
  for (const char* const cell : cells) {
    const std::string_view text = cell != nullptr ? cell : "";
    if (!is_utf8(text)) {
      fail(Fault::kData, "{}: row {}, column {}: {} is not UTF-8; convert it", table_->name, column.row_count() + 1,
           in_quotes(name), in_quotes(text));
    }
    column.cells.add_text(text);
  }
  add({&column, 1});
}

void TableBuilder::add_arrow(ArrowArrayStream& stream) {
  std::vector<MemoryColumn> columns = read_arrow(stream, table_->name);
  add(columns);
}

std::size_t TableBuilder::row_count() const {
  return table_->columns.empty() ? 0 : table_->columns.front().row_count();
}

TableSpec TableBuilder::spec() const {
  if (table_->columns.empty()) fail(Fault::kData, "{} has no columns", table_->name);
  return {.memory = table_};
}

}  // namespace trainer
