// The table of keys, for readers and for editors.
#pragma once

#include <string>

namespace trainer {

// The Markdown of docs/configuration.md.
std::string config_reference();

// A JSON Schema (draft 7). It checks each key alone; read_config also checks their combinations.
std::string config_schema();

}  // namespace trainer
