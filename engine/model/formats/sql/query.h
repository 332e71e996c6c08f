// A query in the making, and all that differs between the engines.
//
// A query is a list of *terms*, each a named expression over the table's row and earlier terms. They are laid out in
// stages that the engine may not merge, or it would compute a feature again at every split that reads it.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/model/formats/export.h"

namespace trainer {

// Some SQL, and the last stage that it refers to. The table's row is stage 0.
struct Sql {
  std::string text{};
  std::size_t stage = 0;

  Sql& operator+=(const Sql& more) {
    text += more.text;
    stage = std::max(stage, more.stage);
    return *this;
  }
};

// fmt::format, where some arguments may be Sql.
template <typename... Args>
Sql sql(std::string_view format, const Args&... args) {
  Sql result;
  [[maybe_unused]] const auto plain = [&]<typename Arg>(const Arg& arg) -> const auto& {
    if constexpr (std::is_same_v<Arg, Sql>) {
      result.stage = std::max(result.stage, arg.stage);
      return arg.text;
    } else {
      return arg;
    }
  };
  result.text = fmt::format(fmt::runtime(format), plain(args)...);
  return result;
}

// In bracketed groups, since an engine takes only so deep an expression, and each + deepens it.
Sql sql_sum(std::vector<Sql> terms);

struct SqlResult {
  std::string name;
  Sql value;
  bool is_text = false;
};

class SqlQuery {
 public:
  explicit SqlQuery(SqlDialect dialect) : dialect_(dialect) {}

  [[nodiscard]] bool is(SqlDialect dialect) const { return dialect_ == dialect; }

  // Returns the new term's name.
  Sql define(Sql expression);

  [[nodiscard]] Sql column(const std::string& name) const;
  [[nodiscard]] std::string number(double value) const;
  [[nodiscard]] std::string text(std::string_view value) const;
  [[nodiscard]] std::string character(int code) const;
  [[nodiscard]] const char* least() const { return is(SqlDialect::kSqlite) ? "min" : "least"; }
  [[nodiscard]] const char* greatest() const { return is(SqlDialect::kSqlite) ? "max" : "greatest"; }
  // A number that ends the query when it is computed, with the message and then the cell.
  [[nodiscard]] Sql failure(const std::string& message, const Sql& cell) const;
  // The number of the text `key`, or NULL. Its cost hardly grows with the list.
  Sql look_up(const Sql& key, const std::map<std::string, double>& numbers);

  // One SELECT that gives the table's columns, and then the results.
  [[nodiscard]] std::string select(const std::string& table, const std::vector<SqlResult>& results) const;

 private:
  using Stage = std::vector<std::pair<std::string, std::string>>;  // names and expressions

  Sql look_up_in_sqlite(const Sql& key, const std::map<std::string, double>& numbers);
  [[nodiscard]] std::string stages_of_one_row(std::string_view ending) const;
  [[nodiscard]] std::string select_in_duckdb(const std::string& table, const Stage& results) const;
  [[nodiscard]] std::string select_in_sqlite(const std::string& table, const std::vector<SqlResult>& results) const;

  SqlDialect dialect_;
  std::vector<Stage> stages_;
  std::size_t term_count_ = 0;
};

// Refuses a model that SQL cannot carry, and names the way that can.
[[noreturn]] void refuse_sql(const std::string& reason);

}  // namespace trainer
