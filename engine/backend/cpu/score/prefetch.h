// Asks for an array in its order, ahead of work that is too short or too scattered for the processor to foresee.
#pragma once

#include <cstddef>
#include <span>

namespace trainer::cpu {

template <typename T>
void prefetch(std::span<T> values) {
  constexpr std::size_t kLineBytes = 64;
  constexpr int kSecondLevel = 2;
  for (std::size_t at = 0; at < values.size(); at += kLineBytes / sizeof(T))
    __builtin_prefetch(&values[at], 0, kSecondLevel);
}

}  // namespace trainer::cpu
