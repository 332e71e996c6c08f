// A sheet of an xlsx workbook. Its cells have no common type by column, and titles may stand above its header, so it is
// read as the delimited text that it would be saved as, with numbers and dates spelt in full.
#pragma once

#include <memory>
#include <string>

#include "engine/base/file.h"

namespace trainer {

struct Sheet {
  std::string name;
  std::shared_ptr<File> text;  // UTF-8 with commas, a line for each of the sheet's rows
};

// `name` is the file's, for messages. Without `sheet`, it takes the first that is not hidden.
Sheet read_sheet(const File& file, const std::string& name, const std::string& sheet);

}  // namespace trainer
