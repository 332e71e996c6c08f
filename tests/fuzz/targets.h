// Every parser as a function of arbitrary bytes, for libFuzzer and for the seeded test.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace trainer {

struct FuzzTarget {
  std::string_view name;
  // Parses the bytes, and puts what it accepts to work. Throws an Error if it refuses them, and std::logic_error if it
  // has accepted something unsound. Binary formats come without their checksum, which no random change would pass.
  void (*run)(std::string_view bytes);
  // Inputs that it accepts. Paths are from the repository's root.
  std::vector<std::string> (*seeds)();

  // False if the bytes are refused.
  [[nodiscard]] bool accepts(std::string_view bytes) const;
};

const std::vector<FuzzTarget>& fuzz_targets();
// Those of them that have files of their own.
std::vector<FuzzTarget> format_targets();
std::vector<FuzzTarget> setting_targets();

// Throws std::logic_error unless it holds.
void expect(bool holds, const std::string& promise);

}  // namespace trainer
