// Output files that are either complete or untouched, whatever stops the program.
#pragma once

#include <list>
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
  friend void commit_together(std::list<AtomicFile>& files);

  void open_temporary();
  void name_temporary();
  void make_durable();
  void move_previous_aside();
  [[noreturn]] void fail_with_errno() const;

  std::string path_;
  std::string target_;     // path_ with links followed; empty when writing in place
  std::string temporary_;  // the file's name until the commit, if it has one
  std::string previous_;   // where the file that it replaces waits, to be put back if the commit fails
  int descriptor_ = -1;
};

// The first file, and those that describe it. Their earlier versions leave before the first is replaced, so even a
// SIGKILL cannot leave one beside a first file that it does not describe.
void commit_together(std::list<AtomicFile>& files);

void write_file(const std::string& path, std::string_view bytes);

// Fails as writing `path` would: call it before long work. It also removes the temporary files that killed programs
// left in that folder.
void check_writable(const std::string& path);

// Whether both paths lead to one existing regular file.
bool same_file(const std::string& first, const std::string& second);

}  // namespace trainer
