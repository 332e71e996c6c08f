// Tallies each column over a sample of rows, and decides its type from the tally.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/columns/source.h"
#include "engine/dataset/survey.h"

namespace trainer {

struct ColumnSample {
  CellType type = CellType::kNumber;
  std::size_t row_count = 0;
  std::size_t missing = 0;
  std::size_t failed = 0;  // cells that are neither missing nor of `type`

  std::vector<double> values;  // numbers or instants, ascending, without the zeros
  std::unordered_map<std::string, std::size_t> texts;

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

// A text column's cells that are numbers, and one that is not: the least in byte order.
struct NumberShare {
  std::size_t numbers = 0;
  std::size_t others = 0;
  std::string example;
};
NumberShare count_numbers(const ColumnSample& sample);

}  // namespace trainer
