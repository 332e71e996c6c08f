// What training learnt about the columns: enough to read any other file the same way.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/columns/notation.h"
#include "shaders/common/layout.h"

namespace trainer {

class ByteReader;
class ByteWriter;
struct Derivation;

enum class FeatureKind : u8 { kNumeric, kCategorical };

// Which number a feature takes from a column of dates or times.
enum class DatePart : u8 { kNotDate, kInstant, kMonth, kDay, kWeekday, kHour };

// How a cell that spells no category exactly may still be one. Only imported models go beyond their text.
enum class CategoryMatch : u8 {
  kText,
  kNumber,  // by value: 01 is 1
  kCode,    // by its whole part, and a cell that is no number is a fault
};

// A category of imported models, which takes every filled cell that no other does. No cell begins with a space.
inline constexpr std::string_view kOtherCategory = " (other)";

// Of the training rows.
struct FeatureSummary {
  double missing_share = 0;
  double rare_share = 0;  // categorical: filled cells that fell in bin 0
  // Numeric: of the finite values in the bin sample.
  double min = 0;
  double max = 0;
  double mean = 0;
};

struct Feature {
  std::string name;    // the column's name, or for a date part "COLUMN.weekday" and so on
  std::string column;  // the column it is read from
  FeatureKind kind = FeatureKind::kNumeric;
  DatePart date_part = DatePart::kNotDate;

  // Numeric. Finite and strictly increasing; bin b holds edges[b - 1] < value <= edges[b].
  std::vector<double> edges;
  bool has_missing_bin = false;  // it follows the bin above the last edge

  // Categorical. categories[i] is bin i + 1. They are spelt as by category_text: "5411" for 5411.0.
  std::vector<std::string> categories;

  CategoryMatch match = CategoryMatch::kText;
  bool absent_is_missing = false;  // in a sparse table, as XGBoost has it; otherwise an absent entry is 0

  FeatureSummary summary;

  // Numeric, and set if the value is not the cell's own; see derivation.h. `column` is then the first that it reads.
  std::shared_ptr<const Derivation> derived{};

  [[nodiscard]] bool categorical() const { return kind == FeatureKind::kCategorical; }
  [[nodiscard]] u32 bin_count() const;
  [[nodiscard]] u32 missing_bin() const;  // kNone if there is none
  // `value` is as a RowBatch holds it. Without a missing bin, NaN takes the bin of 0.
  [[nodiscard]] u32 bin_of(double value) const;
  // That of kOtherCategory, or 0.
  [[nodiscard]] u32 other_bin() const;
};

struct Schema {
  std::vector<Feature> features;

  // Column names; empty where unused.
  std::string label;
  std::vector<std::string> more_labels;  // each label then has an output, and there are no classes
  bool labels_are_answers = false;       // with more_labels: all are yes or no
  std::string weight;
  std::string group;
  std::string init_score;
  std::string time;
  std::string event;                    // the label is then a time, and is held negated where the event was not seen
  bool init_score_is_exposure = false;  // the column's logarithm is the offset

  // Empty for a numeric label. Of two classes, the second is the positive one.
  std::vector<std::string> classes;
  std::vector<std::string> missing;  // data.missing, which then holds for every file
  Notations notations;
  // Where the features are only some of a sparse table's indices: its first and its last. Otherwise empty.
  std::vector<u32> index_range;

  [[nodiscard]] std::optional<u32> find_feature(std::string_view name) const;
};

// The schema's version, its core, and then its named sections.
void write_schema(ByteWriter& writer, const Schema& schema);
// Checks every invariant above.
Schema read_schema(ByteReader& reader);

// The core alone: names, bins and classes. It is all that version 1 has, which does not state its number.
void write_schema_core(ByteWriter& writer, const Schema& schema);
Schema read_schema_core(ByteReader& reader);

}  // namespace trainer
