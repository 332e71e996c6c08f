// Writes predictions as CSV. docs/models.md lists the columns.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/atomic_file.h"
#include "engine/job/outcome.h"
#include "engine/model/model.h"

namespace trainer {

struct PredictionColumns {
  std::vector<std::string> keep;  // the names of the columns that come first
  bool raw = false;
  bool leaves = false;
  bool contributions = false;
  u32 reasons = 0;
  bool verbatim = false;  // text that a spreadsheet would run as a formula is left as it is

  [[nodiscard]] bool explains() const { return contributions || reasons > 0; }
};

// An array whose columns were not asked for may be empty.
struct PredictedRows {
  std::span<const double> raw_scores;       // [row][class], with any init_score
  std::span<const std::string> kept{};      // [row][kept column]
  std::span<const u32> leaves{};            // [row][tree]
  std::span<const double> contributions{};  // as Explainer fills them
};

// Whether a spreadsheet would run this cell as a formula. It runs no number.
bool is_formula(std::string_view cell);

// Keeps references to the model, of which it needs trees only to count them, and to the file.
class PredictionWriter {
 public:
  // Writes the header.
  PredictionWriter(const Model& model, PredictionColumns columns, AtomicFile& file);

  // Formats on every thread.
  void write(const PredictedRows& rows);

 private:
  class Lines;

  [[nodiscard]] std::vector<std::string> column_names() const;
  void append_row(const PredictedRows& rows, std::size_t row, std::vector<double>& outputs, Lines& lines) const;
  void flush(const Lines& lines);

  const Model& model_;
  PredictionColumns columns_;
  ReasonFinder reasons_;
  AtomicFile& file_;
  std::size_t column_count_ = 0;
  bool warned_of_formula_ = false;
};

}  // namespace trainer
