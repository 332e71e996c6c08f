#include "engine/read/arrow.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <memory>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"
#include "engine/columns/cells.h"

namespace trainer {
namespace {

constexpr double kArrowNull = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t kArrowCellsPerThread = std::size_t{1} << 16;

template <typename Struct>
struct ArrowOwner : Struct {
  ArrowOwner() : Struct{} {}
  ArrowOwner(const ArrowOwner&) = delete;
  ArrowOwner& operator=(const ArrowOwner&) = delete;
  ~ArrowOwner() {
    if (this->release != nullptr) this->release(this);
  }
};

// Some cells of an array.
struct ArrowRun {
  const ArrowArray& array;
  std::size_t first;  // with the array's own offset
  std::size_t count;

  template <typename T>
  [[nodiscard]] T at(std::size_t index, std::size_t buffer = 1) const {
    T value;
    std::memcpy(&value, bytes(buffer) + (first + index) * sizeof(T), sizeof(T));
    return value;
  }
  [[nodiscard]] const char* bytes(std::size_t buffer) const { return static_cast<const char*>(array.buffers[buffer]); }
  [[nodiscard]] bool bit(std::size_t index, std::size_t buffer) const {
    return ((bytes(buffer)[(first + index) / 8] >> ((first + index) % 8)) & 1) != 0;
  }
  [[nodiscard]] bool filled(std::size_t index) const {
    return array.null_count == 0 || array.buffers[0] == nullptr || bit(index, 0);
  }
};

// How one type is read.
struct ArrowType {
  Storage storage = Storage::kNumber;
  std::function<void(const ArrowRun&, CellBuffer&)> append = {};  // empty if it cannot be
  i64 ticks_per_second = 1;
};

template <typename T, typename ValueAt>
void append_arrow_values(const ArrowRun& run, std::vector<T>& values, T missing, const ValueAt& value_at) {
  const std::size_t start = values.size();
  values.resize(start + run.count);
  for (std::size_t i = 0; i < run.count; ++i) values[start + i] = run.filled(i) ? value_at(run, i) : missing;
}

template <typename ValueAt>
ArrowType arrow_numbers(ValueAt value_at) {
  return {Storage::kNumber, [=](const ArrowRun& run, CellBuffer& cells) {
            append_arrow_values(run, cells.numbers, kArrowNull, value_at);
          }};
}

template <typename ValueAt>
ArrowType arrow_wholes(Storage storage, ValueAt value_at, i64 ticks_per_second = 1) {
  const auto append = [=](const ArrowRun& run, CellBuffer& cells) {
    append_arrow_values(run, cells.wholes, kMissingWhole, value_at);
  };
  return {storage, append, ticks_per_second};
}

template <typename ValueAt>
ArrowType arrow_texts(ValueAt value_at) {
  return {Storage::kText, [=](const ArrowRun& run, CellBuffer& cells) {
            for (std::size_t i = 0; i < run.count; ++i) cells.add_text(run.filled(i) ? value_at(run, i) : "");
          }};
}

template <typename T>
constexpr auto kPlainValue = [](const ArrowRun& run, std::size_t i) { return run.at<T>(i); };

template <typename Offset>
std::string_view arrow_text(const ArrowRun& run, std::size_t i) {
  return {run.bytes(2) + run.at<Offset>(i), static_cast<std::size_t>(run.at<Offset>(i + 1) - run.at<Offset>(i))};
}

// A view is a length, and then either up to 12 bytes of text, or a prefix, a buffer's number and an offset.
std::string_view arrow_viewed_text(const ArrowRun& run, std::size_t i) {
  const auto view = run.at<std::array<u32, 4>>(i);
  return {view[0] <= 12 ? run.bytes(1) + (run.first + i) * sizeof(view) + 4 : run.bytes(2 + view[2]) + view[3],
          view[0]};
}

double arrow_half(const ArrowRun& run, std::size_t i) {
  const int bits = run.at<std::uint16_t>(i);
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  if (exponent == 31 && fraction != 0) return kArrowNull;
  const double size = exponent == 31 ? std::numeric_limits<double>::infinity()
                                     : std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  return (bits >> 15) != 0 ? -size : size;
}

i64 arrow_unsigned(const ArrowRun& run, std::size_t i) {
  const auto value = run.at<u64>(i);
  if (!std::in_range<i64>(value)) fail(Fault::kData, "{} is past the largest whole number; store it as text", value);
  return static_cast<i64>(value);
}

// Through its digits, which gives the double that the same number gives in a file.
template <typename T>
ArrowType arrow_decimals(int scale) {
  return arrow_numbers([scale](const ArrowRun& run, std::size_t i) {
    return parse_plain_number(fmt::format("{}e{}", run.at<T>(i), -scale), '.').value_or(kArrowNull);
  });
}

// "d:PRECISION,SCALE" or "d:PRECISION,SCALE,BITS".
ArrowType arrow_decimal_type(std::string_view format) {
  const std::string_view rest = format.substr(format.find(',') + 1);
  const int scale = std::stoi(std::string(rest));
  const std::size_t comma = rest.find(',');
  const std::string_view bits = comma == std::string_view::npos ? "128" : rest.substr(comma + 1);
  if (bits == "32") return arrow_decimals<i32>(scale);
  if (bits == "64") return arrow_decimals<i64>(scale);
  return bits == "128" ? arrow_decimals<__int128>(scale) : ArrowType{};
}

// "t", the kind and the unit. A timestamp is in UTC whatever its zone, and a duration counts seconds.
ArrowType arrow_time_type(char kind, char unit) {
  constexpr i64 kMillisecondsPerDay = 86'400'000;
  if (kind == 'd' && unit == 'D') return arrow_wholes(Storage::kDay, kPlainValue<i32>);
  if (kind == 'd') {
    return arrow_wholes(Storage::kDay,
                        [](const ArrowRun& run, std::size_t i) { return run.at<i64>(i) / kMillisecondsPerDay; });
  }
  const std::size_t place = std::string_view("smun").find(unit);
  if (place == std::string_view::npos) return {};
  const i64 ticks = std::array<i64, 4>{1, 1'000, 1'000'000, 1'000'000'000}[place];
  if (kind == 't' && place < 2) return arrow_wholes(Storage::kTime, kPlainValue<i32>, ticks);
  if (kind == 't' || kind == 's') return arrow_wholes(Storage::kTime, kPlainValue<i64>, ticks);
  if (kind != 'D') return {};
  return arrow_numbers([ticks](const ArrowRun& run, std::size_t i) {
    return static_cast<double>(run.at<i64>(i)) / static_cast<double>(ticks);
  });
}

ArrowType plain_arrow_type(std::string_view format) {
  if (format == "g") return arrow_numbers(kPlainValue<double>);
  if (format == "f") return arrow_numbers(kPlainValue<float>);
  if (format == "e") return arrow_numbers(arrow_half);
  if (format == "c") return arrow_wholes(Storage::kWhole, kPlainValue<std::int8_t>);
  if (format == "C") return arrow_wholes(Storage::kWhole, kPlainValue<u8>);
  if (format == "s") return arrow_wholes(Storage::kWhole, kPlainValue<std::int16_t>);
  if (format == "S") return arrow_wholes(Storage::kWhole, kPlainValue<std::uint16_t>);
  if (format == "i") return arrow_wholes(Storage::kWhole, kPlainValue<i32>);
  if (format == "I") return arrow_wholes(Storage::kWhole, kPlainValue<u32>);
  if (format == "l") return arrow_wholes(Storage::kWhole, kPlainValue<i64>);
  if (format == "L") return arrow_wholes(Storage::kWhole, arrow_unsigned);
  if (format == "b") {
    return arrow_wholes(Storage::kFlag, [](const ArrowRun& run, std::size_t i) { return run.bit(i, 1) ? 1 : 0; });
  }
  if (format == "u") return arrow_texts(arrow_text<i32>);
  if (format == "U") return arrow_texts(arrow_text<i64>);
  if (format == "vu") return arrow_texts(arrow_viewed_text);
  if (format == "n") {
    return {Storage::kText, [](const ArrowRun& run, CellBuffer& cells) {
              for (std::size_t i = 0; i < run.count; ++i) cells.add_text("");
            }};
  }
  if (format.starts_with("d:")) return arrow_decimal_type(format);
  return format.size() >= 3 && format[0] == 't' ? arrow_time_type(format[1], format[2]) : ArrowType{};
}

// A dictionary is a library's way to say "categorical", so its values become text, which its cells share.
ArrowType arrow_dictionary_type(const ArrowType& index, const ArrowType& value) {
  if (!index.append || index.storage != Storage::kWhole || !value.append) return {};
  const auto append = [=](const ArrowRun& run, CellBuffer& cells) {
    const ArrowArray& dictionary = *run.array.dictionary;
    CellBuffer values{.storage = value.storage, .ticks_per_second = value.ticks_per_second};
    value.append({dictionary, static_cast<std::size_t>(dictionary.offset), static_cast<std::size_t>(dictionary.length)},
                 values);
    CellBuffer spelt;
    const ColumnCells texts = as_text(values.cells(), spelt);
    std::vector<CellSpan> spans;
    for (std::size_t i = 0; i <= texts.count; ++i) {
      cells.add_text(i < texts.count ? texts[i] : "");
      spans.push_back(cells.spans.back());
      cells.spans.pop_back();
    }
    CellBuffer codes;
    index.append(run, codes);
    for (const i64 code : codes.wholes) cells.spans.push_back(spans[std::min<u64>(code, texts.count)]);
  };
  return {Storage::kText, append};
}

ArrowType arrow_type(const ArrowSchema& field) {
  const ArrowType type = plain_arrow_type(field.format);
  return field.dictionary == nullptr ? type : arrow_dictionary_type(type, plain_arrow_type(field.dictionary->format));
}

}  // namespace

std::vector<MemoryColumn> read_arrow(ArrowArrayStream& stream, const std::string& table) {
  if (stream.release == nullptr) fail(Fault::kUsage, "{}: the Arrow stream has been released already", table);
  const std::unique_ptr<ArrowArrayStream, void (*)(ArrowArrayStream*)> owner(&stream, stream.release);
  const auto check = [&](int status) {
    if (status == 0) return;
    const char* const message = stream.get_last_error(&stream);
    fail(Fault::kData, "{}: the Arrow stream failed: {}", table, message != nullptr ? message : "it gives no cause");
  };
  ArrowOwner<ArrowSchema> schema;
  check(stream.get_schema(&stream, &schema));
  if (std::string_view(schema.format) != "+s") {
    fail(Fault::kUsage, "{}: the Arrow stream holds one array; give a table or record batches", table);
  }
  std::vector<MemoryColumn> columns;
  std::vector<ArrowType> types;
  for (const ArrowSchema* field : std::span(schema.children, static_cast<std::size_t>(schema.n_children))) {
    ArrowType& type = types.emplace_back(arrow_type(*field));
    MemoryColumn& column = columns.emplace_back(MemoryColumn{field->name != nullptr ? field->name : "", {}});
    if (!type.append) {
      column.refusal = fmt::format("has the Arrow type {}, which cannot be read; convert it, or leave it out",
                                   in_quotes(field->format));
      type = plain_arrow_type("n");
    }
    const std::string_view format = field->format;
    column.zoned = format.starts_with("ts") && !format.ends_with(':');
    column.cells.storage = type.storage;
    column.cells.ticks_per_second = type.ticks_per_second;
  }
  while (true) {
    ArrowOwner<ArrowArray> batch;
    check(stream.get_next(&stream, &batch));
    if (batch.release == nullptr) return columns;
    const auto row_count = static_cast<std::size_t>(batch.length);
    parallel_ranges(
        columns.size(), kArrowCellsPerThread / (row_count + 1) + 1, [&](std::size_t begin, std::size_t end) {
          for (std::size_t column = begin; column < end; ++column) {
            const ArrowArray& array = *batch.children[column];
            try {
              types[column].append({array, static_cast<std::size_t>(batch.offset + array.offset), row_count},
                                   columns[column].cells);
            } catch (const Error& error) {
              fail(error.fault(), "{}, column {}: {}", table, in_quotes(columns[column].name), error.what());
            }
          }
        });
  }
}

}  // namespace trainer
