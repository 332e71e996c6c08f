// Seeded draws and throwaway files for the data tests.
#pragma once

#include <fmt/core.h>

#include <memory>
#include <random>
#include <string>
#include <string_view>

#include "engine/base/file.h"
#include "engine/base/log.h"
#include "engine/dataset/load.h"
#include "engine/read/table.h"

namespace trainer {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  std::size_t below(std::size_t count) { return engine_() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  char one_of(std::string_view letters) { return letters[below(letters.size())]; }
  std::string word(std::string_view letters, std::size_t longest) {
    std::string text(below(longest + 1), ' ');
    for (char& letter : text) letter = one_of(letters);
    return text;
  }

 private:
  std::mt19937_64 engine_;
};

class ScratchFile {
 public:
  explicit ScratchFile(std::string_view text) {
    set_quiet(true);
    file_->append(text);
  }

  [[nodiscard]] std::string path() const { return file_->path(); }

 private:
  std::unique_ptr<File> file_ = File::temporary(temporary_folder());
};

// Makes `file` the training table, read as request.data.read says now.
inline void set_table(LoadRequest& request, const ScratchFile& file) {
  request.data.train.paths = {file.path()};
  request.open_table = [read = request.data.read](const TableSpec& table, const std::vector<std::string>& missing) {
    return open_table(table, read, missing);
  };
}

}  // namespace trainer
