// Moves values into and out of the field that a key names.
#pragma once

#include <string>
#include <vector>

#include "engine/config/keys.h"
#include "engine/config/value.h"

namespace trainer {

// Checks type and range. A fault says where, what was found and what would work.
void assign(const Key& key, const Value& value);

// Of kind kUnset if the field is unset.
Value current_value(const Key& key);

// Such as "a whole number from 2 to 131072".
std::string accepted_values(const Key& key);

// The first spelling of each choice.
std::vector<std::string> choice_names(const Key& key);

}  // namespace trainer
