// A C file in the making: tables, the hand-written routines that it needs, and the body of its one function.
#pragma once

#include <fmt/format.h>

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/model.h"

namespace trainer {

// Exact, and of type double.
std::string c_number(double value);
// ASCII alone, with every mark that C or this file gives a meaning to escaped.
std::string c_string(std::string_view text);

// In code, "$" stands for the model's name.
class CFile {
 public:
  // Adds the routines of this folder's NAME.c.in, unless they are there already.
  void need(std::string_view name);
  void declare(std::string_view code) { top_ += code; }

  // Declares a static table and returns its name, which is `stem` with a number if that is taken. C has no empty table,
  // so `filler` stands in one.
  std::string table(std::string_view type, const std::string& stem, std::span<const std::string> items,
                    std::string_view filler = "0");
  std::string numbers(const std::string& stem, std::span<const double> values);
  template <typename Whole>
  std::string wholes(std::string_view type, const std::string& stem, const std::vector<Whole>& values) {
    std::vector<std::string> items;
    for (const Whole value : values) items.push_back(std::to_string(value));
    return table(type, stem, items);
  }
  // As the arguments "TABLE, COUNT" of $_find.
  std::string spellings(const std::string& stem, const std::map<std::string, u32>& numbers);

  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    body_ += "  " + fmt::format(format, std::forward<Args>(args)...) + "\n";
  }

  [[nodiscard]] std::string text(const std::string& name) const;

 private:
  std::string top_;
  std::string body_;
  std::set<std::string, std::less<>> routines_;
  std::map<std::string, int> stem_counts_;
};

// Adds the lines that fill features[] from cells[], or return for a bad cell. They leave the init_score in `offset`.
void add_c_features(const Model& model, CFile& file);

}  // namespace trainer
