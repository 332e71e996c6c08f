// One part of a table, such as a file: its columns by name, and its rows in batches. Each format implements this.
#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/columns/batch.h"
#include "engine/columns/dates.h"
#include "engine/columns/numbers.h"

namespace trainer {

// An indexed part, such as a LibSVM file, has the columns "label" and "qid", and then "fN" for each index N.
inline constexpr u32 kIndexedLabel = 0;
inline constexpr u32 kIndexedQuery = 1;
inline constexpr u32 kFirstIndexed = 2;

// Why a column is looked up. kNamed is read for some other purpose, and kMentioned is not read at all.
enum class Role : u8 { kFeature, kLabel, kWeight, kGroup, kInitScore, kTime, kExposure, kEvent, kNamed, kMentioned };

// What a column's cells are read as.
enum class CellType : u8 { kNumber, kDate, kText };

// What a model's training values say of a cell such as 1,250.
enum class ValueSize : u8 { kUnknown, kBelowThousand, kWholeThousands, kThousands };

// What is known of a column from elsewhere than its file: from a model, or in training from the sample.
struct ColumnPrior {
  Notation notation = {};
  bool of_model = false;
  ValueSize size = ValueSize::kUnknown;
  bool takes_percents = true;
  double plain_limit = std::numeric_limits<double>::infinity();  // among percentages, a larger number has lost its sign
};

struct ColumnStyle {
  std::string name = {};  // empty for a row index or an empty trailing column
  Decimal decimal = Decimal::kPoint;
  CellType likely_type = CellType::kNumber;
  bool has_booleans = false;
  Storage storage = Storage::kText;
  bool typed = false;         // the part states the type, so text is never taken for numbers unasked
  bool listed = true;         // otherwise it is read only when it is named, as an index is
  std::string refusal = {};   // why it cannot be read, if so
  std::string sql_type = {};  // what it is copied to an output as; text if empty

  bool zoned = false;               // its stored times had a zone
  bool decimal_is_settled = false;  // by its own cells or by data.decimal
  bool decimal_is_notable = false;  // a model should remember even a point
  char ambiguous_mark = 0;          // that of a cell such as 1,250 among its first
};

// What a part says of itself before its rows are read.
struct Heading {
  std::string name;                  // for messages
  std::string description;           // one line for the log
  std::string hint;                  // how its columns might be found otherwise
  std::vector<ColumnStyle> columns;  // none if it is empty; if it is indexed, the label and the query
  bool indexed = false;
  bool has_sparse_columns = false;  // named ones; those of an indexed part always are
  bool has_queries = false;
  bool is_delimited = false;
  bool has_header = false;  // as a row of text, which a careless join repeats
  char delimiter = ',';
  Decimal decimal = Decimal::kUnknown;  // the mark of all the columns that show one
  bool mixes_decimals = false;
  std::vector<std::string> legend;  // the first of the rows below the header that seem to hold no data
  std::string legend_place;
  DateStyle dates;  // as the config has them
  DateOrder date_order = DateOrder::kUnknown;
  bool has_ambiguous_dates = false;  // or may have, and nothing seen so far settles them

  [[nodiscard]] bool is_sparse() const { return indexed || has_sparse_columns; }
};

struct SizeEstimate {
  std::size_t row_count = 0;
  std::size_t feature_count = 0;
};

// The lowest and highest index of an indexed part.
struct IndexRange {
  u32 lowest = kNone;
  u32 highest = 0;
};

// The rows of one batch, and where their part keeps them.
struct Chunk {
  std::size_t begin = 0;  // among the part's stored bytes, at least roughly
  std::size_t end = 0;
  u64 first_line = 0;  // a format without lines counts rows
  u32 line_count = 0;
  u32 row_count = 0;
  u32 note_count = 0;  // lines that are comments or footers
  IndexRange indices = {};
  bool follows = false;  // it is cheap to read only straight after the chunk before it, into the same batch
};

inline constexpr std::size_t kAllBytes = ~std::size_t{0};

// How often a part's rows will be read, and by whom.
enum class Reading : u8 { kOnce, kRepeated, kByTeam };

class TablePart {
 public:
  // `missing` is data.missing.
  TablePart(Heading heading, const std::vector<std::string>& missing);
  TablePart(const TablePart&) = delete;
  TablePart& operator=(const TablePart&) = delete;
  virtual ~TablePart() = default;

  [[nodiscard]] const Heading& heading() const { return heading_; }
  [[nodiscard]] const std::string& name() const { return heading_.name; }

  // Tries the exact name, then "#N", then a name that differs only in case, spacing or Unicode form. Batches hold
  // the columns that have been found.
  u32 find_column(const std::string& name, Role role);
  [[nodiscard]] std::optional<u32> look_up(const std::string& name, Role role) const;
  [[nodiscard]] std::string column_name(u32 column) const;
  [[nodiscard]] const ColumnStyle& column_style(u32 column) const;
  // Reads ahead, if it must, until a date in one of `columns` shows whether the day or the month comes first.
  void settle_dates(std::span<const u32> columns);

  [[nodiscard]] DateStyle date_style(u32 column) const;
  [[nodiscard]] const ColumnPrior& prior(u32 column) const;

  // These four change how rows are read, so none may be in progress. Several threads may each revise another prior.
  [[nodiscard]] Heading& revise() { return heading_; }
  [[nodiscard]] ColumnPrior& revise_prior(u32 column);
  virtual void keep_legend() {}
  // Then a row of only empty cells counts, unless nothing else follows it. Under Reading::kOnce.
  virtual void keep_empty_rows() {}

  // A column that has one value in every row, unless the part has its own of that name.
  void add_constant(const std::string& name, std::string_view value, bool listed);
  [[nodiscard]] const CellBuffer* constant(u32 column) const;

  // data.missing; those that are numbers also match by value.
  [[nodiscard]] bool is_declared_missing(std::string_view text) const;
  [[nodiscard]] const std::vector<double>& missing_numbers() const { return missing_numbers_; }
  // Then so is a sparse column's absent entry.
  [[nodiscard]] bool zero_is_missing() const;

  [[nodiscard]] virtual std::unique_ptr<ColumnBatch> make_batch() const = 0;
  [[nodiscard]] virtual SizeEstimate estimate_size() const = 0;
  // Visits the rows from the first on, as far as can be done without consuming them, while `visit` returns true.
  virtual void look_ahead(const std::function<bool(const ColumnBatch&)>& visit) = 0;

  // Under Reading::kOnce. Puts the next rows, about `most_rows` at most, into a batch of this part, and counts them.
  virtual std::size_t take_next(ColumnBatch& batch, std::size_t most_rows) = 0;
  // Whether take_next may wait for a live pipe. If not, no rows may also mean none yet. False unless the part is one.
  virtual bool allow_waiting(bool /*allowed*/) { return false; }

  // Under the other two. A part that splits lets the members of a team each find the chunks that begin in their own
  // bytes; any member can then check and join what all have found.
  [[nodiscard]] virtual std::size_t stored_bytes() const = 0;
  [[nodiscard]] virtual bool splits() const { return true; }
  virtual std::vector<Chunk> find_chunks(std::size_t first_byte, std::size_t end_byte) = 0;
  virtual std::vector<Chunk> join_chunks(std::vector<Chunk> found) { return found; }
  // All of the chunk's rows, or the `wanted` ones, where its first has the number `first_row`. Safe from any thread.
  virtual void read(const Chunk& chunk, std::span<const u32> wanted, u32 first_row, ColumnBatch& batch) const = 0;

 protected:
  // Those of the part's own columns that find_column has given out to be read, ascending.
  [[nodiscard]] std::vector<u32> used_columns() const;

 private:
  [[nodiscard]] std::optional<u32> find_indexed_column(const std::string& name, Role role) const;
  [[nodiscard]] std::optional<u32> find_named_column(const std::string& name) const;

  Heading heading_;
  std::vector<bool> used_;                            // [own column]
  std::vector<std::unique_ptr<ColumnPrior>> priors_;  // [column]; most are null
  std::vector<CellBuffer> constants_;                 // of the last columns
  std::unordered_multimap<std::string, u32> by_folded_name_;
  std::vector<std::string> missing_;
  std::vector<double> missing_numbers_;
};

// Among the expected columns, this says that training's file had no header.
inline constexpr std::string_view kColumnsGoByNumber = "#";

// `expected` are columns that the part is likely to have, by which a header can be recognised.
using PartOpener = std::function<std::unique_ptr<TablePart>(const std::vector<std::string>& expected, Reading)>;

// One table, not yet opened.
struct TableParts {
  std::string name;  // for messages
  std::vector<PartOpener> openers;

  // Logs how the part is written, unless `last_description` says the same. Null if it is empty and there are others.
  std::unique_ptr<TablePart> open(std::size_t number, const std::vector<std::string>& expected, Reading reading,
                                  std::string& last_description) const;
};

// Holds the parts of a table to the type that the first of them states for one column.
class TypeAgreement {
 public:
  void check(const TablePart& part, u32 column);

 private:
  std::string first_part_;
  std::string_view type_;
};

}  // namespace trainer
