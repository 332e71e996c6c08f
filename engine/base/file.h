// Files that are read, and temporary files.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "engine/base/shared_array.h"

namespace trainer {

class File {
 public:
  // Opens for reading; "-" is standard input.
  explicit File(const std::string& path);
  File(int descriptor, std::string name);
  // Has no name in `folder`, so it vanishes with the process.
  static std::unique_ptr<File> temporary(const std::string& folder);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  // Opens it again, for a library that takes only paths. It may have no other.
  [[nodiscard]] std::string path() const;
  // Whether it is a regular file that was opened at its start, and so can be read at any offset.
  [[nodiscard]] bool seekable() const { return seekable_; }
  [[nodiscard]] std::size_t size_bytes() const;

  // Returns 0 at the end.
  std::size_t read_some(std::span<char> out) const;
  void read_at(std::size_t offset, std::span<char> out) const;
  void append(std::string_view bytes) const;
  [[nodiscard]] SharedArray<char> map() const;

 private:
  int descriptor_;
  std::string name_;
  bool seekable_ = false;
};

// "-", a pipe or a device: it can be read only once, and has no contents to replace.
bool is_stream_path(const std::string& path);
// A stream, or a name such as /dev/fd/3 or /dev/stdin. Other files cannot lie beside it.
bool has_no_folder(const std::string& path);

// $TMPDIR, or /tmp.
std::string temporary_folder();

}  // namespace trainer
