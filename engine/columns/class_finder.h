// Which of a model's classes a cell names.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/columns/cells.h"

namespace trainer {

class ClassFinder {
 public:
  explicit ClassFinder(std::vector<std::string> classes);

  // kNone if there is none. Failing the exact text, another spelling of the number or another case will do.
  [[nodiscard]] u32 find(const std::string& text) const;
  // One class number for each row, NaN where the label is missing. An unknown class is an error.
  void read(const ColumnBatch& batch, u32 column, std::span<double> labels) const;

 private:
  std::vector<std::string> classes_;
  std::unordered_map<std::string, u32> exact_;
  std::unordered_map<std::string, u32> loose_;  // kNone where two classes meet
};

}  // namespace trainer
