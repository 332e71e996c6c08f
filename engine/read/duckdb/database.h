// An embedded DuckDB, which is loaded on first use. It works on the calling thread alone, so its results do not depend
// on timing. It loads no extension, and has none built in that could reach a network.
#pragma once

#include <duckdb.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/file.h"

namespace trainer {

// clang-format off
#define TRAINER_DUCKDB_CALLS(CALL) \
  CALL(append_double) CALL(append_int64) CALL(append_null) CALL(append_varchar_length) CALL(appender_create) \
  CALL(appender_destroy) CALL(appender_end_row) CALL(appender_error) CALL(appender_flush) CALL(close) \
  CALL(connect) CALL(create_config) CALL(data_chunk_get_column_count) CALL(data_chunk_get_size) \
  CALL(data_chunk_get_vector) CALL(destroy_config) CALL(destroy_data_chunk) CALL(destroy_prepare) \
  CALL(destroy_result) CALL(disconnect) CALL(execute_prepared_streaming) CALL(free) CALL(open_ext) CALL(prepare) \
  CALL(prepare_error) CALL(result_error) CALL(set_config) CALL(stream_fetch_chunk) CALL(vector_get_data) \
  CALL(vector_get_validity)
// clang-format on

// duckdb_NAME as NAME.
struct DuckCalls {
#define TRAINER_DECLARE(name) decltype(&duckdb_##name) name;
  TRAINER_DUCKDB_CALLS(TRAINER_DECLARE)
#undef TRAINER_DECLARE
};

const DuckCalls& duck();

// As SQL spells text, and the name of a column.
std::string sql_text(std::string_view text);
std::string sql_name(std::string_view name);
// SQL text for an open file. Its own path could be taken for a pattern, or it may have none.
std::string sql_file(const File& file);

class Database {
 public:
  // What outgrows `memory_limit`, such as "256MB", goes to a temporary folder. By default it is most of the machine's.
  explicit Database(bool may_spill, const char* memory_limit = nullptr);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

 private:
  friend class Connection;

  duckdb_database handle_ = nullptr;
  std::string spill_folder_;
};

// One column of the rows at hand. T is i64 for BIGINT, and float or double for FLOAT or DOUBLE.
struct DuckVector {
  const void* data = nullptr;
  const std::uint64_t* validity = nullptr;  // null if every cell is filled

  [[nodiscard]] bool filled(std::size_t row) const {
    return validity == nullptr || (validity[row / 64] >> row % 64 & 1);
  }
  template <typename T>
  [[nodiscard]] const T* values() const {
    return static_cast<const T*>(data);
  }
  // Empty for NULL.
  [[nodiscard]] std::string_view text(std::size_t row) const;
};

// For one thread at a time. DuckDB's errors become faults whose message begins with `context`.
class Connection {
 public:
  Connection(std::shared_ptr<Database> database, Fault fault, std::string context);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Ends the statement before it.
  void run(const std::string& statement);
  // Moves on to the statement's next rows and counts them; 0 at the end.
  std::size_t fetch();
  [[nodiscard]] DuckVector vector(std::size_t column) const;

  // All rows of a statement whose columns are text.
  std::vector<std::vector<std::string>> texts(const std::string& statement);

  [[nodiscard]] duckdb_connection handle() const { return handle_; }
  [[noreturn]] void refuse(const char* message) const;

 private:
  void end_statement();

  std::shared_ptr<Database> database_;
  Fault fault_;
  std::string context_;
  duckdb_connection handle_ = nullptr;
  duckdb_prepared_statement statement_ = nullptr;
  duckdb_result result_{};
  duckdb_data_chunk rows_ = nullptr;
};

}  // namespace trainer
