// From cells to features in C. Each step follows engine/columns, and tests/cli/test_source_exports.py holds them
// together.
#include <algorithm>
#include <array>
#include <sstream>
#include <unordered_map>
#include <utility>

#include "engine/base/text.h"
#include "engine/columns/calendar.h"
#include "engine/columns/derivation.h"
#include "engine/model/formats/c/file.h"
#include "engine/model/formats/source_support.h"
#include "engine/model/signature.h"

namespace trainer {
namespace {

class CFeatures {
 public:
  CFeatures(const Schema& schema, CFile& file) : schema_(schema), file_(file), rules_(cell_rules(schema, "C")) {
    for (const std::string& column : input_columns(schema)) places_.emplace(column, places_.size());
    file.need("cells");
    std::map<std::string, u32> missing;
    for (const std::string& spelling : schema.missing) missing.emplace(normal_form(spelling), 1);
    const std::string spellings = file.spellings("missing", missing);
    const std::string blanks = word_list({missing_spellings().begin(), missing_spellings().end()});
    std::string tests = "isnan(value)";
    for (const double value : missing_values(schema)) tests += " || value == " + c_number(value);
    file.declare(
        fmt::format("\nstatic inline int $_is_declared_missing($_text text) {{ return $_find(text, {}, 0); }}\n"
                    "static inline int $_stands_for_missing(double value) {{ return {}; }}\n"
                    "static inline int $_is_blank($_text text) {{ return $_spells_one_of(text, {}); }}\n",
                    spellings, tests, blanks));
  }

  // Numbers and dates are read even where no tree needs them, so that a cell is bad here if the program finds it so.
  void add(u32 number, bool needed) {
    const Feature& feature = schema_.features[number];
    const std::string target = fmt::format("features[{}]", number);
    if (feature.derived) {
      if (needed) add_derived(feature, target);
    } else if (feature.categorical()) {
      if (needed || feature.match == CategoryMatch::kCode) read_category(feature, target);
    } else if (feature.date_part == DatePart::kNotDate) {
      read_number(feature.column, target);
    } else {
      read_instant(feature.column);
      file_.line("{} = $_date_part(instant_{}, '{}');", target, places_.at(feature.column),
                 date_part_name(feature.date_part).front());
    }
  }

  void add_offset() {
    file_.line("double offset = 0;");
    if (schema_.init_score.empty()) return;
    read_number(schema_.init_score, "offset");
    if (schema_.init_score_is_exposure) file_.line("offset = log(offset);");
    file_.line("if (!isfinite(offset)) return {};", places_.at(schema_.init_score) + 1);
  }

 private:
  // A table that ends in NULL.
  std::string word_list(const std::vector<std::string>& words) {
    std::string& name = word_lists_[words];
    if (!name.empty()) return name;
    std::vector<std::string> items;
    for (const std::string& word : words) items.push_back(c_string(word));
    items.emplace_back("NULL");
    return name = file_.table("char *const", "words", items);
  }

  void read_number(const std::string& column, const std::string& target) {
    file_.need("numbers");
    const CellRules& rules = rules_.at(column);
    const auto mark = [](Decimal decimal) {
      return decimal == Decimal::kPoint ? "'.'" : (decimal == Decimal::kComma ? "','" : "0");
    };
    const std::string units = word_list(unit_spellings(rules.notation.unit));
    const std::vector<std::string> fields = {fmt::format("{{{}, {}, {}, {}, {}}}", mark(rules.lone_point),
                                                         mark(rules.lone_comma), c_number(rules.plain_limit), units,
                                                         word_list(rules.notation.missing_words))};
    std::string& notation = notations_[fields.front()];
    if (notation.empty()) notation = file_.table("$_notation", "written", fields);
    const std::size_t place = places_.at(column);
    file_.line("if (!$_read_number(cells[{}], {}, &{})) return {};", place, notation, target, place + 1);
  }

  void declare_zones() {
    std::map<std::string, u32> shifted;  // by a day, so that none is negative
    for (const auto& [minutes, names] : fixed_zones()) {
      std::istringstream words{std::string(names)};
      for (std::string name; words >> name;) shifted.emplace(name, 86400 + 60 * minutes);
    }
    const std::string zones = file_.spellings("zones", shifted);
    file_.declare(
        fmt::format("\n/* East of UTC; -1 for an unknown name. */\n"
                    "static int $_zone_seconds($_text name) {{ return $_find(name, {}, 86399) - 86400; }}\n",
                    zones));
  }

  void read_instant(const std::string& column) {
    constexpr std::array<std::string_view, 4> kOrders = {"0", "'d'", "'m'", "'y'"};
    const std::size_t place = places_.at(column);
    if (instants_.empty()) declare_zones();
    if (!instants_.insert(place).second) return;
    file_.need("dates");
    const Notation& notation = rules_.at(column).notation;
    file_.line("double instant_{};", place);
    file_.line("if (!$_read_instant(cells[{0}], {1}, {2}, &instant_{0})) return {3};", place,
               kOrders[static_cast<std::size_t>(notation.date_order)], word_list(notation.missing_words), place + 1);
  }

  void need_room() {
    file_.need("categories");
    if (!std::exchange(has_room_, true)) file_.line("char room[448];");
  }

  // An expression, as $_read_category describes it.
  std::string category_of(const std::string& column, std::span<const std::string> categories, u32 other = 0,
                          CategoryMatch match = CategoryMatch::kText) {
    need_room();
    const std::string exact = file_.spellings("spellings", numbered_spellings(categories));
    const std::vector<std::string> fields = {fmt::format("{{{}, {}, {}, {}}}", exact,
                                                         file_.spellings("spellings", respelt_categories(categories)),
                                                         other, static_cast<int>(match))};
    return fmt::format("$_read_category(cells[{}], {}, room)", places_.at(column),
                       file_.table("$_category_list", "list", fields));
  }

  void read_category(const Feature& feature, const std::string& target) {
    file_.line("if (({} = {}) < 0) return {};", target,
               category_of(feature.column, feature.categories, feature.other_bin(), feature.match),
               places_.at(feature.column) + 1);
  }

  // An expression, whose value lasts until the next such is evaluated.
  std::string text_of(const std::string& column) {
    need_room();
    return fmt::format("$_read_text(cells[{}], room)", places_.at(column));
  }

  std::string level_of(const Levels& key) {
    const auto [known, is_new] = names_.try_emplace(&key, fmt::format("level_{}", names_.size()));
    if (!is_new) return known->second;
    if (key.texts.empty()) {
      file_.line("const int32_t {} = $_number_level(features[{}], {}, {});", known->second, key.feature,
                 file_.numbers("levels", key.numbers), key.numbers.size());
    } else {
      file_.line("const int32_t {} = {} - 1;", known->second,
                 category_of(schema_.features[key.feature].column, key.texts));
    }
    return known->second;
  }

  void add_lookup(const Derivation& derived, const std::string& target) {
    file_.need("lookups");
    const LevelTable& table = *derived.table;
    std::vector<std::string> levels;
    for (const auto& key : table.keys) levels.push_back(level_of(*key));
    std::string& entries = names_[&table];
    if (entries.empty()) entries = file_.wholes("int32_t", "entries", table.entries);
    file_.line("{{ const int32_t levels[] = {{{}}}; {} = $_look_up(levels, {}, {}, {}, {}); }}",
               fmt::join(levels, ", "), target, levels.size(), entries, table.count(),
               file_.numbers("values", derived.values));
  }

  void add_words(const Feature& feature, const std::string& target) {
    const std::string text = text_of(feature.column);
    file_.need("words");
    const Vocabulary& terms = *feature.derived->vocabulary;
    std::string& name = names_[&terms];
    if (name.empty()) {
      const std::string hashes = file_.wholes("uint32_t", "hashes", terms.hashes);
      const std::vector<std::string> fields = {fmt::format(
          "{{{}, {}, {}, {:d}}}", hashes, file_.numbers("rarities", terms.rarities), terms.hashes.size(), terms.grams)};
      name = file_.table("$_vocabulary", "terms", fields);
    }
    file_.line("{{ unsigned char seen[{}] = {{0}}; {} = $_word_score({}, {}, {}, seen); }}",
               terms.hashes.size() / 8 + 1, target, text, name, file_.numbers("values", feature.derived->values));
  }

  void add_derived(const Feature& feature, const std::string& target) {
    const Derivation& derived = *feature.derived;
    switch (derived.kind) {
      case Derivation::Kind::kLookup:
        return add_lookup(derived, target);
      case Derivation::Kind::kWords:
        return add_words(feature, target);
      case Derivation::Kind::kLength:
        return file_.line("for ($_text text = {}; $_next(&text);) ++{};", text_of(feature.column), target);
      case Derivation::Kind::kSum:
        for (std::size_t input = 0; input < derived.inputs.size(); ++input) {
          file_.line("if (isfinite(features[{0}])) {1} += (features[{0}] - {2}) * {3};", derived.inputs[input], target,
                     c_number(derived.centres[input]), c_number(derived.values[input]));
        }
        return file_.line("if (!isfinite({0})) {0} = 0;", target);
    }
  }

  const Schema& schema_;
  CFile& file_;
  std::map<std::string, CellRules> rules_;
  std::map<std::vector<std::string>, std::string> word_lists_;
  std::map<std::string, std::string> notations_;
  std::unordered_map<std::string, std::size_t> places_;  // of the columns among the cells
  std::set<std::size_t> instants_;
  std::map<const void*, std::string> names_;  // of what several features share
  bool has_room_ = false;
};

}  // namespace

void add_c_features(const Model& model, CFile& file) {
  const std::vector<bool> needed = needed_features(model);
  CFeatures features(model.schema, file);
  file.line("double features[{}] = {{0}};", needed.size());
  file.line("(void)cells;");
  for (u32 feature = 0; feature < needed.size(); ++feature) features.add(feature, needed[feature]);
  features.add_offset();
}

}  // namespace trainer
