// Output files that are either complete or untouched, whatever stops the program.
#pragma once

#include <string>
#include <string_view>

namespace trainer {

// Writes under a temporary name beside `path`; commit() makes the bytes durable and renames. Without a
// commit, what was at `path` stays. A symbolic link is followed, and a replaced file keeps its permissions.
// "-" (standard output), devices and pipes cannot be replaced, so they are written in place.
// Writes are not buffered. Every failure is a Fault::kOutput that names the path.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

 private:
  void open_temporary();
  void name_temporary();
  [[noreturn]] void fail_with_errno() const;

  std::string path_;
  std::string target_;     // path_ with links followed; empty when writing in place
  std::string temporary_;  // the file's name until the commit, if it has one
  int descriptor_ = -1;
};

void write_file(const std::string& path, std::string_view bytes);

// Fails as writing `path` would, but changes nothing: call it before long work.
void check_writable(const std::string& path);

// Whether both paths lead to one existing regular file.
bool same_file(const std::string& first, const std::string& second);

}  // namespace trainer
