#include "engine/columns/source.h"

#include <algorithm>
#include <atomic>
#include <unordered_set>

#include "engine/base/in_order.h"
#include "engine/base/large_array.h"
#include "engine/base/text.h"
#include "engine/columns/limits.h"
#include "engine/columns/table_notation.h"

namespace trainer {

ColumnSource::ColumnSource(const TableParts& table, const std::vector<std::string>& expected_names,
                           const std::function<void(SizeEstimate)>& on_estimate, Division division, const Schema* model)
    : division_(std::move(division)) {
  const Reading reading = division_.is_divided() ? Reading::kByTeam : Reading::kRepeated;
  std::string description;
  for (std::size_t number = 0; number < table.openers.size(); ++number) {
    std::unique_ptr<TablePart> part = table.open(number, expected_names, reading, description);
    if (!part) continue;
    prepare_part(*part, model);
    if (parts_.empty() && on_estimate) {
      const SizeEstimate size = part->estimate_size();
      on_estimate({size.row_count * table.openers.size(), size.feature_count});
    }
    parts_.push_back(std::move(part));
    if (!division_.is_divided()) index_alone();
  }
  if (parts_.size() > 1) {
    TableNotation shown;
    for (const auto& part : parts_) shown.learn(*part);
    for (const auto& part : parts_) shown.lend_decimals(*part);
  }
  if (division_.is_divided()) index_together();
  if (row_count_ == 0) fail(Fault::kData, "{}: there are no rows", parts_.size() == 1 ? name() : table.name);
}

// Of the last part.
void ColumnSource::index_alone() {
  TablePart& part = *parts_.back();
  add_chunks(parts_.size() - 1, part.join_chunks(part.find_chunks(0, kAllBytes)));
  end_own_chunk_ = chunks_.size();
}

// The members divide the stored bytes of all parts. A part that cannot be split goes to the member that has its middle.
void ColumnSource::index_together() {
  std::vector<std::size_t> starts = {0};
  for (const auto& part : parts_) starts.push_back(starts.back() + part->stored_bytes());
  division_.require_same(Team::bytes_of<std::size_t>(starts), "the sizes of the training files");
  const auto [first, end] = division_.own_part(starts.back());
  const auto place_of = [&](std::size_t part, std::size_t byte) {
    return starts[part] + (parts_[part]->splits() ? byte : parts_[part]->stored_bytes() / 2);
  };

  std::vector<PartChunk> found;
  for (u32 number = 0; number < parts_.size(); ++number) {
    TablePart& part = *parts_[number];
    const std::size_t start = place_of(number, 0);
    if (start >= end || (!part.splits() && start < first)) continue;
    for (const Chunk& chunk : part.splits() ? part.find_chunks(first - min(first, start), end - start)
                                            : part.join_chunks(part.find_chunks(0, kAllBytes))) {
      found.push_back({chunk, number, 0});
    }
  }
  found = team().concatenate(std::move(found));
  for (u32 number = 0; number < parts_.size(); ++number) {
    TablePart& part = *parts_[number];
    const auto own = std::ranges::equal_range(found, number, {}, &PartChunk::part);
    const std::vector<Chunk> chunks(own.begin(), own.end());
    add_chunks(number, part.splits() ? part.join_chunks(chunks) : chunks);
  }
  const auto chunks_before = [&](std::size_t byte) {
    return std::ranges::count_if(chunks_,
                                 [&](const PartChunk& chunk) { return place_of(chunk.part, chunk.begin) < byte; });
  };
  first_own_chunk_ = chunks_before(first);
  end_own_chunk_ = chunks_before(end);
}

void ColumnSource::add_chunks(std::size_t part, std::span<const Chunk> chunks) {
  for (const Chunk& chunk : chunks) {
    chunks_.push_back({chunk, static_cast<u32>(part), static_cast<u32>(row_count_)});
    row_count_ += chunk.row_count;
    if (row_count_ > kMaxRows) fail(Fault::kData, "{}: more than {} rows, the limit", parts_[part]->name(), kMaxRows);
    indices_ = {min(indices_.lowest, chunk.indices.lowest), max(indices_.highest, chunk.indices.highest)};
  }
}

std::vector<std::string> ColumnSource::column_names(const std::vector<std::string>& also) const {
  const std::unordered_set<std::string_view> asked(also.begin(), also.end());
  std::vector<std::string> names;
  std::unordered_set<std::string> seen;  // folded
  for (const auto& part : parts_) {
    const bool is_first = part == parts_.front();
    for (const ColumnStyle& column : part->heading().columns) {
      if (column.name.empty() || (!column.listed && !asked.contains(column.name))) continue;
      if ((parts_.size() > 1 && seen.insert(folded_name(column.name)).second) || is_first) names.push_back(column.name);
    }
  }
  if (!heading().indexed) return names;
  for (u32 index = min(indices_.lowest, 1U); index <= indices_.highest; ++index) {
    names.push_back(fmt::format("f{}", index));
  }
  return names;
}

std::string ColumnSource::spelling_of(const std::string& name) const {
  const auto has_it = [&](const auto& part) { return part->look_up(name, Role::kMentioned).has_value(); };
  const auto found = std::ranges::find_if(parts_, has_it);
  TablePart& part = found == parts_.end() ? *parts_.front() : **found;
  return part.column_name(part.find_column(name, Role::kMentioned));
}

SourceColumn ColumnSource::bind(const std::string& name, Role role) {
  const auto has_it = [&](const auto& part) { return part->look_up(name, role).has_value(); };
  const auto with = std::ranges::find_if(parts_, has_it);
  const auto without = std::ranges::find_if_not(parts_, has_it);
  if (with != parts_.end() && without != parts_.end()) {
    fail(Fault::kData, "{}: no column {}, which {} has; give all parts the same columns{}", (*without)->name(),
         in_quotes(name), (*with)->name(), role == Role::kFeature ? ", or list it in data.ignore" : "");
  }
  SourceColumn column;
  TypeAgreement types;
  for (const auto& part : parts_) {
    column.places.push_back(part->find_column(name, role));
    types.check(*part, column.places.back());
  }
  column.name = parts_.front()->column_name(column.places.front());
  return column;
}

const ColumnStyle& ColumnSource::style(const SourceColumn& column) const {
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    if (const ColumnStyle& stated = parts_[part]->column_style(column.places[part]); stated.typed) return stated;
  }
  return parts_.front()->column_style(column.places.front());
}

void ColumnSource::settle_dates(const std::vector<SourceColumn>& columns) {
  for (std::size_t part = 0; part < parts_.size() && !columns.empty(); ++part) {
    std::vector<u32> places(columns.size());
    std::ranges::transform(columns, places.begin(), [part](const SourceColumn& column) { return column.places[part]; });
    parts_[part]->settle_dates(places);
  }
  if (parts_.size() == 1 || columns.empty()) return;
  TableNotation shown;
  for (const auto& part : parts_) shown.learn(*part);
  for (const auto& part : parts_) shown.lend_date_order(*part);
}

DateStyle ColumnSource::date_style(const SourceColumn& column) const {
  const auto knows = [](const auto& part) { return part->heading().date_order != DateOrder::kUnknown; };
  const auto part = static_cast<std::size_t>(std::ranges::find_if(parts_, knows) - parts_.begin()) % parts_.size();
  return parts_[part]->date_style(column.places[part]);
}

bool ColumnSource::note_decimal(const SourceColumn& column, Notation& notation) const {
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    const ColumnStyle& own = parts_[part]->column_style(column.places[part]);
    if (own.decimal != Decimal::kComma && !(own.decimal == Decimal::kPoint && own.decimal_is_notable)) continue;
    const Heading& heading = parts_[part]->heading();
    notation.decimal = own.decimal;
    notation.delimiter = heading.is_delimited ? heading.delimiter : '\0';
    return true;
  }
  return false;
}

void ColumnSource::set_prior(const SourceColumn& column, const ColumnPrior& prior) {
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    if (parts_[part]->heading().indexed || parts_[part]->prior(column.places[part]).of_model) continue;
    parts_[part]->revise_prior(column.places[part]) = prior;
  }
}

void ColumnSource::read(const PartChunk& chunk, std::span<const u32> wanted,
                        std::unique_ptr<ColumnBatch>& batch) const {
  const TablePart& part = *parts_[chunk.part];
  if (!batch || &batch->part() != &part) batch = part.make_batch();
  part.read(chunk, wanted, chunk.first_row, *batch);
  if (batch->row_count() != (wanted.empty() ? chunk.row_count : wanted.size())) {
    fail(Fault::kData, "{}: the file changed while it was being read", part.name());
  }
}

SharedArray<double> ColumnSource::score(const RowList& rows, SideScorer& scorer) {
  for (const auto& part : parts_) scorer.bind(*part);
  const std::size_t width = scorer.width();
  const LargeArray<double> scores(rows.count * width);
  scan(rows, [&](const Piece& piece) {
    scorer.score(piece.batch, scores.subspan(piece.first * width, piece.batch.row_count() * width));
  });
  return scores.share();
}

std::vector<u32> ColumnSource::indices_in(const RowList& rows) const {
  std::vector<u8> seen(std::size_t{indices_.highest} + 1);
  scan_own(rows, [&](const Piece& piece) {
    for (const u32 index : piece.batch.indices()) std::atomic_ref(seen.at(index)) = 1;
  });
  seen = team().combine(seen, [](u8 a, u8 b) { return max(a, b); });
  std::vector<u32> indices;
  for (u32 index = 0; index < seen.size(); ++index) {
    if (seen[index] != 0) indices.push_back(index);
  }
  return indices;
}

void ColumnSource::scan(const RowList& rows, const std::function<void(const Piece&)>& visit) const {
  scan_chunks(0, chunks_.size(), rows, visit);
}

void ColumnSource::scan_own(const RowList& rows, const std::function<void(const Piece&)>& visit) const {
  scan_chunks(first_own_chunk_, end_own_chunk_, rows, visit);
}

std::pair<std::size_t, std::size_t> ColumnSource::own_rows() const {
  const auto row_of = [&](std::size_t chunk) { return chunk < chunks_.size() ? chunks_[chunk].first_row : row_count_; };
  return {row_of(first_own_chunk_), row_of(end_own_chunk_)};
}

void ColumnSource::scan_chunks(std::size_t first, std::size_t end, const RowList& rows,
                               const std::function<void(const Piece&)>& visit) const {
  if (rows.count == 0) return;
  // A task is a run of chunks that follow each other.
  std::vector<std::size_t> starts;
  for (std::size_t number = first; number < end; ++number) {
    if (number == first || !chunks_[number].follows) starts.push_back(number);
  }
  starts.push_back(end);
  std::vector<std::unique_ptr<ColumnBatch>> batches(static_cast<std::size_t>(thread_count()));
  parallel_in_order(starts.size() - 1, [&](std::size_t task) {
    std::unique_ptr<ColumnBatch>& batch = batches[static_cast<std::size_t>(thread_index())];
    for (std::size_t number = starts[task]; number < starts[task + 1]; ++number) {
      const PartChunk& chunk = chunks_[number];
      const std::span<const u32> wanted(std::ranges::lower_bound(rows.rows, chunk.first_row),
                                        std::ranges::lower_bound(rows.rows, chunk.first_row + chunk.row_count));
      if (wanted.empty() && !rows.rows.empty()) continue;
      read(chunk, wanted, batch);
      visit({*batch, chunk.part, number,
             wanted.empty() ? chunk.first_row : static_cast<std::size_t>(wanted.data() - rows.rows.data())});
    }
  });
}

std::string ColumnSource::place(u32 row) const {
  std::unique_ptr<ColumnBatch> batch;
  read(*std::prev(std::ranges::upper_bound(chunks_, row, {}, &PartChunk::first_row)), {&row, 1}, batch);
  return batch->place(0);
}

}  // namespace trainer
