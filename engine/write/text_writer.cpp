// CSV and JSON lines. Each thread packs its own rows: gzip members and zstd frames may follow each other in one file.
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <charconv>
#include <cmath>
#include <new>
#include <nlohmann/json.hpp>
#include <utility>

#include "engine/base/log.h"
#include "engine/write/formats.h"

namespace trainer {
namespace {

std::string gzipped(std::string_view text) {
  constexpr int kGzipWrapper = 16;
  z_stream state{};
  if (deflateInit2(&state, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + kGzipWrapper, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  std::string packed(deflateBound(&state, text.size()), '\0');
  state.next_in = reinterpret_cast<const Bytef*>(text.data());
  state.avail_in = static_cast<uInt>(text.size());
  state.next_out = reinterpret_cast<Bytef*>(packed.data());
  state.avail_out = static_cast<uInt>(packed.size());
  const int status = deflate(&state, Z_FINISH);
  packed.resize(state.total_out);
  deflateEnd(&state);
  if (status != Z_STREAM_END) throw std::bad_alloc();
  return packed;
}

std::string zstd_packed(std::string_view text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  const std::size_t size = ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  packed.resize(size);
  return packed;
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// Every cell is followed by a comma, and end_row() replaces the last one.
class TextCells : public RowCells {
 public:
  explicit TextCells(OutputStyle style) : style_(style) {}

  void close() override {
    if (style_.packing != Packing::kPlain) text = style_.packing == Packing::kGzip ? gzipped(text) : zstd_packed(text);
  }

  std::string text;
  std::string first_formula;

 protected:
  // In the fewest digits that read back exactly.
  template <typename Number>
  void put_number(Number number) {
    std::array<char, 32> digits;
    char* const end = std::to_chars(digits.begin(), digits.end() - 1, number).ptr;
    *end = ',';
    text.append(digits.data(), end + 1 - digits.data());
  }

  OutputStyle style_;
};

class CsvCells final : public TextCells {
 public:
  using TextCells::TextCells;

  void add_text(std::string_view cell) override {
    if (first_formula.empty() && !style_.verbatim && is_formula(cell)) first_formula = cell;
    text.append(csv_cell(cell, style_.verbatim)) += ',';
  }
  void add_numbers(std::span<const double> numbers) override {
    // The sign of a NaN depends on the processor.
    for (const double number : numbers) put_number(std::isnan(number) ? std::abs(number) : number);
  }
  void add_numbers(std::span<const u32> numbers) override {
    for (const u32 number : numbers) put_number(number);
  }
  void end_row() override { text.back() = '\n'; }
};

struct JsonColumn {
  std::string opening;  // up to the value
  bool is_bare = false;
};

class JsonCells final : public TextCells {
 public:
  JsonCells(OutputStyle style, const std::vector<JsonColumn>& columns) : TextCells(style), columns_(columns) {}

  void add_text(std::string_view cell) override {
    const bool bare =
        open_cell().is_bare && nlohmann::json::accept(cell) && cell.find_first_of("\"[{ \t\r\n") == cell.npos;
    text += cell.empty() ? "null" : (bare ? std::string(cell) : json_string(cell));
    text += ',';
  }
  void add_numbers(std::span<const double> numbers) override {
    for (const double number : numbers) {
      open_cell();
      // JSON has no infinity.
      std::isfinite(number) ? put_number(number) : void(text += "null,");
    }
  }
  void add_numbers(std::span<const u32> numbers) override {
    for (const u32 number : numbers) {
      open_cell();
      put_number(number);
    }
  }
  void end_row() override {
    text.back() = '}';
    text += '\n';
    next_ = 0;
  }

 private:
  const JsonColumn& open_cell() {
    text += columns_[next_].opening;
    return columns_[next_++];
  }

  const std::vector<JsonColumn>& columns_;
  std::size_t next_ = 0;
};

class TextWriter final : public TableWriter {
 public:
  TextWriter(const std::vector<OutputColumn>& columns, OutputStyle style, AtomicFile& file)
      : style_(style), file_(file) {
    CsvCells header(style);
    for (const OutputColumn& column : columns) {
      if (style.format == OutputFormat::kCsv) {
        header.add_text(column.name);
      } else {
        json_.push_back({(json_.empty() ? "{" : "") + json_string(column.name) + ":", column.is_number});
      }
    }
    if (json_.empty()) header.end_row();
    header.close();
    write(header);
  }

  [[nodiscard]] std::unique_ptr<RowCells> make_cells() const override {
    if (json_.empty()) return std::make_unique<CsvCells>(style_);
    return std::make_unique<JsonCells>(style_, json_);
  }

  void write(RowCells& cells) override {
    const auto& rows = static_cast<const TextCells&>(cells);
    if (const std::string& cell = rows.first_formula; !cell.empty() && !std::exchange(warned_of_formula_, true)) {
      warn(
          Fault::kData,
          "text that a spreadsheet would run as a formula, such as \"{}\", got a leading '; --verbatim leaves it as it "
          "is",
          cell.substr(0, cell.find_first_of("\r\n")));
    }
    file_.write(rows.text);
  }

 private:
  OutputStyle style_;
  AtomicFile& file_;
  std::vector<JsonColumn> json_;  // empty for CSV
  bool warned_of_formula_ = false;
};

}  // namespace

std::unique_ptr<TableWriter> make_text_writer(const std::vector<OutputColumn>& columns, OutputStyle style,
                                              AtomicFile& file) {
  return std::make_unique<TextWriter>(columns, style, file);
}

}  // namespace trainer
