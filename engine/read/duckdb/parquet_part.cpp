// DuckDB decodes a file from the start of a row group on. So rows come in *runs* of whole groups, each read by one
// thread through one statement, and a run is cut into chunks that follow each other.
#include "engine/read/duckdb/parquet_part.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <optional>
#include <utility>

#include "engine/base/in_order.h"
#include "engine/base/text.h"
#include "engine/columns/memory_part.h"
#include "engine/read/duckdb/parquet_columns.h"
#include "engine/read/duckdb/parquet_extras.h"

namespace trainer {
namespace {

constexpr std::size_t kLeastRunRows = 32768;
// Each statement parses the file's footer again, which grows with the number of groups.
constexpr std::size_t kMostRuns = 128;
constexpr std::size_t kParquetChunkCells = std::size_t{1} << 16;

struct ParquetLayout {
  ParquetFile file;
  std::shared_ptr<Database> database;
  std::vector<ParquetColumn> columns = {};
  std::vector<std::size_t> run_starts = {0};  // and the number of rows

  [[nodiscard]] std::size_t row_count() const { return run_starts.back(); }
  [[nodiscard]] std::string context() const { return file.name + ": cannot read as Parquet"; }
};

void add_bytes(std::string_view bytes, CellBuffer& cells) {
  if (is_utf8(bytes)) return cells.add_text(bytes);
  std::string digits = "0x";
  for (const char byte : bytes) digits += fmt::format("{:02X}", static_cast<unsigned char>(byte));
  cells.add_text(digits);
}

template <typename Stored, typename T>
void add_values(const DuckVector& vector, std::size_t first, std::size_t end, T missing, std::vector<T>& values) {
  const std::size_t size = values.size();
  values.insert(values.end(), vector.values<Stored>() + first, vector.values<Stored>() + end);
  for (std::size_t row = first; vector.validity != nullptr && row < end; ++row) {
    if (!vector.filled(row)) values[size + row - first] = missing;
  }
}

// The least whole number marks a missing cell, so a column that really holds it goes on as text.
void spell_wholes(CellBuffer& cells) {
  cells.storage = Storage::kText;
  for (const i64 whole : std::exchange(cells.wholes, {}))
    cells.add_text(whole == kMissingWhole ? "" : std::to_string(whole));
}

void add_cells(const ParquetColumn& column, const DuckVector& vector, std::size_t first, std::size_t end,
               CellBuffer& cells) {
  const Storage storage = column.style.storage;
  if (storage == Storage::kNumber) {
    const auto add =
        column.style.sql_type == std::string_view("FLOAT") ? add_values<float, double> : add_values<double, double>;
    return add(vector, first, end, std::numeric_limits<double>::quiet_NaN(), cells.numbers);
  }
  for (std::size_t row = first; cells.storage == Storage::kWhole && row < end; ++row) {
    if (vector.values<i64>()[row] == kMissingWhole && vector.filled(row)) spell_wholes(cells);
  }
  if (cells.storage != Storage::kText) return add_values<i64>(vector, first, end, kMissingWhole, cells.wholes);
  for (std::size_t row = first; row < end; ++row) {
    if (storage == Storage::kWhole) {
      cells.add_text(vector.filled(row) ? std::to_string(vector.values<i64>()[row]) : "");
    } else {
      column.is_bytes ? add_bytes(vector.text(row), cells) : cells.add_text(vector.text(row));
    }
  }
}

// Reads some columns of a range of rows, in order.
class ParquetCursor {
 public:
  ParquetCursor(const ParquetLayout& layout, std::vector<u32> columns, std::size_t first, std::size_t end)
      : layout_(layout),
        file_(layout.file.open()),
        connection_(layout.database, Fault::kData, layout.context()),
        columns_(std::move(columns)),
        held_first_(first),
        held_end_(first),
        end_(end) {
    std::string list;
    for (const u32 column : columns_) list += (list.empty() ? "" : ", ") + layout.columns[column].expression;
    std::string names;
    for (std::size_t column = 0; column < layout.columns.size(); ++column) names += fmt::format(",c{}", column);
    connection_.run("SET streaming_buffer_size = '64KB'");
    connection_.run(fmt::format(
        "SELECT {} FROM read_parquet({}, hive_partitioning = false) t({}) WHERE file_row_number BETWEEN {} AND {}",
        list.empty() ? "1" : list, sql_file(*file_), names.substr(1), first, end - 1));
  }

  [[nodiscard]] bool reaches(std::size_t row) const { return row >= held_first_ && row < end_; }
  [[nodiscard]] const std::vector<u32>& columns() const { return columns_; }

  // Adds these rows, which it must reach, to the buffers of its columns.
  void copy(std::size_t first, std::size_t end, std::vector<CellBuffer>& buffers) {
    while (first < end) {
      while (first >= held_end_) fetch();
      const std::size_t stop = min(end, held_end_);
      for (std::size_t place = 0; place < columns_.size(); ++place) {
        const u32 column = columns_[place];
        add_cells(layout_.columns[column], vectors_[place], first - held_first_, stop - held_first_, buffers[column]);
      }
      first = stop;
    }
  }

 private:
  void fetch() {
    const std::size_t count = connection_.fetch();
    if (count == 0) connection_.refuse("it has fewer rows than its footer says");
    held_first_ = std::exchange(held_end_, held_end_ + count);
    vectors_.clear();
    for (std::size_t place = 0; place < columns_.size(); ++place) vectors_.push_back(connection_.vector(place));
  }

  const ParquetLayout& layout_;
  std::shared_ptr<const File> file_;
  Connection connection_;
  std::vector<u32> columns_;
  std::vector<DuckVector> vectors_;
  std::size_t held_first_;
  std::size_t held_end_;
  std::size_t end_;
};

class ParquetBatch : public ColumnBatch {
 public:
  ParquetBatch(const TablePart& part, const ParquetLayout& layout)
      : ColumnBatch(part), layout_(layout), buffers_(layout.columns.size()) {}

  // `count` rows from `first` on, or those of them that are `wanted`, where the first has the number `first_row`.
  void fill(ParquetCursor& from, std::size_t first, std::size_t count, std::span<const u32> wanted = {},
            u32 first_row = 0) {
    for (const u32 column : from.columns()) {
      buffers_[column].clear();
      buffers_[column].storage = layout_.columns[column].style.storage;
      buffers_[column].ticks_per_second = layout_.columns[column].ticks_per_second;
    }
    first_ = first;
    count_ = wanted.empty() ? count : wanted.size();
    picks_.clear();
    for (const u32 row : wanted) picks_.push_back(row - first_row);
    if (wanted.empty()) from.copy(first, first + count, buffers_);
    for (std::size_t begin = 0, end = 1; begin < picks_.size(); begin = end++) {
      while (end < picks_.size() && picks_[end] == picks_[end - 1] + 1) ++end;
      from.copy(first + picks_[begin], first + picks_[end - 1] + 1, buffers_);
    }
  }

  [[nodiscard]] std::size_t row_count() const override { return count_; }
  [[nodiscard]] std::string place(std::size_t row) const override {
    return fmt::format("{}: row {}", part().name(), first_ + (picks_.empty() ? row : picks_[row]) + 1);
  }

  std::optional<ParquetCursor> cursor;  // where the last chunk left it

 private:
  [[nodiscard]] ColumnCells own_column(u32 column) const override { return buffers_[column].cells(); }

  const ParquetLayout& layout_;
  std::vector<CellBuffer> buffers_;  // [column]
  std::size_t first_ = 0;
  std::size_t count_ = 0;
  std::vector<u32> picks_;  // from first_; empty for a plain run of rows
};

// A row stands for a stored byte.
class ParquetPart : public TablePart {
 public:
  ParquetPart(Heading heading, ParquetLayout layout, const ReadOptions& options)
      : TablePart(std::move(heading), options.missing),
        layout_(std::move(layout)),
        chunk_rows_(std::clamp<std::size_t>(std::bit_floor(kParquetChunkCells / layout_.columns.size()), 256, 8192)) {}

  [[nodiscard]] std::unique_ptr<ColumnBatch> make_batch() const override {
    return std::make_unique<ParquetBatch>(*this, layout_);
  }
  [[nodiscard]] SizeEstimate estimate_size() const override { return {layout_.row_count(), layout_.columns.size()}; }
  [[nodiscard]] std::size_t stored_bytes() const override { return layout_.row_count(); }

  void look_ahead(const std::function<bool(const ColumnBatch&)>& visit) override {
    ParquetBatch batch(*this, layout_);
    for (const Chunk& chunk : find_chunks(0, kAllBytes)) {
      read(chunk, {}, 0, batch);
      if (!visit(batch)) return;
    }
  }

  std::size_t take_next(ColumnBatch& batch, std::size_t most_rows) override {
    const std::size_t count = min(most_rows, layout_.row_count() - taken_);
    if (count == 0) return 0;
    if (!stream_) stream_.emplace(layout_, used_columns(), 0, layout_.row_count());
    static_cast<ParquetBatch&>(batch).fill(*stream_, std::exchange(taken_, taken_ + count), count);
    return count;
  }

  std::vector<Chunk> find_chunks(std::size_t first_byte, std::size_t end_byte) override {
    std::vector<Chunk> chunks;
    for (std::size_t run = 0; run + 1 < layout_.run_starts.size(); ++run) {
      const std::size_t start = layout_.run_starts[run];
      const std::size_t stop = layout_.run_starts[run + 1];
      for (std::size_t row = start; row < min(stop, end_byte); row += chunk_rows_) {
        const std::size_t end = min(stop, row + chunk_rows_);
        if (row < first_byte) continue;
        chunks.push_back({.begin = row, .end = end, .row_count = static_cast<u32>(end - row), .follows = row > start});
      }
    }
    return chunks;
  }

  void read(const Chunk& chunk, std::span<const u32> wanted, u32 first_row, ColumnBatch& batch) const override {
    auto& own = static_cast<ParquetBatch&>(batch);
    if (!own.cursor || !own.cursor->reaches(chunk.begin)) {
      own.cursor.emplace(layout_, used_columns(), chunk.begin,
                         *std::ranges::upper_bound(layout_.run_starts, chunk.begin));
    }
    own.fill(*own.cursor, chunk.begin, chunk.row_count, wanted, first_row);
  }

 private:
  ParquetLayout layout_;
  std::size_t chunk_rows_;
  std::optional<ParquetCursor> stream_;
  std::size_t taken_ = 0;
};

struct ColumnChunk {
  i64 group = 0;
  i64 row_count = 0;
  i64 offset = 0;
  i64 size_bytes = 0;
};

std::vector<ColumnChunk> list_column_chunks(Connection& connection, const File& file) {
  // Writers give a dictionary that is not there the offset 0, and so too data that is not there.
  connection.run(
      fmt::format("SELECT row_group_id, row_group_num_rows, "
                  "coalesce(least(nullif(dictionary_page_offset, 0), nullif(data_page_offset, 0)), 0), "
                  "coalesce(total_compressed_size, 0) FROM parquet_metadata({})",
                  sql_file(file)));
  std::vector<ColumnChunk> chunks;
  while (const std::size_t count = connection.fetch()) {
    const auto values = [&](std::size_t column) { return connection.vector(column).values<i64>(); };
    const std::array columns = {values(0), values(1), values(2), values(3)};
    for (std::size_t row = 0; row < count; ++row) {
      chunks.push_back({columns[0][row], columns[1][row], columns[2][row], columns[3][row]});
    }
  }
  return chunks;
}

std::vector<std::size_t> cut_runs(const std::vector<ColumnChunk>& chunks, const Connection& connection) {
  std::vector<std::size_t> group_ends = {0};
  for (const ColumnChunk& chunk : chunks) {
    if (chunk.row_count < 0 || chunk.row_count > kNone)
      connection.refuse("a row group has an impossible number of rows");
    if (std::cmp_greater_equal(chunk.group + 1, group_ends.size()))
      group_ends.push_back(group_ends.back() + chunk.row_count);
  }
  const std::size_t least = max(kLeastRunRows, group_ends.back() / kMostRuns);
  std::vector<std::size_t> starts = {0};
  for (const std::size_t end : group_ends) {
    if (end >= starts.back() + least || (end == group_ends.back() && end > starts.back())) starts.push_back(end);
  }
  return starts;
}

void require_whole_file(const File& file, const Connection& connection) {
  std::array<char, 4> end{};
  if (file.size_bytes() >= 2 * end.size()) file.read_at(file.size_bytes() - end.size(), end);
  const std::string_view mark(end.data(), end.size());
  if (mark == "PARE") connection.refuse("it is encrypted");
  if (mark != "PAR1") connection.refuse("its end is missing, so it is cut short or still being written");
}

}  // namespace

std::unique_ptr<TablePart> open_parquet(ParquetFile file, const ReadOptions& options,
                                        std::shared_ptr<Database> database) {
  ParquetLayout layout{std::move(file), std::move(database)};
  const std::shared_ptr<const File> opened = layout.file.open();
  Connection connection(layout.database, Fault::kData, layout.context());
  require_whole_file(*opened, connection);
  layout.columns = describe_parquet(connection, *opened, layout.file.name);
  const std::vector<ColumnChunk> chunks = list_column_chunks(connection, *opened);
  layout.run_starts = cut_runs(chunks, connection);
  parallel_in_order(chunks.size(), [&](std::size_t place) {
    const ColumnChunk& chunk = chunks[place];
    if (chunk.row_count == 0 || pages_are_intact(*opened, chunk.offset, chunk.size_bytes)) return;
    connection.refuse("a page is damaged, or does not match its checksum");
  });

  Heading heading = typed_heading(layout.file.name, layout.file.description, options);
  for (const ParquetColumn& column : layout.columns) heading.columns.push_back(column.style);
  return std::make_unique<ParquetPart>(std::move(heading), std::move(layout), options);
}

}  // namespace trainer
