// The file is replaced by renaming, so the lock is on its folder: on the one byte that its name hashes to. A folder
// takes only shared locks. Each job therefore takes one, looks for another job's, and steps back if it finds one.
#include "engine/base/file_lock.h"
#include "engine/base/file.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <thread>

#include "engine/base/checksum.h"
#include "engine/base/log.h"
#include "engine/base/stop.h"

namespace trainer {
namespace {

// Returns the kind that the call leaves in its argument, or F_UNLCK where the file system has no locks.
short lock_byte(int folder, int command, short kind, off_t place) {
  struct flock range {};
  range.l_type = kind;
  range.l_start = place;
  range.l_len = 1;
  return ::fcntl(folder, command, &range) == 0 ? range.l_type : short{F_UNLCK};
}

bool claim_byte(int folder, off_t place) {
  lock_byte(folder, F_OFD_SETLK, F_RDLCK, place);
  if (lock_byte(folder, F_OFD_GETLK, F_WRLCK, place) == F_UNLCK) return true;
  lock_byte(folder, F_OFD_SETLK, F_UNLCK, place);
  return false;
}

}  // namespace

FileLock::FileLock(const std::string& path) {
  if (path.empty() || is_stream_path(path)) return;
  std::error_code absent;
  const std::filesystem::path target = std::filesystem::weakly_canonical(path, absent);
  const auto place = static_cast<off_t>(checksum(target.filename().string()) >> 2);
  folder_ = ::open((target.parent_path() / ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (claim_byte(folder_, place)) return;
  info("another run is writing {}; waiting until it ends", path);
  // Two that stepped back together must not come back together.
  const std::chrono::milliseconds pause(20 + ::syscall(SYS_gettid) % 30);
  while (!claim_byte(folder_, place)) {
    if (stop_request().is_made()) {
      ::close(folder_);
      throw_if_stopped();
    }
    std::this_thread::sleep_for(pause);
  }
}

FileLock::~FileLock() {
  if (folder_ >= 0) ::close(folder_);
}

}  // namespace trainer
