// What the importers do alike. Their faults do not name the file: import_model adds that.
#pragma once

#include <charconv>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.h"
#include "engine/model/model.h"

namespace trainer {

namespace lightgbm {
Model read_model(std::string_view text);
}
namespace xgboost {
Model read_model(std::string_view text);
}

void require_sound(bool sound, std::string_view part);

template <typename Number>
Number parse_field(std::string_view text, std::string_view key) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  require_sound(error == std::errc() && end == text.data() + text.size(), key);
  return number;
}

// Leaves out empty parts.
std::vector<std::string_view> split_at(std::string_view text, std::string_view separators);

void add_feature(Schema& schema, std::string_view name, bool categorical);

// Takes the names by code, so that code c becomes category c + 1, and spells them as the readers do.
void set_categories(Feature& feature, const std::vector<std::string>& names);

// Sets the transform that belongs to one of LightGBM's objectives, and numbers the classes, as neither format names
// them. Needs trees_per_round.
void set_objective(Model& model, std::string_view objective);

}  // namespace trainer
