#include "engine/read/source.h"

#include <glob.h>
#include <sys/stat.h>

#include <algorithm>

#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/columns/limits.h"

namespace trainer {
namespace {

constexpr std::size_t kMemoryBytes = std::size_t{32} << 20;
constexpr std::size_t kCopyBytes = std::size_t{1} << 20;
// Well under the usual limit of 1,024 descriptors; later parts are copied instead.
constexpr std::size_t kOpenFiles = 256;

SizeEstimate estimate_size(const Input& input, const Dialect& dialect, std::size_t file_count) {
  constexpr std::size_t kUsualExpansion = 4;
  constexpr std::size_t kLibsvmEntryBytes = 8;
  const std::size_t text_bytes = input.stored_bytes * (input.plain_file ? 1 : kUsualExpansion) * file_count;
  return {text_bytes / dialect.row_bytes,
          dialect.syntax.libsvm ? dialect.row_bytes / kLibsvmEntryBytes : dialect.columns.size()};
}

std::vector<std::string> matches_of(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  std::ranges::sort(paths);
  return paths;
}

bool exists(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0;
}

void require_regular_file(const std::string& path) {
  struct stat status {};
  if (path == "-" || (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))) {
    fail(Fault::kUsage, "{} is a stream, which several ranks cannot share; write the training rows to a file",
         path == "-" ? "standard input" : path);
  }
}

// Folders that exist as written are not patterns, even if named like "runs [old]".
std::string escape_existing_folders(const std::string& pattern) {
  std::size_t literal = pattern.rfind('/');
  while (literal != std::string::npos && literal > 0 && !exists(pattern.substr(0, literal))) {
    literal = pattern.rfind('/', literal - 1);
  }
  if (literal == std::string::npos) return pattern;
  std::string escaped;
  for (const char c : pattern.substr(0, literal)) {
    if (std::string_view("*?[\\").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped + pattern.substr(literal);
}

}  // namespace

std::vector<std::string> expand_paths(const Paths& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    if (path.find_first_of("*?[") == std::string::npos || exists(path)) {
      files.push_back(path);
      continue;
    }
    const std::vector<std::string> matches = matches_of(escape_existing_folders(path));
    if (matches.empty()) fail(Fault::kData, "{}: no file matches", path);
    files.insert(files.end(), matches.begin(), matches.end());
  }
  if (files.empty()) fail(Fault::kUsage, "a list of data files is empty");
  return files;
}

Source::Source(const Paths& paths, const ReadOptions& options, const std::vector<std::string>& expected_names,
               const std::function<void(SizeEstimate)>& on_estimate, Division division)
    : options_(options), division_(std::move(division)) {
  const std::vector<std::string> files = expand_paths(paths);
  for (const std::string& path : files) {
    if (division_.is_divided()) require_regular_file(path);
    Input input = open_input(path, options);
    TableFile file(input, options, expected_names);
    const Dialect& dialect = file.dialect();
    if (dialect.columns.empty()) {
      report_empty_file(file, files.size());
      continue;
    }
    if (parts_.empty() || dialect.description != parts_.back().file.dialect().description) {
      info("{}: {}", file.name(), dialect.description);
    }
    if (parts_.empty() && on_estimate) on_estimate(estimate_size(input, dialect, files.size()));
    add_part(path, input, std::move(file));
  }
  if (division_.is_divided()) index_together();
  if (row_count_ == 0) fail(Fault::kData, "{}: there are no rows", parts_.size() == 1 ? name() : paths.front());
}

void Source::add_part(const std::string& path, Input& input, TableFile file) {
  const bool splits = input.plain_file && parts_.size() < kOpenFiles;
  parts_.push_back({std::move(file), path, input.stored_bytes, splits});
  const Part& part = parts_.back();
  if (splits) part.text = StoredText{input.plain_file, 0, {}, input.stored_bytes};
  if (division_.is_divided()) return;
  if (!splits) part.text = copy_text(input);
  add_chunks(parts_.size() - 1, find_chunks(text_of(part), part.file));
  end_own_chunk_ = chunks_.size();
}

const StoredText& Source::text_of(const Part& part) const {
  if (part.text) return *part.text;
  Input input = open_input(part.path, options_);
  return part.text.emplace(copy_text(input));
}

StoredText Source::copy_text(Input& input) const {
  const std::size_t room = kMemoryBytes - memory_bytes_;
  if (const std::string_view whole = input.text->peek(room); whole.size() < room) {
    memory_bytes_ += whole.size();
    return {nullptr, 0, std::string(whole), whole.size()};
  }
  if (!spool_) spool_ = File::temporary(temporary_folder());
  const std::size_t offset = spool_->size_bytes();
  for (std::string_view text; !(text = input.text->peek(kCopyBytes)).empty(); input.text->skip(text.size())) {
    spool_->append(text);
  }
  return {spool_, offset, {}, spool_->size_bytes() - offset};
}

// The members divide the stored bytes of all parts. A part that cannot be split goes to the member that has its middle.
void Source::index_together() {
  std::vector<std::size_t> starts = {0};
  for (const Part& part : parts_) starts.push_back(starts.back() + part.stored_bytes);
  division_.require_same(Team::bytes_of<std::size_t>(starts), "the sizes of the training files");
  const auto [first, end] = division_.own_part(starts.back());
  const auto place_of = [&](std::size_t part, std::size_t byte) {
    return starts[part] + (parts_[part].splits ? byte : parts_[part].stored_bytes / 2);
  };

  std::vector<PartChunk> found;
  for (u32 number = 0; number < parts_.size(); ++number) {
    const Part& part = parts_[number];
    const std::size_t start = place_of(number, 0);
    if (start >= end || (!part.splits && start < first)) continue;
    for (const Chunk& chunk : part.splits
                                  ? guess_chunks(text_of(part), part.file, first - min(first, start), end - start)
                                  : find_chunks(text_of(part), part.file)) {
      found.push_back({chunk, number, 0});
    }
  }
  found = team().concatenate(std::move(found));
  for (u32 number = 0; number < parts_.size(); ++number) {
    const Part& part = parts_[number];
    const auto own = std::ranges::equal_range(found, number, {}, &PartChunk::part);
    const std::vector<Chunk> chunks(own.begin(), own.end());
    add_chunks(number, part.splits ? join_chunks(text_of(part), part.file, chunks) : chunks);
  }
  const auto chunks_before = [&](std::size_t byte) {
    return std::ranges::count_if(chunks_,
                                 [&](const PartChunk& chunk) { return place_of(chunk.part, chunk.begin) < byte; });
  };
  first_own_chunk_ = chunks_before(first);
  end_own_chunk_ = chunks_before(end);
}

void Source::add_chunks(std::size_t part, std::span<const Chunk> chunks) {
  for (const Chunk& chunk : chunks) {
    chunks_.push_back({chunk, static_cast<u32>(part), static_cast<u32>(row_count_)});
    row_count_ += chunk.row_count;
    if (row_count_ > kMaxRows)
      fail(Fault::kData, "{}: more than {} rows, the limit", parts_[part].file.name(), kMaxRows);
    indices_ = {min(indices_.lowest, chunk.indices.lowest), max(indices_.highest, chunk.indices.highest)};
  }
}

std::vector<std::string> Source::column_names() const {
  std::vector<std::string> names;
  for (const DialectColumn& column : first_file().dialect().columns) {
    if (!column.name.empty()) names.push_back(column.name);
  }
  if (!first_file().is_libsvm()) return names;
  for (u32 index = min(indices_.lowest, 1U); index <= indices_.highest; ++index) {
    names.push_back(fmt::format("f{}", index));
  }
  return names;
}

SourceColumn Source::bind(const std::string& name, Role role) const {
  SourceColumn column;
  for (const Part& part : parts_) column.places.push_back(part.file.find_column(name, role));
  column.name = first_file().column_name(column.places.front());
  return column;
}

const DialectColumn& Source::style(const SourceColumn& column) const {
  return first_file().column_style(column.places.front());
}

void Source::settle_dates(const std::vector<SourceColumn>& columns) {
  for (std::size_t i = 0; i < parts_.size() && !columns.empty(); ++i) {
    Part& part = parts_[i];
    if (!part.file.dialect().has_ambiguous_dates) continue;
    std::vector<u32> places(columns.size());
    std::ranges::transform(columns, places.begin(), [i](const SourceColumn& column) { return column.places[i]; });
    const DateOrder order = find_date_order(*text_of(part).stream(), part.file, places);
    if (order != DateOrder::kUnknown) part.file.set_date_order(order);
  }
}

void Source::read(const PartChunk& chunk, std::span<const u32> wanted, Block& block) const {
  const Part& part = parts_[chunk.part];
  text_of(part).read(chunk.begin, block.text().reset(chunk.end - chunk.begin));
  block.split(part.file, chunk.first_line, wanted, chunk.first_row);
  if (block.row_count() != (wanted.empty() ? chunk.row_count : wanted.size())) {
    fail(Fault::kData, "{}: the file changed while it was being read", part.file.name());
  }
}

void Source::scan(const RowList& rows, const std::function<void(const Piece&)>& visit) const {
  scan_chunks(0, chunks_.size(), rows, visit);
}

void Source::scan_own(const RowList& rows, const std::function<void(const Piece&)>& visit) const {
  scan_chunks(first_own_chunk_, end_own_chunk_, rows, visit);
}

std::pair<std::size_t, std::size_t> Source::own_rows() const {
  const auto row_of = [&](std::size_t chunk) { return chunk < chunks_.size() ? chunks_[chunk].first_row : row_count_; };
  return {row_of(first_own_chunk_), row_of(end_own_chunk_)};
}

void Source::scan_chunks(std::size_t first, std::size_t end, const RowList& rows,
                         const std::function<void(const Piece&)>& visit) const {
  if (rows.count == 0) return;
  const auto listed_in = [&](const PartChunk& chunk) {
    return std::span<const u32>(std::ranges::lower_bound(rows.rows, chunk.first_row),
                                std::ranges::lower_bound(rows.rows, chunk.first_row + chunk.row_count));
  };
  std::vector<std::size_t> numbers;
  for (std::size_t number = first; number < end; ++number) {
    if (!rows.rows.empty() && listed_in(chunks_[number]).empty()) continue;
    numbers.push_back(number);
    text_of(parts_[chunks_[number].part]);  // now, since only one thread may copy a part
  }
  std::vector<Block> blocks(static_cast<std::size_t>(thread_count()));
  parallel_in_order(numbers.size(), [&](std::size_t task) {
    const PartChunk& chunk = chunks_[numbers[task]];
    const std::span<const u32> wanted = listed_in(chunk);
    Block& block = blocks[static_cast<std::size_t>(thread_index())];
    read(chunk, wanted, block);
    visit({block, chunk.part, numbers[task],
           wanted.empty() ? chunk.first_row : static_cast<std::size_t>(wanted.data() - rows.rows.data())});
  });
}

std::string Source::place(u32 row) const {
  Block block;
  read(*std::prev(std::ranges::upper_bound(chunks_, row, {}, &PartChunk::first_row)), {&row, 1}, block);
  return block.place(0);
}

}  // namespace trainer
