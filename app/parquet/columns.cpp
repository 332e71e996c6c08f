#include "app/parquet/columns.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/string.h>
#include <arrow/util/utf8.h>

#include <array>
#include <string>

namespace trainer::parquet_helper {
namespace {

using Column = std::shared_ptr<arrow::Array>;

// A column of `Builder`'s type, with `convert(row)` in each row that is not null.
template <typename Builder, typename Convert>
arrow::Result<Column> convert_cells(const arrow::Array& column, const Convert& convert) {
  Builder builder;
  for (std::int64_t row = 0; row < column.length(); ++row) {
    ARROW_RETURN_NOT_OK(column.IsNull(row) ? builder.AppendNull() : builder.Append(convert(row)));
  }
  return builder.Finish();
}

// Writers differ in their unit, so a bare count would not mean the same in every file.
arrow::Result<Column> in_seconds(const arrow::DurationArray& column) {
  constexpr std::array<double, 4> kTicksPerSecond = {1, 1e3, 1e6, 1e9};
  const double ticks = kTicksPerSecond.at(static_cast<const arrow::DurationType&>(*column.type()).unit());
  return convert_cells<arrow::DoubleBuilder>(
      column, [&](std::int64_t row) { return static_cast<double>(column.Value(row)) / ticks; });
}

// Older writers store text as bare bytes.
arrow::Result<Column> bytes_as_text(const arrow::Array& column) {
  ARROW_ASSIGN_OR_RAISE(const Column uniform, arrow::compute::Cast(column, arrow::large_binary()));
  return convert_cells<arrow::StringBuilder>(column, [&](std::int64_t row) {
    const std::string_view bytes = static_cast<const arrow::LargeBinaryArray&>(*uniform).GetView(row);
    return arrow::util::ValidateUTF8(bytes) ? std::string(bytes) : "0x" + arrow::HexEncode(bytes);
  });
}

// Both of Arrow's list widths and every name of the items give the same text.
arrow::Result<Column> list_as_text(const arrow::Array& column) {
  return convert_cells<arrow::StringBuilder>(column, [&](std::int64_t row) {
    const std::shared_ptr<arrow::Scalar> cell = column.GetScalar(row).ValueOrDie();
    const arrow::Array& items = *static_cast<const arrow::BaseListScalar&>(*cell).value;
    std::string text = "[";
    for (std::int64_t item = 0; item < items.length(); ++item) {
      text += (item == 0 ? "" : ", ") + items.GetScalar(item).ValueOrDie()->ToString();
    }
    return text + "]";
  });
}

arrow::Result<Column> printable(const Column& column) {
  const arrow::DataType& type = *column->type();
  switch (type.id()) {
    case arrow::Type::DICTIONARY: {
      const auto& values = static_cast<const arrow::DictionaryType&>(type).value_type();
      ARROW_ASSIGN_OR_RAISE(const Column plain, arrow::compute::Cast(*column, values));
      return printable(plain);
    }
    case arrow::Type::TIMESTAMP:  // stored in UTC, whatever its zone
      return column->View(arrow::timestamp(static_cast<const arrow::TimestampType&>(type).unit()));
    case arrow::Type::DURATION:
      return in_seconds(static_cast<const arrow::DurationArray&>(*column));
    case arrow::Type::BINARY:
    case arrow::Type::BINARY_VIEW:
    case arrow::Type::LARGE_BINARY:
    case arrow::Type::FIXED_SIZE_BINARY:
      return bytes_as_text(*column);
    case arrow::Type::STRING_VIEW:
      return arrow::compute::Cast(*column, arrow::utf8());
    default:
      if (type.num_fields() > 0) return list_as_text(*column);
      return column;
  }
}

struct Columns {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;

  arrow::Status add(const std::string& name, const Column& column) {
    if (column->type_id() == arrow::Type::EXTENSION) {
      return add(name, static_cast<const arrow::ExtensionArray&>(*column).storage());
    }
    if (column->type_id() == arrow::Type::STRUCT) return add_members(name, static_cast<arrow::StructArray&>(*column));
    ARROW_ASSIGN_OR_RAISE(const Column plain, printable(column));
    fields.push_back(arrow::field(name, plain->type()));
    arrays.push_back(plain);
    return arrow::Status::OK();
  }

  arrow::Status add_members(const std::string& name, const arrow::StructArray& column) {
    for (int place = 0; place < column.num_fields(); ++place) {
      ARROW_ASSIGN_OR_RAISE(const Column member, column.GetFlattenedField(place));
      ARROW_RETURN_NOT_OK(add(name + "." + column.type()->field(place)->name(), member));
    }
    return arrow::Status::OK();
  }
};

}  // namespace

arrow::Result<std::shared_ptr<arrow::RecordBatch>> printable_columns(const arrow::RecordBatch& batch) {
  arrow::util::InitializeUTF8();
  Columns columns;
  for (int place = 0; place < batch.num_columns(); ++place) {
    const std::string& name = batch.column_name(place);
    if (!name.starts_with("__index_level_")) ARROW_RETURN_NOT_OK(columns.add(name, batch.column(place)));
  }
  return arrow::RecordBatch::Make(arrow::schema(columns.fields), batch.num_rows(), columns.arrays);
}

}  // namespace trainer::parquet_helper
