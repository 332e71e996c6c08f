// All that is wrong with a config, so that one run shows it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/base/error.h"

namespace trainer {

// what() holds the lines, one under another.
class SeveralErrors : public Error {
 public:
  explicit SeveralErrors(const std::vector<std::string>& lines);
  [[nodiscard]] const std::vector<std::string>& lines() const { return lines_; }

 private:
  std::vector<std::string> lines_;
};

class Faults {
 public:
  static constexpr std::size_t kMost = 100;

  // At the limit, this throws as throw_if_any does.
  void add(const std::string& line);
  // Keeps the kUsage fault that `step` throws, if it does. Returns whether it went through.
  bool attempt(const std::function<void()>& step);

  [[nodiscard]] const std::vector<std::string>& lines() const { return lines_; }
  void throw_if_any() const;

 private:
  std::vector<std::string> lines_;
};

}  // namespace trainer
