// Parquet, through a DuckDB table that spills to a temporary folder, and from there through a temporary file.
#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <variant>

#include "engine/base/text.h"
#include "engine/read/duckdb/database.h"
#include "engine/write/formats.h"

namespace trainer {
namespace {

class ParquetCells final : public RowCells {
 public:
  void add_text(std::string_view cell) override { cells.emplace_back(std::string(cell)); }
  void add_numbers(std::span<const double> numbers) override {
    cells.insert(cells.end(), numbers.begin(), numbers.end());
  }
  void add_numbers(std::span<const u32> numbers) override {
    for (const u32 number : numbers) cells.emplace_back(i64{number});
  }
  void end_row() override { cells.emplace_back(); }

  std::vector<std::variant<std::monostate, double, i64, std::string>> cells;  // a row ends in an empty one
};

// DuckDB holds a block of each column in memory while it appends.
std::string memory_for(std::size_t column_count) { return fmt::format("{}MB", 256 + 2 * column_count); }

class ParquetWriter final : public TableWriter {
 public:
  ParquetWriter(const std::vector<OutputColumn>& columns, AtomicFile& file)
      : connection_(std::make_shared<Database>(true, memory_for(columns.size()).c_str()), Fault::kOutput,
                    "cannot write Parquet"),
        file_(file),
        group_rows_(std::clamp<std::size_t>((std::size_t{1} << 22) / columns.size(), 2048, 131072)) {
    std::string list;
    std::unordered_set<std::string> seen;
    for (const OutputColumn& column : columns) {
      if (!seen.insert(lower_case(column.name)).second) {
        fail(Fault::kUsage, "two columns of the output differ only in case from {}; write CSV or JSON lines",
             in_quotes(column.name));
      }
      list += fmt::format(", {} {}", sql_name(column.name), column.sql_type.empty() ? "VARCHAR" : column.sql_type);
    }
    connection_.run("SET TimeZone = 'UTC'");
    connection_.run(fmt::format("CREATE TABLE output ({})", list.substr(1)));
    require(duck().appender_create(connection_.handle(), nullptr, "output", &appender_));
  }
  ~ParquetWriter() override { duck().appender_destroy(&appender_); }

  [[nodiscard]] std::unique_ptr<RowCells> make_cells() const override { return std::make_unique<ParquetCells>(); }

  void write(RowCells& cells) override {
    const DuckCalls& calls = duck();
    for (const auto& cell : static_cast<const ParquetCells&>(cells).cells) {
      if (const auto* const number = std::get_if<double>(&cell)) {
        require(std::isnan(*number) ? calls.append_null(appender_) : calls.append_double(appender_, *number));
      } else if (const auto* const whole = std::get_if<i64>(&cell)) {
        require(calls.append_int64(appender_, *whole));
      } else if (const auto* const text = std::get_if<std::string>(&cell)) {
        require(text->empty() ? calls.append_null(appender_)
                              : calls.append_varchar_length(appender_, text->data(), text->size()));
      } else {
        require(calls.appender_end_row(appender_));
      }
    }
  }

  void finish() override {
    require(duck().appender_flush(appender_));
    const std::unique_ptr<File> copy = File::temporary(temporary_folder());
    connection_.run(fmt::format("COPY output TO {} (FORMAT parquet, USE_TMP_FILE false, ROW_GROUP_SIZE {})",
                                sql_file(*copy), group_rows_));
    std::string bytes(std::size_t{1} << 20, '\0');
    while (const std::size_t count = copy->read_some(bytes)) file_.write({bytes.data(), count});
  }

 private:
  void require(duckdb_state state) const {
    if (state != DuckDBSuccess) connection_.refuse(duck().appender_error(appender_));
  }

  Connection connection_;
  AtomicFile& file_;
  std::size_t group_rows_;
  duckdb_appender appender_ = nullptr;
};

}  // namespace

std::unique_ptr<TableWriter> make_parquet_writer(const std::vector<OutputColumn>& columns, AtomicFile& file) {
  return std::make_unique<ParquetWriter>(columns, file);
}

}  // namespace trainer
