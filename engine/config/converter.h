// What the conversions of the three tools' parameters share. Each tool's own rules are in from_TOOL.cpp.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/config/conversion.h"

namespace trainer {

// Settings are taken from the file one by one, and each is carried, lost or found needless.
class Converter {
 public:
  Converter(const ParameterFile& file, Tool tool);

  [[nodiscard]] bool from_json() const { return from_json_; }
  [[nodiscard]] const Config& config() const { return result_.config; }

  // Removes the settings that have one of these `names`, and returns the first.
  std::optional<Value> take(std::string_view names);
  // `key` is such as "train.max_bin". A value that the key refuses is lost.
  void carry(std::string_view key, const Value& setting);
  void carry_each(std::string_view names, std::string_view key);
  // As --set would, if the key is unset.
  void assume(std::string_view key, const std::string& text);
  void lose(const Value& setting, std::string_view reason);
  void lose(const std::string& line) { result_.lost.push_back(line); }
  void pass_over(std::string_view names);
  // Removes the setting if it is the tool's default, which is spelt as in TOML. Otherwise it is lost.
  void lose_unless(std::string_view names, std::string_view neutral, std::string_view reason);

  // Takes all that is left by our own names and the tables of foreign.h.
  void carry_rest();
  // Where rows are drawn at all, XGBoost and CatBoost draw them anew for each tree. Both fill max_depth.
  void assume_full_trees_and_fresh_bags();
  Conversion finish();

 private:
  void settle(const Value& setting, std::string_view accepted, std::string_view advice);

  std::vector<Value> left_;
  bool from_json_;
  Conversion result_;
};

// A list's items, or those of text between commas.
std::vector<Value> listed_items(const Value& setting);
// The setting's name and origin with another value.
Value with_value(const Value& setting, Value value);
// NaN if it is none.
double number_in(const Value& setting);

void convert_lightgbm(Converter& converter);
void convert_xgboost(Converter& converter);
void convert_catboost(Converter& converter);

}  // namespace trainer
