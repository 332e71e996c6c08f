// The first bytes of one of our files, by which readers of other formats know to refuse it.
#pragma once

#include <string_view>

namespace trainer {

inline constexpr std::string_view kDatasetMagic = "\x89TRNDATA";

}  // namespace trainer
