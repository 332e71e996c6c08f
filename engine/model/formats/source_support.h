// What the exports to C and SQL do alike. Both compute the features from raw cells.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/model.h"

namespace trainer {

// By feature: whether a split reads it, or a derived feature that a split reads.
std::vector<bool> needed_features(const Model& model);

// Each of `texts` with its place, from 1. Neither language can compose Unicode, so decomposed spellings are listed
// too. Texts with a NUL are left out, as no cell can hold one there.
std::map<std::string, u32> numbered_spellings(std::span<const std::string> texts);

// The numbers that exactly one category spells, in their plainest spelling, each with its bin. See CategoryFinder.
std::map<std::string, u32> respelt_categories(std::span<const std::string> categories);

// How a cell of one column is read when it comes alone.
struct CellRules {
  Notation notation{};
  Decimal lone_point = Decimal::kPoint;  // how 1.250 is read, and 1,250; kUnknown where that is a fault
  Decimal lone_comma = Decimal::kPoint;
  double plain_limit = 0;  // a larger number needs its unit
};

// By column. Refuses a model whose dates need the date library; `language` is for that message.
std::map<std::string, CellRules> cell_rules(const Schema& schema, std::string_view language);

// The numbers among data.missing, which also match by value.
std::vector<double> missing_values(const Schema& schema);

}  // namespace trainer
