// LightGBM's, XGBoost's and CatBoost's parameters that [train] does not have. None is ever ignored in silence.
#pragma once

#include <span>
#include <string_view>

#include "engine/config/value.h"

namespace trainer {

struct ForeignKey {
  static constexpr std::string_view kAnyValue = "any";

  std::string_view names;  // separated by spaces
  // The value, in TOML, that describes what this program does anyway, and so is accepted. With kAnyValue the
  // parameter cannot change a model: it draws a warning. Empty: always refused.
  std::string_view accepted;
  std::string_view advice;
};

std::span<const ForeignKey> foreign_keys();

// Null if the name is not foreign.
const ForeignKey* find_foreign_key(std::string_view name);

// Accepts, warns of or refuses the setting. False if its name is not foreign.
bool handle_foreign(const Value& setting);

// A name that only CatBoost has.
struct CatboostKey {
  std::string_view names;     // separated by spaces
  std::string_view ours;      // the key that takes its place, as "train.max_depth"; empty if none does
  std::string_view accepted;  // without such a key: as in a ForeignKey
  std::string_view advice;
};

const CatboostKey* find_catboost_key(std::string_view name);

// Whether a table of parameters spells any as XGBoost's manual does, and LightGBM's does not.
bool has_xgboost_names(const Value& table);

// XGBoost's alpha is its L1 penalty. Beside its own name for the quantile loss, ours would be read as the quantile.
void warn_of_xgboost_alpha(const Value& table);

// Of a tree of this depth, or the most that num_leaves takes. A depth of 0 or less is no limit.
int full_tree_leaves(int depth);

}  // namespace trainer
