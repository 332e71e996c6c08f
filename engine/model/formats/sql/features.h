// From a table's columns to features, in SQL. A column may have its proper type, or hold the text of a CSV file.
#pragma once

#include <map>
#include <span>
#include <string>

#include "engine/columns/derivation.h"
#include "engine/model/formats/source_support.h"
#include "engine/model/formats/sql/query.h"

namespace trainer {

// Defines each term when it is first asked for. Keeps references to both arguments.
class SqlFeatures {
 public:
  SqlFeatures(const Schema& schema, SqlQuery& query)
      : schema_(schema), query_(query), rules_(cell_rules(schema, "SQL")) {}

  // A number, or NULL where it is missing. Of a categorical feature: the category's number, and never NULL.
  const Sql& feature(u32 number);
  // The init_score, or 0.
  Sql offset();

 private:
  [[nodiscard]] Sql trimmed(const std::string& column) const;
  [[nodiscard]] Sql is_declared_missing(const Sql& text) const;
  [[nodiscard]] Sql is_blank(const std::string& column, const Sql& text) const;
  [[nodiscard]] Sql matches(const Sql& text, std::string_view pattern) const;
  [[nodiscard]] Sql like(const Sql& text, std::string_view glob) const;
  Sql plain_digits(const std::string& column);
  Sql iso_text(const std::string& column);
  Sql category(const Feature& feature);
  Sql number_in(const std::string& column);
  const Sql& text_in(const std::string& column);
  const Sql& instant_in(const std::string& column);
  Sql date_part(const Feature& feature);
  Sql number_of_text(const std::string& column, std::span<const std::string> texts);
  const Sql& level(const Levels& key);
  Sql derived(const Feature& feature);

  const Schema& schema_;
  SqlQuery& query_;
  std::map<std::string, CellRules> rules_;
  std::map<u32, Sql> features_;
  std::map<std::string, Sql> texts_;
  std::map<std::string, Sql> instants_;
  std::map<const Levels*, Sql> levels_;
};

}  // namespace trainer
