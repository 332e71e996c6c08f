// A table in one or more parts, indexed so that any of its rows can be read again, in parallel.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "engine/base/division.h"
#include "engine/base/shared_array.h"
#include "engine/columns/part.h"
#include "engine/columns/schema.h"
#include "engine/columns/side_scorer.h"

namespace trainer {

// Some rows of a source, ascending. Without `rows`, it is all of them or none.
struct RowList {
  std::size_t count = 0;
  SharedArray<u32> rows;

  RowList() = default;
  explicit RowList(std::size_t all_rows) : count(all_rows) {}
  explicit RowList(SharedArray<u32> listed) : count(listed.size()), rows(std::move(listed)) {}
  explicit RowList(std::vector<u32> listed) : RowList(SharedArray<u32>(std::move(listed))) {}

  [[nodiscard]] u32 operator[](std::size_t index) const { return rows.empty() ? static_cast<u32>(index) : rows[index]; }
};

// A column that every part of a source has, wherever each keeps it.
struct SourceColumn {
  std::string name;         // as the first part spells it
  std::vector<u32> places;  // [part]
};

// The listed rows that lie in one chunk.
struct Piece {
  const ColumnBatch& batch;
  std::size_t part = 0;
  std::size_t number = 0;  // below ColumnSource::piece_count(), ascending with the rows
  std::size_t first = 0;   // the place in the list of the batch's first row

  [[nodiscard]] u32 column(const SourceColumn& column) const { return column.places[part]; }
};

class ColumnSource {
 public:
  // Each member of a division indexes only its *own* stretch of the parts, and learns the rest from the others.
  ColumnSource(const TableParts& table, const std::vector<std::string>& expected_names,
               const std::function<void(SizeEstimate)>& on_estimate = {}, Division division = {},
               const Schema* model = nullptr);

  [[nodiscard]] Team& team() const { return *division_.team; }
  // These two are the first part's.
  [[nodiscard]] const Heading& heading() const { return parts_.front()->heading(); }
  [[nodiscard]] const std::string& name() const { return heading().name; }
  [[nodiscard]] std::size_t row_count() const { return row_count_; }
  [[nodiscard]] std::size_t piece_count() const { return chunks_.size(); }

  // The columns that any part lists, and those of `also` that one has without listing them, in the parts' order. Of
  // indexed parts, the indices that any uses.
  [[nodiscard]] std::vector<std::string> column_names(const std::vector<std::string>& also = {}) const;
  // As the first part that has the column spells it.
  [[nodiscard]] std::string spelling_of(const std::string& name) const;
  // For a column that will be read. Fails unless every part has it, with one type.
  [[nodiscard]] SourceColumn bind(const std::string& name, Role role);
  // That of the first part that states the type, or else of the first.
  [[nodiscard]] const ColumnStyle& style(const SourceColumn& column) const;
  // Settles, for each part whose first rows leave it open, the order of day and month.
  void settle_dates(const std::vector<SourceColumn>& columns);
  // That of the first part that knows the order of day and month, or else of the first.
  [[nodiscard]] DateStyle date_style(const SourceColumn& column) const;
  // Sets the decimal mark and the delimiter, if a model should remember them, and returns whether it should.
  bool note_decimal(const SourceColumn& column, Notation& notation) const;
  // In every part, unless a model has given it one. Several threads may each set another column's.
  void set_prior(const SourceColumn& column, const ColumnPrior& prior);

  // [row][score]
  [[nodiscard]] SharedArray<double> score(const RowList& rows, SideScorer& scorer);
  // Of indexed parts, those that any member's `rows` have an entry at, ascending.
  [[nodiscard]] std::vector<u32> indices_in(const RowList& rows) const;
  [[nodiscard]] IndexRange index_range() const { return {min(indices_.lowest, 1U), indices_.highest}; }

  // Calls `visit` from several threads. Of several faults, the first in the table is reported.
  void scan(const RowList& rows, const std::function<void(const Piece&)>& visit) const;
  // The same for those of `rows` that lie in this member's own stretch.
  void scan_own(const RowList& rows, const std::function<void(const Piece&)>& visit) const;
  // That stretch's first row and end.
  [[nodiscard]] std::pair<std::size_t, std::size_t> own_rows() const;
  // Such as "FILE: line N".
  [[nodiscard]] std::string place(u32 row) const;

 private:
  struct PartChunk : Chunk {
    u32 part = 0;
    u32 first_row = 0;
  };

  void index_alone();
  void index_together();
  void add_chunks(std::size_t part, std::span<const Chunk> chunks);
  void scan_chunks(std::size_t first, std::size_t end, const RowList& rows,
                   const std::function<void(const Piece&)>& visit) const;
  // Replaces `batch` unless it is one of the chunk's part.
  void read(const PartChunk& chunk, std::span<const u32> wanted, std::unique_ptr<ColumnBatch>& batch) const;

  Division division_;
  std::vector<std::unique_ptr<TablePart>> parts_;
  std::vector<PartChunk> chunks_;
  std::size_t first_own_chunk_ = 0;
  std::size_t end_own_chunk_ = 0;
  std::size_t row_count_ = 0;
  IndexRange indices_;
};

}  // namespace trainer
