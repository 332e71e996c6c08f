// Another model, which scores the same rows under its own schema while a table is being read.
#pragma once

#include <map>
#include <span>
#include <string>

#include "engine/base/shared_array.h"
#include "engine/columns/part.h"

namespace trainer {

class SideScorer {
 public:
  virtual ~SideScorer() = default;

  // Equal for scorers that give equal scores.
  [[nodiscard]] virtual u64 key() const = 0;
  // Scores a row.
  [[nodiscard]] virtual std::size_t width() const = 0;
  [[nodiscard]] virtual bool wants(const std::string& set) const = 0;

  // Before any of the part's rows are read.
  virtual void bind(TablePart& part) = 0;
  // Safe from any thread.
  virtual void score(const ColumnBatch& batch, std::span<double> scores) const = 0;
};

// [row][score], by the scorer's key.
using SideScores = std::map<u64, SharedArray<double>>;

}  // namespace trainer
