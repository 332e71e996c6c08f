// Hashes of bytes, equal on every machine: a fast one that detects damage, and SHA-256 to name a file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace trainer {

// XXH3. To cover several pieces, pass each result as the next one's seed.
std::uint64_t checksum(std::string_view bytes, std::uint64_t seed = 0);

// As sha256sum prints it.
std::string sha256_hex(std::string_view bytes);

}  // namespace trainer
