// Which of a feature's categories a cell names.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "engine/columns/place_finder.h"

namespace trainer {

class CategoryFinder {
 public:
  // `categories` must outlive the finder.
  explicit CategoryFinder(std::span<const std::string> categories);

  // Its bin, which is its place from 1; or kNone. Failing the exact text, another spelling of the number will do if
  // only one category is that number: 2.50 and 2,5 find 2.5.
  [[nodiscard]] u32 find(const std::string& text) const;
  [[nodiscard]] u32 find_exact(std::string_view text) const;

 private:
  std::span<const std::string> categories_;
  PlaceFinder exact_;
  std::unordered_map<std::string, u32> respelt_;  // kNone where two categories meet
};

}  // namespace trainer
