// Tallies each column over a sample of rows, and decides its type from the tally.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/columns/cell_parser.h"
#include "engine/columns/source.h"
#include "engine/dataset/survey.h"

namespace trainer {

// Why a column that looks like numbers or dates is text, and what to do about it; empty for plain text.
struct Doubt {
  std::string cause;
  std::string remedy;
};

struct ColumnSample {
  CellType type = CellType::kNumber;
  std::size_t row_count = 0;
  std::size_t missing = 0;
  std::size_t failed = 0;  // cells that are neither missing nor of `type`

  std::vector<double> values;  // numbers or instants, ascending, without the zeros
  std::unordered_map<std::string, std::size_t> texts;

  CellForms forms;
  Notation notation;
  Doubt doubt;

  [[nodiscard]] std::size_t filled() const { return row_count - missing; }
  [[nodiscard]] std::size_t zeros() const { return filled() - failed - values.size(); }
};

struct SampledColumn {
  SourceColumn column;
  std::optional<CellType> declared;
  bool absent_is_missing = false;  // as in a Feature
};

// The `count` rows whose places in `rows` have the smallest hashes.
RowList choose_sample(const RowList& rows, std::size_t count, i64 seed);

// Calls `visit` once for each column, from several threads. Wide tables are tallied some columns at a time,
// so that the sample never takes much more memory than the bins will. The members of a team each read their own
// stretch of the source, and all get the same tallies.
void sample_columns(ColumnSource& source, const RowList& sample, const std::vector<SampledColumn>& columns,
                    const std::function<void(std::size_t, const ColumnSample&)>& visit);

// What an undeclared column is, by its name and tally.
ColumnType classify(const std::string& name, const ColumnSample& sample);

// Whether its cells have three words or more in the mean, or are long and in a script without spaces.
bool holds_sentences(const ColumnSample& sample);

// "user_id", "Customer ID", "orderId" and the like, but not "paid".
bool ends_with_id(const std::string& name);

inline bool nearly_all(std::size_t part, std::size_t whole) { return part > 0 && part * 100 >= whole * 99; }

}  // namespace trainer
