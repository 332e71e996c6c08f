// Reads the cells of one column that are more than plain numbers, by what their file shows and what training saw.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/columns/part.h"

namespace trainer {

// How some cells were written.
struct CellForms {
  std::array<std::size_t, 4> times{};  // [TimeForm]
  std::size_t shifted = 0;
  std::size_t by_order = 0;
  std::size_t by_pattern = 0;
  std::size_t percents = 0;
  std::array<char, 8> currency{};  // ends with a zero

  [[nodiscard]] std::size_t count(TimeForm form) const { return times[static_cast<std::size_t>(form)]; }
  void add(const CellForms& more);
};

// How a cell such as 1,250 is read, which has `mark` and does not show its meaning. kUnknown if it cannot be.
Decimal reading_of_lone_mark(char mark, const Heading& heading, const ColumnPrior& prior);

class CellParser {
 public:
  // `type` is kNumber or kDate.
  CellParser(const TablePart& part, u32 column, CellType type);

  // The decimal mark under which a plain number needs no parse(); or a byte that text never holds.
  [[nodiscard]] char plain_mark() const;
  // A plain number beyond this must go through parse() all the same.
  [[nodiscard]] double plain_limit() const { return prior_.plain_limit; }

  // These take trimmed text. NaN if it is missing, and nothing if it cannot be read.
  std::optional<double> parse(std::string_view text);
  // Why it could not: the first is for a cell that can be read in two ways. Either may be empty.
  [[nodiscard]] std::string ambiguity(std::string_view text) const;
  [[nodiscard]] std::string objection(std::string_view text) const;

  // For a column that is stored as days or times.
  void take_instants(Storage storage, std::span<double> instants);

  [[nodiscard]] const CellForms& forms() const { return forms_; }
  // Of the times so far.
  void warn_if_unlike_training() const;

 private:
  [[nodiscard]] Decimal decimal_of(std::string_view digits) const;
  [[nodiscard]] std::string_view expected_unit() const;
  [[nodiscard]] bool accepts(std::string_view unit, double value) const;
  std::optional<double> parse_amount(std::string_view text);
  std::optional<double> parse_time(std::string_view text);

  const TablePart& part_;
  u32 column_;
  CellType type_;
  const ColumnStyle& style_;
  const ColumnPrior& prior_;
  DateStyle dates_;
  CellForms forms_;
};

}  // namespace trainer
