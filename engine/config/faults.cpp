#include "engine/config/faults.h"

#include <fmt/format.h>

#include <algorithm>

namespace trainer {

SeveralErrors::SeveralErrors(const std::vector<std::string>& lines)
    : Error(Fault::kUsage, fmt::format("{}", fmt::join(lines, "\n"))), lines_(lines) {}

void Faults::add(const std::string& line) {
  if (std::ranges::find(lines_, line) != lines_.end()) return;
  lines_.push_back(line);
  if (lines_.size() < kMost) return;
  lines_.push_back(fmt::format("these are the first {} faults; there may be more", kMost));
  throw_if_any();
}

bool Faults::attempt(const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const SeveralErrors&) {
    throw;
  } catch (const Error& error) {
    if (error.fault() != Fault::kUsage) throw;
    add(error.what());
    return false;
  }
}

void Faults::throw_if_any() const {
  if (!lines_.empty()) throw SeveralErrors(lines_);
}

}  // namespace trainer
