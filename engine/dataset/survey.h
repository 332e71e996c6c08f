// Describes a table's format and columns without binning it.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "engine/columns/part.h"

namespace trainer {

// Training leaves out kIdentifier columns (ids and free text) unless they are declared categorical, and
// refuses kMixed ones: at least 99% numbers, but not all.
enum class ColumnType : std::uint8_t { kNumeric, kCategorical, kDate, kIdentifier, kMixed, kEmpty };

struct ColumnSurvey {
  std::string name;
  ColumnType type = ColumnType::kEmpty;
  std::size_t missing_count = 0;
  std::size_t distinct_count = 0;     // of the filled cells; counting stops at kSurveyDistinctLimit
  bool whole_numbers = false;         // numeric, with no fraction in any cell
  bool free_text = false;             // of kIdentifier: sentences, not ids
  bool is_doubtful = false;           // nearly numbers or dates, so training warns of it or refuses it
  std::vector<std::string> examples;  // the first few distinct values
  // Whole numbers that are no amounts: repeated ids, postcodes and the like; or days such as 20131101.
  bool holds_codes = false;
  bool holds_days = false;
  std::vector<std::string> missing_words;  // as spelt; training warns of them unless data.missing lists them
  // Of the sample, in ascending order, if there are at most kSurveyFewValues.
  std::vector<std::pair<std::string, std::size_t>> frequencies;
};

inline constexpr std::size_t kSurveyDistinctLimit = 2000;
inline constexpr std::size_t kSurveyFewValues = 20;

struct Survey {
  std::string format;  // one line: encoding, delimiter, header and so on
  std::size_t row_count = 0;
  std::vector<ColumnSurvey> columns;
  std::string hint = {};     // as in a Heading
  bool has_queries = false;  // LibSVM's qid
};

// The column as training takes a label: without the classes that are only slips of spelling, or mean no label.
ColumnSurvey as_label(ColumnSurvey column);

Survey survey_table(const TableParts& table);

}  // namespace trainer
