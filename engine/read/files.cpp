#include "engine/read/files.h"

#include <glob.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <string_view>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace trainer {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kWildcards = "*?[";

bool path_exists(const std::string& path) {
  std::error_code absent;
  return fs::exists(path, absent);
}

bool is_folder(const fs::path& path) {
  std::error_code absent;
  return fs::is_directory(path, absent);
}

bool is_pattern(const std::string& path) { return path.find_first_of(kWildcards) != path.npos && !path_exists(path); }

// Folders that exist as written are not patterns, even if named like "runs [old]". This is where they end.
std::size_t literal_length(const std::string& pattern) {
  std::size_t slash = pattern.rfind('/');
  while (slash != std::string::npos && slash > 0 && !path_exists(pattern.substr(0, slash))) {
    slash = pattern.rfind('/', slash - 1);
  }
  return slash == std::string::npos ? 0 : slash + 1;
}

// What writers and desktops leave beside the parts: _SUCCESS, _temporary, .part-0.crc, the lock of an open workbook.
bool is_leftover(const std::string& name) {
  if (name.starts_with('_') && name.find_first_of(".=") == std::string::npos) return true;
  return name.starts_with('.') || name.starts_with("~$") || name.ends_with(".crc") || name.ends_with("_$folder$") ||
         name == "Thumbs.db" || name == "desktop.ini";
}

void add_folder(const fs::path& folder, std::vector<std::string>& files) {
  for (const char* log : {"_delta_log", ".hoodie"}) {
    if (!is_folder(folder / log)) continue;
    fail(Fault::kData, "{} has a {}, so some of its files may hold deleted rows; export the table to plain Parquet",
         folder.string(), log);
  }
  std::error_code error;
  fs::directory_iterator entry(folder, error);
  for (; !error && entry != fs::directory_iterator(); entry.increment(error)) {
    if (is_leftover(entry->path().filename())) continue;
    is_folder(entry->path()) ? add_folder(entry->path(), files) : files.push_back(entry->path());
  }
  if (error) fail(Fault::kData, "cannot read the folder {}: {}", folder.string(), error.message());
}

std::vector<std::string> files_of(const std::string& path) {
  const bool pattern = is_pattern(path);
  std::vector<std::string> files;
  for (const std::string& match : pattern ? paths_matching(path) : std::vector{path}) {
    if (pattern && is_leftover(fs::path(match).filename())) continue;
    match != "-" && is_folder(match) ? add_folder(match, files) : files.push_back(match);
  }
  if (files.empty()) fail(Fault::kData, "{}: {}", path, pattern ? "no file matches" : "the folder holds no file");
  std::ranges::sort(files);
  return files;
}

// Writers spell a slash, a colon and the like as %2F.
std::string unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* const digits = text.data() + at + 1;
    const bool escape =
        text[at] == '%' && at + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += escape ? static_cast<char>(byte) : text[at];
    at += escape ? 2 : 0;
  }
  return is_utf8(plain) ? plain : std::string(text);
}

// Those that end within the first `shared_length` bytes are not listed. Of two with one key, the deeper counts.
std::vector<Partition> partitions_of(std::string_view path, std::size_t shared_length) {
  std::vector<Partition> partitions;
  for (std::size_t begin = 0, slash = 0; (slash = path.find('/', begin)) != path.npos; begin = slash + 1) {
    const std::string_view folder = path.substr(begin, slash - begin);
    const std::size_t equals = folder.find('=');
    if (equals == 0 || equals == folder.npos) continue;
    Partition partition{unescaped(folder.substr(0, equals)), unescaped(folder.substr(equals + 1)),
                        slash >= shared_length};
    if (!is_utf8(folder)) {
      if (partition.listed) fail(Fault::kData, "{}: the name of a folder is not UTF-8; rename it", path);
      continue;
    }
    if (partition.value == "__HIVE_DEFAULT_PARTITION__") partition.value.clear();
    std::erase_if(partitions, [&](const Partition& outer) { return outer.key == partition.key; });
    partitions.push_back(std::move(partition));
  }
  return partitions;
}

}  // namespace

std::vector<std::string> paths_matching(const std::string& pattern) {
  if (!is_pattern(pattern)) return path_exists(pattern) ? std::vector{pattern} : std::vector<std::string>();
  const std::size_t literal = literal_length(pattern);
  std::string escaped;
  for (const char c : pattern.substr(0, literal)) {
    if (c == '\\' || kWildcards.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  glob_t found{};
  std::vector<std::string> paths;
  if (glob((escaped + pattern.substr(literal)).c_str(), GLOB_NOSORT, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  return paths;
}

std::vector<TableFile> list_files(const Paths& paths) {
  if (paths.empty()) fail(Fault::kUsage, "a list of data files is empty");
  const auto spelt_out = [](const std::string& path) {
    return is_pattern(path) ? path.substr(0, literal_length(path)) : path + "/";
  };
  std::string shared = spelt_out(paths.front());
  for (const std::string& path : paths) shared.erase(std::ranges::mismatch(shared, spelt_out(path)).in1, shared.end());
  std::vector<TableFile> files;
  for (const std::string& path : paths) {
    for (const std::string& file : files_of(path)) files.push_back({file, partitions_of(file, shared.size())});
  }
  return files;
}

}  // namespace trainer
