// From paths, globs and folders to the files of a table, and the columns that their folders' names hold.
#pragma once

#include <string>
#include <vector>

#include "engine/params/data_options.h"

namespace trainer {

// A folder named KEY=VALUE.
struct Partition {
  std::string key;
  std::string value;  // empty if missing
  // A folder that all of the table's paths spell out only says where the table lies. It is read if it is asked for.
  bool listed = false;
};

struct TableFile {
  std::string path;
  std::vector<Partition> partitions;
};

// Globs and folders expand in byte order, and one that gives no file is an error.
std::vector<TableFile> list_files(const Paths& paths);

// Of a pattern, or the path itself if it exists; perhaps none.
std::vector<std::string> paths_matching(const std::string& pattern);

}  // namespace trainer
