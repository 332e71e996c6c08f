// A config as the user wrote it, before its values are checked: finding keys and applying the command line.
#pragma once

#include <string>
#include <vector>

#include "engine/config/config.h"
#include "engine/config/faults.h"
#include "engine/config/keys.h"
#include "engine/config/value.h"

namespace trainer {

// Applies every --unset, then every --set.
void apply_overrides(Value& document, const Overrides& overrides, Faults& faults);

// What read_config makes of a document. `path` is its file, if it has one.
Config config_of(Value document, const std::string& path, const Overrides& overrides);

// Says where the key belongs, or which key was probably meant. `section` is empty at the top of the file.
[[noreturn]] void refuse_unknown_key(const Value& setting, std::string_view section);

}  // namespace trainer
