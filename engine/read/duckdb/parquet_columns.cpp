#include "engine/read/duckdb/parquet_columns.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "engine/base/text.h"
#include "engine/base/words.h"
#include "engine/columns/memory_part.h"
#include "engine/read/duckdb/parquet_extras.h"

namespace trainer {
namespace {

struct SchemaField {
  std::string name;
  bool is_null = false;  // the type of a column that its writer found empty
};

// DuckDB renames columns that differ only in case, so the names come from the file's own tree of fields.
std::vector<SchemaField> top_fields(Connection& connection, const File& file) {
  const auto rows = connection.texts(fmt::format(
      "SELECT name, coalesce(num_children, 0)::VARCHAR, logical_type FROM parquet_schema({})", sql_file(file)));
  std::vector<SchemaField> fields;
  long below = 0;
  for (std::size_t row = 1; row < rows.size(); ++row) {
    if (below == 0) fields.push_back({rows[row][0], rows[row][2].starts_with("NullType")});
    below += std::stol(rows[row][1]) - (below == 0 ? 0 : 1);
  }
  return fields;
}

ParquetColumn column_of(const SchemaField& field, const std::string& type, double duration, std::size_t place) {
  const auto as = [&](Storage storage, std::string_view pattern, i64 ticks = 1) {
    ParquetColumn column{typed_style(field.name, storage),
                         fmt::format(fmt::runtime(pattern), fmt::format("c{}", place)), ticks};
    column.style.sql_type = type;
    column.style.zoned = type.ends_with("WITH TIME ZONE");
    return column;
  };
  const auto as_spelt = [&](CellType likely_type) {
    ParquetColumn column = as(Storage::kText, "{}::VARCHAR");
    column.style.likely_type = likely_type;
    return column;
  };
  if (type.ends_with(']') || type.starts_with("STRUCT") || type.starts_with("MAP") || type.starts_with("UNION") ||
      type == "VARIANT") {
    ParquetColumn column = as_spelt(CellType::kText);
    column.style.refusal = kNestedRefusal;
    return column;
  }
  if (field.is_null) {
    ParquetColumn column = as_spelt(CellType::kNumber);
    column.style.typed = false;
    return column;
  }
  if (type == "INTERVAL" || (duration > 0 && type == "BIGINT")) {
    ParquetColumn column =
        as(Storage::kNumber, type == "INTERVAL" ? "epoch({})" : fmt::format("{{}} / {:.0f}", duration));
    column.style.sql_type = "DOUBLE";
    return column;
  }
  if (type == "BOOLEAN") return as(Storage::kFlag, "{}::BIGINT");
  if (has_word("TINYINT SMALLINT INTEGER BIGINT UTINYINT USMALLINT UINTEGER", type))
    return as(Storage::kWhole, "{}::BIGINT");
  if (type == "FLOAT" || type == "DOUBLE") return as(Storage::kNumber, "{}");
  if (type == "DATE") return as(Storage::kDay, "if(isfinite({0}), {0} - DATE '1970-01-01', NULL)::BIGINT");
  if (type == "TIMESTAMP_NS") return as(Storage::kTime, "epoch_ns({})", 1'000'000'000);
  if (type.starts_with("TIMESTAMP")) return as(Storage::kTime, "epoch_us({})", 1'000'000);
  // Their digits give the nearest float64, and stay whole as categories.
  if (type == "UBIGINT" || type.starts_with("DECIMAL")) return as_spelt(CellType::kNumber);
  if (type.starts_with("TIME")) return as_spelt(CellType::kDate);
  ParquetColumn column = as(Storage::kText, type == "BLOB" ? "{}" : "{}::VARCHAR");
  column.style.sql_type = "VARCHAR";
  column.is_bytes = type == "BLOB";
  return column;
}

bool is_index(const std::string& name, const nlohmann::json& pandas) {
  if (name.starts_with("__index_level_") || name == "__null_dask_index__") return true;
  const auto index = pandas.find("index_columns");
  return index != pandas.end() && index->is_array() && std::find(index->begin(), index->end(), name) != index->end();
}

}  // namespace

std::vector<ParquetColumn> describe_parquet(Connection& connection, const File& file, const std::string& name) {
  const auto types = connection.texts(fmt::format(
      "SELECT column_type FROM (DESCRIBE FROM read_parquet({}, hive_partitioning = false))", sql_file(file)));
  const std::vector<SchemaField> fields = top_fields(connection, file);
  if (fields.size() != types.size()) connection.refuse("its list of columns is damaged");
  const auto metadata = [&](std::string_view key, std::string_view expression) {
    const auto rows = connection.texts(
        fmt::format("SELECT {} FROM parquet_kv_metadata({}) WHERE key = '{}'", expression, sql_file(file), key));
    return rows.empty() ? "" : rows[0][0];
  };
  const nlohmann::json pandas = nlohmann::json::parse(metadata("pandas", "value"), nullptr, false);
  std::vector<double> durations = duration_ticks(metadata("ARROW:schema", "from_base64(decode(value))"));
  if (durations.size() != fields.size()) durations.assign(fields.size(), 0);

  std::vector<ParquetColumn> columns;
  std::unordered_set<std::string> seen;
  for (std::size_t place = 0; place < fields.size(); ++place) {
    ColumnStyle& style = columns.emplace_back(column_of(fields[place], types[place][0], durations[place], place)).style;
    // A row index that went through a CSV file has no name, or the one that pandas gives it.
    style.listed = !is_index(fields[place].name, pandas) && !(place == 0 && style.name == "Unnamed: 0");
    if (style.name.empty() && place > 0) style.name = fmt::format("#{}", place + 1);
    if (!seen.insert(style.name).second) {
      fail(Fault::kData, "{}: two columns are named {}; rename one", name, in_quotes(style.name));
    }
  }
  return columns;
}

}  // namespace trainer
