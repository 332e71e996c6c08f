// From cells to features in C. Each step follows engine/columns, and tests/cli/test_source_exports.py holds them
// together.
#include <algorithm>
#include <unordered_map>
#include <utility>

#include "engine/base/text.h"
#include "engine/columns/derivation.h"
#include "engine/model/formats/c/file.h"
#include "engine/model/formats/source_support.h"
#include "engine/model/signature.h"

namespace trainer {
namespace {

class CFeatures {
 public:
  CFeatures(const Schema& schema, CFile& file) : schema_(schema), file_(file) {
    for (const std::string& column : input_columns(schema)) places_.emplace(column, places_.size());
    file.need("cells");
    std::map<std::string, u32> missing;
    for (const std::string& spelling : schema.missing) missing.emplace(normal_form(spelling), 1);
    const std::string spellings = file.spellings("missing", missing);
    std::string tests = "isnan(value)";
    for (const double value : missing_values(schema)) tests += " || value == " + c_number(value);
    file.declare(
        fmt::format("\nstatic inline int $_is_declared_missing($_text text) {{ return $_find(text, {}, 0); }}\n"
                    "static inline int $_stands_for_missing(double value) {{ return {}; }}\n",
                    spellings, tests));
  }

  // Numbers and dates are read even where no tree needs them, so that a cell is bad here if the program finds it so.
  void add(u32 number, bool needed) {
    const Feature& feature = schema_.features[number];
    const std::string target = fmt::format("features[{}]", number);
    if (feature.categorical()) {
      if (!needed) return;
      const std::string text = text_of(feature.column);
      file_.line("{} = $_find({}, {}, 0);", target, text,
                 file_.spellings("spellings", numbered_spellings(feature.categories, 1)));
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
    file_.line("if (!isfinite(offset)) return {};", places_.at(schema_.init_score) + 1);
  }

 private:
  void read_number(const std::string& column, const std::string& target) {
    file_.need("numbers");
    const std::size_t place = places_.at(column);
    file_.line("if (!$_read_number(cells[{}], '.', &{})) return {};", place, target, place + 1);
  }

  void read_instant(const std::string& column) {
    const std::size_t place = places_.at(column);
    if (!instants_.insert(place).second) return;
    file_.need("dates");
    file_.line("double instant_{};", place);
    file_.line("if (!$_read_instant(cells[{0}], 0, &instant_{0})) return {1};", place, place + 1);
  }

  // An expression, whose value lasts until the next such is evaluated.
  std::string text_of(const std::string& column) {
    file_.need("categories");
    if (!std::exchange(has_room_, true)) file_.line("char room[448];");
    return fmt::format("$_read_text(cells[{}], '.', room)", places_.at(column));
  }

  const Schema& schema_;
  CFile& file_;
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
