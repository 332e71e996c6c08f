// Writes predictions as a table. docs/models.md lists the columns.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/job/outcome.h"
#include "engine/model/model.h"
#include "engine/write/table_writer.h"

namespace trainer {

struct PredictionColumns {
  std::vector<std::string> keep = {};  // the names of the columns that come first
  bool raw = false;
  bool leaves = false;
  bool contributions = false;
  u32 reasons = 0;
  bool errors = false;  // a row that cannot be read gets its message in place of a prediction

  [[nodiscard]] bool explains() const { return contributions || reasons > 0; }
};

// An array whose columns were not asked for may be empty.
struct PredictedRows {
  std::span<const double> raw_scores;       // [row][class], with any init_score
  std::span<const std::string> kept{};      // [row][kept column]
  std::span<const u32> leaves{};            // [row][tree]
  std::span<const double> contributions{};  // as Explainer fills them
  std::span<const std::string> faults{};    // [row]
};

// Keeps references to the model, of which it needs trees only to count them, and to the file.
class PredictionWriter {
 public:
  // `kept` stands for columns.keep.
  PredictionWriter(const Model& model, PredictionColumns columns, std::vector<OutputColumn> kept, OutputStyle style,
                   AtomicFile& file);

  // Formats on every thread.
  void write(const PredictedRows& rows);
  // Before the file is committed.
  void finish() { table_->finish(); }

 private:
  void add_own_columns(std::vector<OutputColumn>& columns) const;
  void append_row(const PredictedRows& rows, std::size_t row, std::vector<double>& outputs, RowCells& cells) const;

  const Model& model_;
  PredictionColumns columns_;
  ReasonFinder reasons_;
  std::size_t kept_count_;
  std::size_t column_count_ = 0;
  std::unique_ptr<TableWriter> table_;
};

}  // namespace trainer
