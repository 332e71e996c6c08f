// What the texts of a sampled column are: numbers or dates after all, or categories.
#pragma once

#include <string>
#include <vector>

#include "engine/dataset/ingest/sample.h"

namespace trainer {

struct TextVerdict {
  CellType type = CellType::kText;
  std::vector<std::string> missing_words = {};  // folded, in order
  std::string unit = {};                        // a measure that follows every number
  Doubt doubt = {};
};

// `typed` says that the column's format stores it as text.
TextVerdict judge_texts(const ColumnSample& sample, bool typed, const DateStyle& dates);

}  // namespace trainer
