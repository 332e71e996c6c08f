// XGBoost and Python write NaN and Infinity bare, which JSON forbids.
#pragma once

#include <string>
#include <string_view>

namespace trainer {

// The text with those words as strings, each begun with `mark`.
std::string quote_bare_words(std::string_view text, std::string_view mark = {});

}  // namespace trainer
