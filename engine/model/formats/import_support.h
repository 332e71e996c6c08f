// What the importers do alike. Their faults do not name the file: import_model adds that.
#pragma once

#include <charconv>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.h"
#include "engine/model/model.h"

namespace trainer {

// Those that read JSON let its library's exceptions through.
namespace lightgbm {
Model read_model(std::string_view text, std::span<const std::string> category_columns);
}
namespace xgboost {
Model read_model(std::string_view bytes, bool binary);
}
namespace catboost {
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

// Spelt likewise. Names that cannot be told apart are a `fault`.
void set_classes(Schema& schema, std::span<const std::string> names, Fault fault);

// The largest double that is below `limit` once it is rounded to a float.
double threshold_below(float limit);

// Gives each node the mean of the leaves below it, by hessian.
void fill_node_values(Tree& tree);

// Sets the transform that belongs to one of LightGBM's objectives, and names the classes by their
// numbers. Needs output_count.
void set_objective(Model& model, std::string_view objective);

}  // namespace trainer
