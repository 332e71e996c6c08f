// Bounds on input, set above real use so that a damaged or hostile file is refused instead of exhausting memory.
#pragma once

#include <cstddef>

namespace trainer {

inline constexpr std::size_t kMaxColumns = 1'000'000;
inline constexpr std::size_t kMaxRows = 4'294'967'294;
inline constexpr std::size_t kMaxCellBytes = std::size_t{16} << 20;
inline constexpr std::size_t kMaxRowBytes = std::size_t{64} << 20;
inline constexpr std::size_t kMaxClasses = 1000;

// A compressed file may grow by this factor, once past the first kFreeExpansionBytes.
inline constexpr std::size_t kMaxExpansion = 400;
inline constexpr std::size_t kFreeExpansionBytes = std::size_t{64} << 20;
// zstd --long=31.
inline constexpr int kMaxWindowLog = 31;

}  // namespace trainer
