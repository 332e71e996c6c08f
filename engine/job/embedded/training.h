// Training for a program that embeds the engine: tables come from its memory, and the model goes there.
#pragma once

#include <string>
#include <vector>

#include "engine/params/data_options.h"

namespace trainer {

struct EmbeddedJob {
  // "section.key=value", as --set takes it. A key of [train], [data], [decision] or [device] needs no section.
  std::vector<std::string> settings;
  // Each is named "train", "valid", "test", "valid.NAME" or "test.NAME", as under [data].
  std::vector<NamedTable> tables;
};

struct EmbeddedResult {
  std::string model;    // the file's bytes
  std::string metrics;  // as in metrics.json
  std::string failure;  // of the gates; empty if all passed
};

// Writes only the files that keys of [output] name.
EmbeddedResult train_embedded(const EmbeddedJob& job);

}  // namespace trainer
