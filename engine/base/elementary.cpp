#include "engine/base/elementary.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace trainer {
namespace {

// ln 2 in two parts. The first has 32 bits, so that its product with any exponent is exact.
constexpr double kLn2High = 0x1.62e42feep-1;
constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
// Past this, either way, exp gives infinity or zero.
constexpr double kExpRange = 750;

// 1/13! down to 1/2!. The first term left out is below 2^-57 on [-ln 2 / 2, ln 2 / 2].
constexpr std::array<double, 12> kExpSeries = [] {
  std::array<double, 12> series{};
  double factorial = 1;
  for (std::size_t power = 2; power < series.size() + 2; ++power) {
    factorial *= static_cast<double>(power);
    series[series.size() + 1 - power] = 1 / factorial;
  }
  return series;
}();

}  // namespace

// As 2 atanh(s) with s at most 1/3.
double log_one_plus(double y) {
  const double s = y / (2 + y);
  double series = 0;
  for (int power = 37; power >= 1; power -= 2) series = series * s * s + 1.0 / power;
  return 2 * s * series;
}

double portable_exp(double x) {
  if (std::isnan(x)) return x;
  x = std::clamp(x, -kExpRange, kExpRange);
  const double exponent = std::floor(x * std::numbers::log2e + 0.5);
  const double rest = x - exponent * kLn2High - exponent * kLn2Low;
  double series = 0;
  for (const double coefficient : kExpSeries) series = series * rest + coefficient;
  return std::ldexp(1 + (rest + rest * rest * series), static_cast<int>(exponent));
}

double portable_log(double x) {
  int exponent = 0;
  const double mantissa = 2 * std::frexp(x, &exponent);
  return (exponent - 1) * kLn2High + (log_one_plus(mantissa - 1) + (exponent - 1) * kLn2Low);
}

}  // namespace trainer
