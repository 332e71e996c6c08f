// What the exports to C and SQL do alike. Both compute the features from raw cells.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "engine/model/model.h"

namespace trainer {

// By feature: whether a split reads it, or a derived feature that a split reads.
std::vector<bool> needed_features(const Model& model);

// Each of `texts` with `first` plus its place. Neither language can compose Unicode, so decomposed spellings are listed
// too. Texts with a NUL are left out, as no cell can hold one there.
std::map<std::string, u32> numbered_spellings(std::span<const std::string> texts, u32 first);

// The numbers among data.missing, which also match by value.
std::vector<double> missing_values(const Schema& schema);

}  // namespace trainer
