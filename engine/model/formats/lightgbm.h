// Facts of LightGBM's text format that reading and writing share.
#pragma once

#include <string_view>

namespace trainer::lightgbm {

// The parts of a node's decision_type. With neither missing flag, NaN is read as zero.
inline constexpr unsigned kCategorical = 1;
inline constexpr unsigned kDefaultLeft = 2;
inline constexpr unsigned kMissingZero = 4;
inline constexpr unsigned kMissingNan = 8;

// The Python package adds this last line: a JSON list of the categories of each `category` column, by code.
inline constexpr std::string_view kCategoriesKey = "pandas_categorical:";

}  // namespace trainer::lightgbm
