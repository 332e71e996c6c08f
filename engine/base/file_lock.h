// Lets one job at a time, among those on this machine, own an output file.
#pragma once

#include <string>

namespace trainer {

// The file need not exist, but its folder must. The lock leaves nothing on the disk, and ends with its process.
// An empty path locks nothing.
class FileLock {
 public:
  // Waits, and logs that it does, while another job holds the lock. A stop request ends the wait.
  explicit FileLock(const std::string& path);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  int folder_ = -1;
};

}  // namespace trainer
