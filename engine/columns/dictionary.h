// Numbers distinct texts in order of first appearance.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "shaders/common/portable.h"

namespace trainer {

class Dictionary {
 public:
  // The number of each of `texts`; kNone for an empty one.
  std::vector<u32> add(const std::vector<std::string>& texts) {
    std::vector<u32> numbers;
    numbers.reserve(texts.size());
    for (const std::string& text : texts) {
      numbers.push_back(text.empty() ? kNone : numbers_.try_emplace(text, static_cast<u32>(size())).first->second);
    }
    return numbers;
  }

  [[nodiscard]] std::size_t size() const { return numbers_.size(); }

  [[nodiscard]] std::vector<std::string> texts() const {
    std::vector<std::string> all(size());
    for (const auto& [text, number] : numbers_) all[number] = text;
    return all;
  }

 private:
  std::unordered_map<std::string, u32> numbers_;
};

}  // namespace trainer
