// LightGBM's and XGBoost's parameters that [train] does not have. None is ever ignored in silence.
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

// Accepts, warns of or refuses the setting. False if its name is not foreign.
bool handle_foreign(const Value& setting);

}  // namespace trainer
