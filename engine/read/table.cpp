#include "engine/read/table.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/columns/memory_part.h"
#include "engine/read/duckdb/parquet_part.h"
#include "engine/read/duckdb/query.h"
#include "engine/read/files.h"
#include "engine/read/json_lines.h"
#include "engine/read/text/text_part.h"
#include "engine/read/workbook.h"

namespace trainer {
namespace {

bool named_json_lines(std::string_view path) {
  for (const std::string_view packing : {".gz", ".zst"}) {
    if (path.ends_with(packing)) path.remove_suffix(packing.size());
  }
  return path.ends_with(".jsonl") || path.ends_with(".ndjson");
}

// Opens the files of one table, and holds what they share.
class FileOpener {
 public:
  explicit FileOpener(ReadOptions options) : options_(std::move(options)) {}

  std::unique_ptr<TablePart> open(const std::string& path, const std::vector<std::string>& expected, Reading reading) {
    const bool once_only = is_stream_path(path);
    if (once_only && reading == Reading::kByTeam) {
      fail(Fault::kUsage, "{} is a stream, which several ranks cannot share; write the training rows to a file",
           path == "-" ? "standard input" : path);
    }
    std::function<Input()> reopen = [path, options = options_] { return open_input(path, options); };
    Input input = open_input(path, options_, once_only && reading == Reading::kOnce);
    if (once_only) reopen = nullptr;
    if (input.container == Container::kWorkbook) return open_sheet(input, expected, reading);
    if (input.container == Container::kParquet) {
      const std::shared_ptr<const File> copy = once_only || !input.compression.empty() ? input.plain_file : nullptr;
      return open_stored({input.name, "Parquet", [path, copy] { return copy ? copy : std::make_shared<File>(path); }});
    }
    if (options_.format.empty() ? named_json_lines(path) || looks_like_json_lines(*input.text)
                                : options_.format == "jsonl") {
      return open_json_lines(std::move(input), reopen, options_, expected, reading, *store_);
    }
    return open_text(std::move(input), reopen, options_, expected, reading, store_);
  }

  std::unique_ptr<TablePart> open_stored(ParquetFile file) {
    if (!database_) database_ = std::make_shared<Database>(false);
    return open_parquet(std::move(file), options_, database_);
  }

 private:
  std::unique_ptr<TablePart> open_sheet(const Input& workbook, const std::vector<std::string>& expected,
                                        Reading reading) {
    const Sheet sheet = read_sheet(*workbook.plain_file, workbook.name, options_.sheet);
    ReadOptions as_spelt = options_;
    as_spelt.format = "csv";
    as_spelt.delimiter = ",";
    as_spelt.decimal = ".";
    as_spelt.encoding.clear();
    const auto reopen = [sheet, as_spelt, name = workbook.name] {
      Input input = open_input(sheet.text->path(), as_spelt);
      input.name = name;
      input.compression = "xlsx, sheet " + in_quotes(sheet.name);
      return input;
    };
    return open_text(reopen(), reopen, as_spelt, expected, reading, store_);
  }

  ReadOptions options_;
  std::shared_ptr<TextStore> store_ = std::make_shared<TextStore>();
  std::shared_ptr<Database> database_;
};

}  // namespace

TableParts open_table(const TableSpec& table, ReadOptions options, const std::vector<std::string>& more_missing) {
  options.missing.insert(options.missing.end(), more_missing.begin(), more_missing.end());
  if (table.memory) return table_in_memory(table.memory, options);
  TableParts parts{table_name(table), {}};
  const auto opener = std::make_shared<FileOpener>(std::move(options));
  if (!table.query.empty()) {
    parts.openers.emplace_back([opener, table](const std::vector<std::string>& /*expected*/, Reading /*reading*/) {
      return opener->open_stored({table_name(table), "run by DuckDB", [rows = run_query(table)] { return rows; }});
    });
    return parts;
  }
  for (const TableFile& file : list_files(table.paths)) {
    parts.openers.emplace_back([=](const std::vector<std::string>& expected, Reading reading) {
      std::unique_ptr<TablePart> part = opener->open(file.path, expected, reading);
      for (const Partition& folder : file.partitions) part->add_constant(folder.key, folder.value, folder.listed);
      return part;
    });
  }
  return parts;
}

std::vector<std::string> files_behind(const TableSpec& table) {
  std::vector<std::string> paths;
  for (const std::string& pattern : table.query.empty() ? Paths() : paths_in_query(table)) {
    std::ranges::move(paths_matching(pattern), std::back_inserter(paths));
  }
  if (table.paths.empty()) return paths;
  for (TableFile& file : list_files(table.paths)) paths.push_back(std::move(file.path));
  return paths;
}

std::string table_name(const TableSpec& table) {
  if (table.memory) return table.memory->name;
  if (table.paths.empty()) return "the query";
  return table.paths.front() == "-" ? "standard input" : table.paths.front();
}

}  // namespace trainer
