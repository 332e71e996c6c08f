// Writes a table as CSV, JSON lines or Parquet, in constant memory.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/atomic_file.h"
#include "shaders/common/portable.h"

namespace trainer {

enum class OutputFormat : u8 { kCsv, kJsonLines, kParquet };
enum class Packing : u8 { kPlain, kGzip, kZstd };

struct OutputStyle {
  OutputFormat format = OutputFormat::kCsv;
  Packing packing = Packing::kPlain;
  bool verbatim = false;  // in CSV, text that a spreadsheet would run as a formula is left as it is
};

// By `format`, such as "csv.gz", if it is given, and else by the end of the path. Any other name gets CSV, except one
// that promises a format which cannot be written.
OutputStyle output_style(const std::string& path, const std::string& format = {});

struct OutputColumn {
  std::string name;
  std::string sql_type = {};  // text if empty. A typed column also takes text that spells its values
  bool is_number = false;     // JSON takes such text without quotes
};

// Some rows, in the making. Each thread fills its own.
class RowCells {
 public:
  virtual ~RowCells() = default;

  virtual void add_text(std::string_view cell) = 0;  // missing if empty
  virtual void add_numbers(std::span<const double> numbers) = 0;
  virtual void add_numbers(std::span<const u32> numbers) = 0;
  virtual void end_row() = 0;
  // After the last row. It does what need not be done in order.
  virtual void close() {}

  void add_number(double number) { add_numbers(std::span<const double>(&number, 1)); }
};

class TableWriter {
 public:
  virtual ~TableWriter() = default;

  [[nodiscard]] virtual std::unique_ptr<RowCells> make_cells() const = 0;
  // Of make_cells(), and closed.
  virtual void write(RowCells& cells) = 0;
  // Before the file is committed.
  virtual void finish() {}
};

// `file` must outlive the writer.
std::unique_ptr<TableWriter> make_table_writer(const std::vector<OutputColumn>& columns, OutputStyle style,
                                               AtomicFile& file);

// Whether a spreadsheet would run this cell as a formula. It runs no number.
bool is_formula(std::string_view cell);
// In quotes if it needs them, and unless `verbatim` with a ' before a formula.
std::string csv_cell(std::string_view cell, bool verbatim = false);

}  // namespace trainer
