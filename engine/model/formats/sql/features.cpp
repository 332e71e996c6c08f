#include "engine/model/formats/sql/features.h"

#include <cmath>
#include <limits>

#include "engine/base/text.h"
#include "engine/model/formats/source_support.h"

namespace trainer {
namespace {

constexpr double kSqlInfinity = std::numeric_limits<double>::infinity();

// Of digits, perhaps with a fraction; 0 for none.
Sql digits_value(const Sql& text) { return sql("CAST('0' || {} AS DOUBLE PRECISION)", text); }

// Of a number with a fraction: 2.50 and 2,5 become 2.5. Any other text stays something that no number is spelt as.
Sql without_zeros(const Sql& text) {
  return sql(
      "CASE WHEN length({0}) - length(replace(replace({0}, ',', ''), '.', '')) = 1 AND lower({0}) = upper({0})"
      " THEN rtrim(rtrim(replace({0}, ',', '.'), '0'), '.') ELSE {0} END",
      text);
}

}  // namespace

Sql SqlFeatures::trimmed(const std::string& column) const {
  return sql("trim(replace(CAST({} AS TEXT), {}, ' '), ' ' || {})", query_.column(column), query_.character(160),
             query_.character('\t'));
}

Sql SqlFeatures::is_declared_missing(const Sql& text) const {
  Sql test = sql("{} IS NULL", text);
  for (const std::string& spelling : schema_.missing)
    test += sql(" OR {} = {}", text, query_.text(normal_form(spelling)));
  return test;
}

// An IN list would do, but SQLite builds an index for each.
Sql SqlFeatures::is_blank(const std::string& column, const Sql& text) const {
  const auto is_one_of = [&](const Sql& lower, const auto& words) {
    return sql("{}({}, '|' || replace({}, '|', '||') || '|') > 0", query_.is(SqlDialect::kSqlite) ? "instr" : "strpos",
               query_.text(fmt::format("|{}|", fmt::join(words, "|"))), lower);
  };
  Sql test = sql("{} OR {}", is_declared_missing(text), is_one_of(sql("lower({})", text), missing_spellings()));
  const std::vector<std::string>& words = rules_.at(column).notation.missing_words;
  if (!words.empty()) test += sql(" OR {}", is_one_of(sql("replace(lower({}), ' ', '')", text), words));
  return test;
}

// `glob` has only *, classes in brackets and plain characters.
Sql SqlFeatures::like(const Sql& text, std::string_view glob) const {
  if (!query_.is(SqlDialect::kPostgres)) return sql("{} GLOB '{}'", text, glob);
  std::string pattern;
  for (const char mark : glob) pattern += mark == '*' ? ".*" : std::string(1, mark);
  return matches(text, pattern);
}

// The cell's text without the unit and the marks that training saw. A column of a numeric type has none, and the text
// of its 1.250 must not be taken for 1250.
Sql SqlFeatures::plain_digits(const std::string& column) {
  const CellRules& rules = rules_.at(column);
  const std::string& unit = rules.notation.unit;
  if (unit.empty() && rules.notation.decimal == Decimal::kUnknown) {
    return query_.is(SqlDialect::kSqlite) ? trimmed(column) : query_.define(trimmed(column));
  }
  const Sql given = query_.define(trimmed(column));
  const Sql is_text = query_.define(sql(query_.is(SqlDialect::kPostgres) ? "CAST(pg_typeof({}) AS TEXT) ~ 'text|char'"
                                                                         : "lower(typeof({})) IN ('text', 'varchar')",
                                        query_.column(column)));
  Sql bare = given;
  for (const std::string& spelling : unit_spellings(unit))
    bare = sql("replace({}, {}, '')", bare, query_.text(spelling));
  for (const int gap : {0x20, 0x27, 0x2019, 0x202F}) bare = sql("replace({}, {}, '')", bare, query_.character(gap));
  bare = query_.define(sql("replace({}, {}, '-')", bare, query_.character(0x2212)));
  bare =
      query_.define(sql("CASE WHEN {0} THEN '-' || substr({2}, 2, length({2}) - 2) WHEN {1} THEN '-' || substr({2}, 1, "
                        "length({2}) - 1) ELSE {2} END",
                        like(bare, "[(]*[)]"), like(bare, "*[0-9]-"), bare));
  const Sql by_point = sql("CASE WHEN {0} OR {1} THEN replace({2}, ',', '') ELSE {2} END",
                           like(bare, "*[0-9],[0-9][0-9][0-9]"), like(bare, "*[0-9],[0-9][0-9][0-9][.]*"), bare);
  const Sql by_comma =
      sql("CASE WHEN {0} AND NOT {1} OR {2} THEN replace(replace({3}, '.', ''), ',', '.') ELSE {3} END",
          like(bare, "*,*"), like(bare, "*,*[.]*"),
          rules.lone_point == Decimal::kComma
              ? sql("{} AND NOT {}", like(bare, "*[0-9][.][0-9][0-9][0-9]"), like(sql("ltrim({}, '-')", bare), "0*"))
              : sql("1 = 0"),
          bare);
  Sql digits = rules.notation.decimal == Decimal::kComma ? by_comma : by_point;
  if (unit == "%") digits = sql("{} || CASE WHEN {} THEN 'e-2' ELSE '' END", digits, like(given, "*%*"));
  return query_.define(
      sql("CASE WHEN NOT {} OR {} THEN {} ELSE {} END", is_text, is_blank(column, given), given, digits));
}

// NULL where the cell is missing. Beside ISO 8601 it takes 20240305, 2024-03, 14:07 and, in training's order,
// 05/03/2024.
Sql SqlFeatures::iso_text(const std::string& column) {
  const Sql given = query_.define(trimmed(column));
  const DateOrder order = rules_.at(column).notation.date_order;
  Sql text = sql("CASE WHEN {} THEN NULL", is_blank(column, given));
  text +=
      sql("\n    WHEN substr({0}, 3, 1) = ':' THEN '1970-01-01 ' || {0} WHEN length({0}) = 7 THEN {0} || '-01'", given);
  text += sql(
      "\n    WHEN length({0}) = 8 AND {1} THEN substr({0}, 1, 4) || '-' || substr({0}, 5, 2) || '-' || substr({0}, 7)",
      given, like(given, "[12][0-9][0-9][0-9][01]*"));
  const bool month_first = order == DateOrder::kMonthFirst;
  text +=
      sql("\n    WHEN {1} THEN substr({0}, 7, 4) || '-' || substr({0}, {2}, 2) || '-' || substr({0}, {3}, 2) || "
          "substr({0}, 11)",
          given,
          like(given, fmt::format("[0-9][0-9]{0}[0-9][0-9]{0}[0-9][0-9][0-9][0-9]*",
                                  month_first ? "[-/]" : (order == DateOrder::kDayFirst ? "[-/.]" : "[.]"))),
          month_first ? 1 : 4, month_first ? 4 : 1);
  return query_.define(sql("{} ELSE {} END", text, given));
}

// SQLite has no regular expressions.
Sql SqlFeatures::matches(const Sql& text, std::string_view pattern) const {
  return sql(query_.is(SqlDialect::kDuckdb) ? "regexp_full_match({}, '{}')" : "{} ~ '^({})$'", text, pattern);
}

Sql SqlFeatures::number_in(const std::string& column) {
  const bool sqlite = query_.is(SqlDialect::kSqlite);
  const Sql text = plain_digits(column);
  Sql value = sql("CASE");
  // SQLite's text of a number has only 15 digits.
  const Sql cell = sqlite && text.stage > 0 ? query_.define(query_.column(column)) : query_.column(column);
  if (sqlite) value += sql(" WHEN typeof({0}) = 'real' OR typeof({0}) = 'integer' THEN CAST({0} AS REAL)", cell);
  value += sql(" WHEN {} THEN NULL", is_blank(column, text));
  value += sql(" WHEN lower({0}) = 'true' THEN 1 WHEN lower({0}) = 'false' THEN 0", text);
  if (sqlite) {
    // Its cast takes any text for 0. Its comparison converts only a text that is a number throughout.
    value += sql(" WHEN CAST({0} AS REAL) = {0} THEN CAST({0} AS REAL)", text);
    value += sql(" ELSE CASE replace(replace(lower({}), 'infinity', 'inf'), '+', '')", text);
    value += sql(" WHEN 'inf' THEN 9e999 WHEN '-inf' THEN -9e999 ELSE {} END END",
                 query_.failure(fmt::format("{} must hold numbers", in_quotes(column)), text));
  } else {
    value += sql(" ELSE CAST({} AS DOUBLE PRECISION) END", text);
  }
  for (const double stand_in : missing_values(schema_)) {
    // DuckDB's nullif copies its argument.
    value = sql("nullif({}, {})", sqlite ? value : query_.define(value), query_.number(stand_in));
  }
  if (const double limit = rules_.at(column).plain_limit; std::isfinite(limit)) {
    const Sql given = query_.define(trimmed(column));
    value = sql("CASE WHEN abs({0}) > {1} AND NOT {2} THEN {3} ELSE {0} END", query_.define(value),
                query_.number(limit), like(given, "*%*"),
                query_.failure(fmt::format("{} must hold percentages or their fractions", in_quotes(column)), given));
  }
  return query_.define(value);
}

// As read_texts gives it.
const Sql& SqlFeatures::text_in(const std::string& column) {
  Sql& result = texts_[column];
  if (!result.text.empty()) return result;
  const Sql text = query_.define(sql("replace(replace({0}, {1} || {2}, {2}), {1}, {2})", trimmed(column),
                                     query_.character('\r'), query_.character('\n')));
  Sql has_fraction = matches(text, "-?(0|[1-9][0-9]*)[.]0?");
  Sql has_exponent = matches(text, "-?[1-9]([.][0-9]*[eE][+]?|[eE][+])[01]?[0-9]");
  if (query_.is(SqlDialect::kSqlite)) {
    const Sql is_number = sql("CAST({0} AS REAL) = {0} AND ltrim({0}, '-') NOT GLOB '0[0-9]*'", text);
    has_fraction = sql("(ltrim({0}, '-') GLOB '[0-9]*.' OR ltrim({0}, '-') GLOB '[0-9]*.0') AND {1}", text, is_number);
    has_exponent = sql("({0} GLOB '*.*[eE]*' OR {0} GLOB '*[eE]+*') AND {1}", text, is_number);
  }
  const Sql value = sql("CAST({} AS DOUBLE PRECISION)", text);
  Sql canonical = sql("CASE WHEN {} THEN ''", is_declared_missing(text));
  canonical += sql(" WHEN lower({0}) = 'true' OR lower({0}) = 'false' THEN lower({0})", text);
  canonical += sql("\n    WHEN {0} THEN CASE WHEN {1} = 0 THEN '0' ELSE rtrim(rtrim({2}, '0'), '.') END", has_fraction,
                   value, text);
  canonical +=
      sql("\n    WHEN {0} THEN CASE WHEN abs({1}) >= 9e18 THEN {2} WHEN {1} = floor({1})"
          " THEN CAST(CAST({1} AS BIGINT) AS TEXT) ELSE CAST({1} AS TEXT) END ELSE {2} END",
          has_exponent, value, text);
  result = query_.define(canonical);
  if (!schema_.missing.empty()) {
    result = query_.define(sql("CASE WHEN {} OR {} THEN '' ELSE {} END", is_declared_missing(result),
                               is_declared_missing(without_zeros(result)), result));
  }
  return result;
}

// Dates of every type are read from their text, by arithmetic, so that the session's time zone cannot matter:
//   2024-03-05 14:07:09.25+01:00
//   day------- h- m-|rest-------|     The zone is what follows the seconds in the rest.
const Sql& SqlFeatures::instant_in(const std::string& column) {
  Sql& result = instants_[column];
  if (!result.text.empty()) return result;
  const Sql text = iso_text(column);
  const Sql tail = sql("ltrim(substr({}, 17), '0123456789:.')", text);
  const Sql seconds = sql("ltrim(substr(substr({0}, 1, length({0}) - length({1})), 17), ':')", text, tail);
  const Sql zone =
      query_.define(sql("replace(replace(replace(replace(upper({}), ' ', ''), ':', ''), 'UTC', ''), 'Z', '')", tail));
  const Sql day = sql("substr({}, 1, 10)", text);
  Sql is_sound = matches(text,
                         "[0-9]{4}-[0-9]{2}-[0-9]{2}([ T]([01][0-9]|2[0-4]):[0-5][0-9](:([0-5][0-9]|60)([.][0-9]+)?)?"
                         " ?(Z|UTC)?([+-][01][0-9](:?[0-5][0-9])?(:[0-9]{2})?)?)?");
  Sql days = sql("CAST(CAST({} AS DATE) - DATE '1970-01-01' AS DOUBLE PRECISION)", day);
  if (query_.is(SqlDialect::kSqlite)) {
    is_sound =
        sql("date({0}, '+0 days') = {0} AND (length({1}) = 10 OR substr({1}, 11, 1) GLOB '[ T]' AND "
            "substr({1}, 14, 1) = ':' AND time(substr({1}, 12, length({1}) - length({2}) - 11)) IS NOT NULL) AND "
            "({3} = '' OR {3} GLOB '[+-][01][0-9]' OR {3} GLOB '[+-][01][0-9][0-5][0-9]')",
            day, text, tail, zone);
    days = sql("(julianday({}) - 2440587.5)", day);
  }
  const auto two_digits = [](const Sql& from, int place) {
    return digits_value(sql("substr({}, {}, 2)", from, place));
  };
  const Sql shift = sql("CASE substr({}, 1, 1) WHEN '-' THEN -1 ELSE 1 END * ({} * 3600 + {} * 60 + {})", zone,
                        two_digits(zone, 2), two_digits(zone, 4), two_digits(zone, 6));
  const Sql failure =
      query_.failure(fmt::format("{} must hold dates, or texts such as 2024-03-05 14:07:09", in_quotes(column)), text);
  return result = query_.define(sql("CASE WHEN {} IS NULL THEN NULL WHEN {}\n    THEN {} * 86400 + ({} * 3600 + {} * "
                                    "60 - {} + {})\n    ELSE {} END",
                                    text, is_sound, days, two_digits(text, 12), two_digits(text, 15), shift,
                                    digits_value(seconds), failure));
}

Sql SqlFeatures::date_part(const Feature& feature) {
  const Sql& instant = instant_in(feature.column);
  if (feature.date_part == DatePart::kInstant) return instant;
  const Sql day = sql("CAST(floor({} / 86400) AS INTEGER)", instant);
  Sql part = sql("extract({} FROM DATE '1970-01-01' + {})", date_part_name(feature.date_part), day);
  if (feature.date_part == DatePart::kHour) {
    part = sql("floor(({0} - floor({0} / 86400) * 86400) / 3600)", instant);
  } else if (feature.date_part == DatePart::kWeekday) {
    part = sql("({} % 7 + 10) % 7 + 1", day);
  } else if (query_.is(SqlDialect::kSqlite)) {
    part = sql("strftime('%{}', {} + 2440588)", date_part_name(feature.date_part).front(), day);
  }
  return query_.define(sql("CAST({} AS DOUBLE PRECISION)", part));
}

// As CategoryFinder, with NULL for none.
Sql SqlFeatures::number_of_text(const std::string& column, std::span<const std::string> texts) {
  const std::map<std::string, u32> spellings = numbered_spellings(texts);
  std::map<std::string, double> numbers(spellings.begin(), spellings.end());
  // SQLite stores booleans as numbers.
  for (const auto& [word, digit] : {std::pair{"true", "1"}, std::pair{"false", "0"}}) {
    if (query_.is(SqlDialect::kSqlite) && numbers.contains(word)) numbers.emplace(digit, numbers[word]);
  }
  const Sql exact = query_.look_up(text_in(column), numbers);
  const std::map<std::string, u32> respelt = respelt_categories(texts);
  if (respelt.empty()) return exact;
  const Sql plainest = query_.define(without_zeros(text_in(column)));
  return sql("coalesce({}, {})", exact, query_.look_up(plainest, {respelt.begin(), respelt.end()}));
}

// As text; NULL where training did not see the value.
const Sql& SqlFeatures::level(const Levels& key) {
  Sql& result = levels_[&key];
  if (!result.text.empty()) return result;
  Sql number;
  if (key.texts.empty()) {
    const Sql& value = feature(key.feature);
    number = sql("CASE WHEN {} IS NULL THEN {}", value, key.numbers.size());
    for (std::size_t place = 0; place < key.numbers.size(); ++place) {
      number += sql(" WHEN {} = {} THEN {}", value, query_.number(key.numbers[place]), place);
    }
    number += sql(" END");
  } else {
    number = sql("{} - 1", number_of_text(schema_.features[key.feature].column, key.texts));
  }
  return result = query_.define(sql("CAST(CAST({} AS INTEGER) AS TEXT)", number));
}

Sql SqlFeatures::derived(const Feature& feature) {
  const Derivation& derivation = *feature.derived;
  if (derivation.kind == Derivation::Kind::kWords) {
    refuse_sql(fmt::format("{} is a score of the words in {}; put that column in data.ignore to do without",
                           in_quotes(feature.name), in_quotes(feature.column)));
  }
  if (derivation.kind == Derivation::Kind::kLength) {
    const char* const length = query_.is(SqlDialect::kDuckdb) ? "strlen({})" : "octet_length({})";
    return sql("CAST({} AS DOUBLE PRECISION)",
               sql(query_.is(SqlDialect::kSqlite) ? "length(CAST({} AS BLOB))" : length, text_in(feature.column)));
  }
  if (derivation.kind == Derivation::Kind::kSum) {
    std::vector<Sql> terms;
    for (std::size_t input = 0; input < derivation.inputs.size(); ++input) {
      terms.push_back(sql("CASE WHEN abs({0}) < {1} THEN ({0} - {2}) * {3} ELSE 0 END",
                          this->feature(derivation.inputs[input]), query_.number(kSqlInfinity),
                          query_.number(derivation.centres[input]), query_.number(derivation.values[input])));
    }
    return sql("CASE WHEN abs({0}) < {1} THEN {0} ELSE 0 END", query_.define(sql_sum(terms)),
               query_.number(kSqlInfinity));
  }
  const LevelTable& table = *derivation.table;
  Sql key;
  for (const auto& levels : table.keys) key += sql(key.text.empty() ? "{}" : " || ' ' || {}", level(*levels));
  std::map<std::string, double> values;
  for (std::size_t entry = 0; entry < table.count(); ++entry) {
    values.emplace(fmt::format("{}", fmt::join(table.entry(entry), " ")), derivation.values[entry]);
  }
  return sql("coalesce({}, 0)", query_.look_up(table.keys.size() == 1 ? key : query_.define(key), values));
}

// As FeatureReader::read_categories.
Sql SqlFeatures::category(const Feature& feature) {
  if (feature.match != CategoryMatch::kText) {
    const std::map<std::string, u32> respelt = respelt_categories(feature.categories);
    const std::map<std::string, double> numbers(respelt.begin(), respelt.end());
    Sql value = number_in(feature.column);
    if (feature.match == CategoryMatch::kCode) value = sql("trunc({})", value);
    const Sql key =
        query_.define(sql("CASE WHEN {0} = floor({0}) AND abs({0}) < 9e18 THEN CAST(CAST({0} AS BIGINT) AS TEXT) ELSE "
                          "CAST({0} AS TEXT) END",
                          value));
    return sql("CASE WHEN {} IS NULL THEN 0 ELSE coalesce({}, {}) END", key, query_.look_up(key, numbers),
               feature.other_bin());
  }
  const Sql number = number_of_text(feature.column, feature.categories);
  return sql("coalesce({}, CASE {} WHEN '' THEN 0 ELSE {} END)", number, text_in(feature.column), feature.other_bin());
}

const Sql& SqlFeatures::feature(u32 number) {
  Sql& result = features_[number];
  if (!result.text.empty()) return result;
  const Feature& wanted = schema_.features[number];
  if (wanted.derived) return result = query_.define(derived(wanted));
  if (wanted.categorical()) return result = query_.define(sql("CAST({} AS INTEGER)", category(wanted)));
  return result = wanted.date_part == DatePart::kNotDate ? number_in(wanted.column) : date_part(wanted);
}

Sql SqlFeatures::offset() {
  if (schema_.init_score.empty()) return sql("0");
  const Sql value = number_in(schema_.init_score);
  if (schema_.init_score_is_exposure) {
    return sql("CASE WHEN {0} > 0 AND {0} < {1} THEN ln({0}) ELSE {2} END", value, query_.number(kSqlInfinity),
               query_.failure(fmt::format("{} must hold positive numbers", in_quotes(schema_.init_score)), value));
  }
  return sql("CASE WHEN abs({0}) < {1} THEN {0} ELSE {2} END", value, query_.number(kSqlInfinity),
             query_.failure(fmt::format("{} must hold finite numbers", in_quotes(schema_.init_score)), value));
}

}  // namespace trainer
