// A table in one or more files, indexed so that any of its rows can be read again, in parallel.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/base/shared_array.h"
#include "engine/dataset/load.h"
#include "engine/read/text/chunks.h"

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

// A column that every file of a source has, wherever each keeps it.
struct SourceColumn {
  std::string name;         // as the first file spells it
  std::vector<u32> places;  // [file]
};

// The listed rows that lie in one chunk.
struct Piece {
  const Block& block;
  std::size_t file = 0;
  std::size_t number = 0;  // below Source::piece_count(), ascending with the rows
  std::size_t first = 0;   // the place in the list of the block's first row

  [[nodiscard]] u32 column(const SourceColumn& column) const { return column.places[file]; }
};

class Source {
 public:
  // Each member of a division indexes only its *own* stretch of the files, and learns the rest from the others.
  // Logs each file's dialect. Text that cannot be read twice is kept: in memory if small, else in a temporary file.
  Source(const Paths& paths, const ReadOptions& options, const std::vector<std::string>& expected_names,
         const std::function<void(SizeEstimate)>& on_estimate = {}, Division division = {});

  [[nodiscard]] Team& team() const { return *division_.team; }
  [[nodiscard]] const TableFile& first_file() const { return parts_.front().file; }
  [[nodiscard]] const std::string& name() const { return first_file().name(); }
  [[nodiscard]] std::size_t row_count() const { return row_count_; }
  [[nodiscard]] std::size_t piece_count() const { return chunks_.size(); }

  // The first file's named columns; for LibSVM, the indices that any file uses.
  [[nodiscard]] std::vector<std::string> column_names() const;
  [[nodiscard]] SourceColumn bind(const std::string& name, Role role) const;
  [[nodiscard]] const DialectColumn& style(const SourceColumn& column) const;
  // Settles, for each file whose first rows leave it open, the order of day and month.
  void settle_dates(const std::vector<SourceColumn>& columns);

  // Calls `visit` from several threads. Of several faults, the first in the file is reported.
  void scan(const RowList& rows, const std::function<void(const Piece&)>& visit) const;
  // The same for those of `rows` that lie in this member's own stretch.
  void scan_own(const RowList& rows, const std::function<void(const Piece&)>& visit) const;
  // That stretch's first row and end.
  [[nodiscard]] std::pair<std::size_t, std::size_t> own_rows() const;
  // "FILE: line N"
  [[nodiscard]] std::string place(u32 row) const;

 private:
  struct Part {
    TableFile file;
    std::string path;
    std::size_t stored_bytes = 0;
    bool splits = false;                       // it can be read at any offset without a copy
    mutable std::optional<StoredText> text{};  // a member of a division copies a part only when it needs it
  };
  struct PartChunk : Chunk {
    u32 part = 0;
    u32 first_row = 0;
  };

  void add_part(const std::string& path, Input& input, TableFile file);
  [[nodiscard]] StoredText copy_text(Input& input) const;
  const StoredText& text_of(const Part& part) const;
  void index_together();
  void add_chunks(std::size_t part, std::span<const Chunk> chunks);
  void scan_chunks(std::size_t first, std::size_t end, const RowList& rows,
                   const std::function<void(const Piece&)>& visit) const;
  void read(const PartChunk& chunk, std::span<const u32> wanted, Block& block) const;

  ReadOptions options_;
  Division division_;
  std::deque<Part> parts_;
  std::vector<PartChunk> chunks_;
  std::size_t first_own_chunk_ = 0;
  std::size_t end_own_chunk_ = 0;
  std::size_t row_count_ = 0;
  IndexRange indices_;
  mutable std::size_t memory_bytes_ = 0;
  mutable std::shared_ptr<File> spool_;
};

}  // namespace trainer
