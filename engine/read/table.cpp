#include "engine/read/table.h"

#include <memory>
#include <utility>

#include "engine/base/error.h"
#include "engine/columns/memory_part.h"
#include "engine/read/files.h"
#include "engine/read/text/text_part.h"

namespace trainer {
namespace {

std::unique_ptr<TablePart> open_file(const std::string& path, const ReadOptions& options,
                                     const std::vector<std::string>& expected, Reading reading,
                                     const std::shared_ptr<TextStore>& store) {
  const bool once_only = is_stream_path(path);
  if (once_only && reading == Reading::kByTeam) {
    fail(Fault::kUsage, "{} is a stream, which several ranks cannot share; write the training rows to a file",
         path == "-" ? "standard input" : path);
  }
  const std::function<Input()> open = [path, options] { return open_input(path, options); };
  return open_text(open(), once_only ? nullptr : open, options, expected, reading, store);
}

}  // namespace

TableParts open_table(const TableSpec& table, ReadOptions options, const std::vector<std::string>& more_missing) {
  options.missing.insert(options.missing.end(), more_missing.begin(), more_missing.end());
  if (table.memory) return table_in_memory(table.memory, options.missing);
  TableParts parts{table_name(table), {}};
  const auto shared_options = std::make_shared<const ReadOptions>(std::move(options));
  const auto store = std::make_shared<TextStore>();
  for (const TableFile& file : list_files(table.paths)) {
    parts.openers.emplace_back([=](const std::vector<std::string>& expected, Reading reading) {
      std::unique_ptr<TablePart> part = open_file(file.path, *shared_options, expected, reading, store);
      for (const Partition& folder : file.partitions) part->add_constant(folder.key, folder.value, folder.listed);
      return part;
    });
  }
  return parts;
}

std::vector<std::string> files_behind(const TableSpec& table) {
  std::vector<std::string> paths;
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
