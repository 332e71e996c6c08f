#include "engine/model/formats/sql/query.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <span>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace trainer {
namespace {

constexpr std::size_t kSqliteMostColumns = 2000;
constexpr std::size_t kPostgresMostColumns = 1664;
// Up to here a plain CASE is as fast as any lookup, and easier to read.
constexpr std::size_t kMostPlainCases = 32;

std::string sql_name(std::string_view name) {
  if (name.empty() || name.find('\0') != std::string_view::npos) {
    refuse_sql(fmt::format("{} is no name in SQL", in_quotes(name)));
  }
  return between_marks(name, '"');
}

// Only plain names are parted at their points, as in main.customers. Any other text is one name.
std::string sql_table(const std::string& table) {
  const auto is_plain = [](char c) {
    return is_digit(c) || c == '_' || c == '.' || ((c | 32) >= 'a' && (c | 32) <= 'z');
  };
  if (!std::ranges::all_of(table, is_plain) || ("." + table + ".").find("..") != std::string::npos)
    return sql_name(table);
  std::string result = "\"";
  for (const char byte : table) result += byte == '.' ? "\".\"" : std::string(1, byte);
  return result + "\"";
}

std::string term_list(std::span<const std::pair<std::string, std::string>> terms) {
  std::string list;
  for (const auto& [name, expression] : terms) {
    list.append(list.empty() ? "\n  " : ",\n  ").append(expression).append(" AS ").append(name);
  }
  return list;
}

// A user's text that looks like a term's name only keeps that term for longer.
void add_mentioned_terms(std::string_view text, std::set<std::string_view>& names) {
  for (std::size_t at = 0; (at = text.find("_t", at)) != std::string_view::npos; ++at) {
    names.insert(text.substr(at, text.find_first_not_of("0123456789", at + 2) + 1 - at));
  }
}

}  // namespace

void refuse_sql(const std::string& reason) {
  fail(Fault::kUsage, "SQL cannot carry this model: {}; export --format c, libtrainer and trainer predict can", reason);
}

Sql sql_sum(std::vector<Sql> terms) {
  constexpr std::size_t kGroup = 32;
  if (terms.empty()) return sql("0");
  while (terms.size() > 1) {
    std::vector<Sql> groups;
    for (std::size_t place = 0; place < terms.size(); ++place) {
      if (place % kGroup == 0) groups.emplace_back();
      groups.back() += sql(place % kGroup == 0 ? "({}" : "\n    + {}", terms[place]);
      if (place % kGroup == kGroup - 1 || place + 1 == terms.size()) groups.back() += sql(")");
    }
    terms = std::move(groups);
  }
  return terms.front();
}

Sql SqlQuery::define(Sql expression) {
  Sql term{fmt::format("_t{}_", ++term_count_), expression.stage + 1};
  stages_.resize(std::max(stages_.size(), term.stage));
  stages_[expression.stage].emplace_back(term.text, std::move(expression.text));
  return term;
}

// SQLite would take an unknown name for a text, unless it has its table's.
Sql SqlQuery::column(const std::string& name) const { return {"_row_." + sql_name(name)}; }

std::string SqlQuery::number(double value) const {
  if (is(SqlDialect::kPostgres)) return fmt::format("'{}'::float8", value);
  if (std::isinf(value))
    return is(SqlDialect::kSqlite) ? (value < 0 ? "-9e999" : "9e999") : fmt::format("'{}'::DOUBLE", value);
  // Without an exponent DuckDB reads a decimal, and SQLite may read a whole number.
  const std::string digits = fmt::format("{}", value);
  return digits.find('e') == std::string::npos ? digits + "e0" : digits;
}

std::string SqlQuery::text(std::string_view value) const {
  value = value.substr(0, value.find('\0'));
  std::string quoted = between_marks(value, '\'');
  // Whether PostgreSQL gives a backslash in a plain text a meaning depends on a setting.
  if (!is(SqlDialect::kPostgres) || value.find('\\') == std::string_view::npos) return quoted;
  std::string escaped = "E";
  for (const char byte : quoted) escaped.append(byte == '\\' ? 2 : 1, byte);
  return escaped;
}

std::string SqlQuery::character(int code) const {
  return fmt::format("{}({})", is(SqlDialect::kSqlite) ? "char" : "chr", code);
}

// Only DuckDB has a function for this. The others quote a text that they cannot parse.
Sql SqlQuery::failure(const std::string& message, const Sql& cell) const {
  const Sql whole = sql("{} || coalesce(CAST({} AS TEXT), 'NULL')", text("trainer: " + message + ": "), cell);
  if (is(SqlDialect::kSqlite)) return sql("json_extract('0', {})", whole);
  return sql(is(SqlDialect::kDuckdb) ? "CAST(error({}) AS DOUBLE)" : "CAST({} AS float8)", whole);
}

// SQLite has no map, and compares each constant of a query with every other. So the entries are written out in texts,
// as ",KEY:NUMBER" with the key in hexadecimal; a CASE picks the text, and instr() finds the entry.
Sql SqlQuery::look_up_in_sqlite(const Sql& key, const std::map<std::string, double>& numbers) {
  const Sql wanted = define(sql("',' || hex({}) || ':'", key));
  std::map<std::string, double> entries;
  for (const auto& [spelling, value] : numbers) {
    std::string start = ",";
    for (const char byte : spelling) start += fmt::format("{:02X}", static_cast<u8>(byte));
    entries.emplace(start + ":", value);
  }
  const auto page_size = static_cast<std::size_t>(std::sqrt(static_cast<double>(entries.size())));
  Sql choice = sql("CASE");
  std::string page;
  std::size_t count = 0;
  for (const auto& [start, value] : entries) {
    page += fmt::format("{}{}", start, value);
    if (++count % page_size != 0 && count < entries.size()) continue;
    choice += sql("\n    WHEN {} <= '{}' THEN '{}'", wanted, start, std::exchange(page, {}));
  }
  return sql("CAST(substr({0}, nullif(instr({0}, {1}), 0) + length({1}), 32) AS REAL)", define(sql("{} END", choice)),
             wanted);
}

Sql SqlQuery::look_up(const Sql& key, const std::map<std::string, double>& numbers) {
  if (numbers.empty()) return sql("CAST(NULL AS DOUBLE PRECISION)");
  if (numbers.size() <= kMostPlainCases) {
    Sql choice = sql("CASE {}", key);
    for (const auto& [spelling, value] : numbers) choice += sql(" WHEN {} THEN {}", text(spelling), number(value));
    return sql("{} END", choice);
  }
  if (is(SqlDialect::kSqlite)) return look_up_in_sqlite(key, numbers);
  if (is(SqlDialect::kPostgres)) {
    const std::string object = nlohmann::json(numbers).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    return sql("CAST({}::jsonb ->> {} AS float8)", text(object), key);
  }
  // A cast to an enumeration is a hash lookup, and unlike a join it keeps the rows in order.
  std::vector<std::string> keys;
  std::vector<double> values;
  for (const auto& [spelling, value] : numbers) {
    keys.push_back(text(spelling));
    values.push_back(value);
  }
  return sql("('[{}]'::DOUBLE[])[CAST(enum_code(TRY_CAST({} AS ENUM({}))) AS BIGINT) + 1]",
             fmt::format("{}", fmt::join(values, ",")), key, fmt::format("{}", fmt::join(keys, ", ")));
}

// The stages after WITH. Each passes on only the terms that a later one or `ending` mentions, since a query may have
// only so many columns. Neither engine merges a query that has an OFFSET.
std::string SqlQuery::stages_of_one_row(std::string_view ending) const {
  const bool sqlite = is(SqlDialect::kSqlite);
  std::set<std::string_view> wanted;
  add_mentioned_terms(ending, wanted);
  std::vector<std::string> queries(stages_.size());
  for (std::size_t stage = stages_.size(); stage-- > 0;) {
    std::string passed;
    std::size_t count = stages_[stage].size();
    for (const Stage& earlier : std::span(stages_).first(stage)) {
      for (const auto& [name, expression] : earlier) {
        if (!wanted.contains(name)) continue;
        passed += " " + name + ",";
        ++count;
      }
    }
    if (const std::size_t most = sqlite ? kSqliteMostColumns : kPostgresMostColumns; count > most) {
      refuse_sql(
          fmt::format("it needs {} columns, and {}'s limit is {}", count, sqlite ? "SQLite" : "PostgreSQL", most));
    }
    for (const auto& term : stages_[stage]) add_mentioned_terms(term.second, wanted);
    queries[stage] = fmt::format("_stage{}_ AS (SELECT{}{}{} LIMIT 1 OFFSET 0)", stage + 1, passed,
                                 term_list(stages_[stage]), stage == 0 ? "" : fmt::format("\n  FROM _stage{}_", stage));
  }
  return fmt::format("WITH {}\nSELECT {} FROM _stage{}_", fmt::join(queries, ",\n"), ending, stages_.size());
}

// DuckDB never copies an expression into those that use it, and it can leave columns out.
std::string SqlQuery::select_in_duckdb(const std::string& table, const Stage& results) const {
  std::vector<std::string_view> terms;
  std::string chain = fmt::format("WITH _stage0_ AS (SELECT * FROM {})", table);
  for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
    for (const auto& term : stages_[stage]) terms.emplace_back(term.first);
    chain += fmt::format(",\n_stage{}_ AS (SELECT *,{}\n  FROM _stage{}_ AS _row_)", stage + 1,
                         term_list(stages_[stage]), stage);
  }
  return fmt::format("SELECT * EXCLUDE ({}),{}\nFROM ({}\nSELECT * FROM _stage{}_)", fmt::join(terms, ", "),
                     term_list(results), chain, stages_.size());
}

// SQLite has neither LATERAL nor a way to leave columns out. A subquery gives one value, so several travel as JSON.
std::string SqlQuery::select_in_sqlite(const std::string& table, const std::vector<SqlResult>& results) const {
  const auto subquery = [&](const std::string& value) { return "(" + stages_of_one_row(value) + ")"; };
  if (results.size() == 1) {
    return fmt::format("SELECT _row_.*, {} AS {}\nFROM {} AS _row_", subquery(results[0].value.text),
                       sql_name(results[0].name), table);
  }
  std::string columns;
  std::vector<std::string> groups;  // a function takes only so many arguments
  for (std::size_t place = 0; place < results.size(); ++place) {
    constexpr std::size_t kGroup = 100;
    const SqlResult& result = results[place];
    if (place % kGroup == 0) groups.emplace_back();
    groups.back() += place % kGroup == 0 ? "" : ", ";
    groups.back() += result.is_text ? result.value.text : fmt::format("printf('%!.17e', {})", result.value.text);
    columns += fmt::format(",\n  CAST(json_extract(_results_.value, '$[{}][{}]') AS {}) AS {}", place / kGroup,
                           place % kGroup, result.is_text ? "TEXT" : "REAL", sql_name(result.name));
  }
  const std::string packed = fmt::format("json_array(json_array(json_array({})))", fmt::join(groups, "), json_array("));
  return fmt::format("SELECT _row_.*{}\nFROM {} AS _row_, json_each({}) AS _results_", columns, table,
                     subquery(packed));
}

std::string SqlQuery::select(const std::string& table, const std::vector<SqlResult>& results) const {
  if (is(SqlDialect::kSqlite)) return select_in_sqlite(sql_table(table), results);
  Stage named;
  for (const SqlResult& result : results) named.emplace_back(sql_name(result.name), result.value.text);
  if (is(SqlDialect::kDuckdb)) return select_in_duckdb(sql_table(table), named);
  return fmt::format("SELECT _row_.*, _results_.*\nFROM {} AS _row_, LATERAL ({}) AS _results_", sql_table(table),
                     stages_of_one_row(term_list(named)));
}

}  // namespace trainer
