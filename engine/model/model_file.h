// The model file: versioned and checksummed. docs/models.md gives its layout.
#pragma once

#include <string>
#include <string_view>

#include "engine/model/model.h"

namespace trainer {

// The file's bytes; equal models give equal bytes.
std::string encode_model(const Model& model);
// Puts the header, with its length and checksum, before any bytes.
std::string seal_model_body(std::string_view body);

// Checks everything, so that no later use of the model can go astray. Faults are kData and begin with `name`.
Model decode_model(std::string_view bytes, const std::string& name);

// Any other file is refused by its first bytes.
std::string read_model_bytes(const std::string& path);
Model load_model(const std::string& path);
// Leaves the previous file in place if it fails.
void save_model(const Model& model, const std::string& path);

}  // namespace trainer
