// Small operations on the words of configs and command lines.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/base/text.h"
#include "engine/base/words.h"

namespace trainer {

std::vector<std::string> split(std::string_view text, char separator);
// Items between commas, trimmed. An item in double quotes is taken as it is, commas included.
std::vector<std::string> split_list(std::string_view text);

// The candidate that `word` is most likely a slip for; empty if none is near. Ties go to the earlier.
std::string nearest_word(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace trainer
