#include "engine/model/formats/source_support.h"

#include <utf8proc.h>

#include <cstdlib>
#include <memory>

#include "engine/base/text.h"
#include "engine/columns/derivation.h"

namespace trainer {

std::vector<bool> needed_features(const Model& model) {
  std::vector<bool> needed(model.schema.features.size());
  for (const Tree& tree : model.trees) {
    for (const Node& node : tree.nodes) needed[node.feature] = true;
  }
  return needed;
}

std::map<std::string, u32> numbered_spellings(std::span<const std::string> texts, u32 first) {
  std::map<std::string, u32> numbers;
  for (u32 place = 0; place < texts.size(); ++place) {
    const std::string& text = texts[place];
    if (text.find('\0') != std::string::npos) continue;
    numbers.emplace(text, first + place);
    if (is_ascii(text)) continue;
    const std::unique_ptr<void, decltype(&std::free)> decomposed(
        utf8proc_NFD(reinterpret_cast<const utf8proc_uint8_t*>(text.c_str())), std::free);
    const auto* const spelling = static_cast<const char*>(decomposed.get());
    if (spelling != nullptr && normal_form(spelling) == text) numbers.emplace(spelling, first + place);
  }
  return numbers;
}

std::vector<double> missing_values(const Schema& schema) {
  std::vector<double> values;
  for (const std::string& spelling : schema.missing) {
    if (const auto value = parse_number(normal_form(spelling), Decimal::kUnknown)) values.push_back(*value);
  }
  return values;
}

}  // namespace trainer
