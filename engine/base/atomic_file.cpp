#include "engine/base/atomic_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/stop.h"

namespace trainer {
namespace {

constexpr int kMostLinks = 40;  // the kernel's own limit
constexpr std::string_view kTemporaryPrefix = ".trainer-";
constexpr std::string_view kTemporarySuffix = ".tmp";

// The descriptor that `path` is a name for, or -1. Opening such a name anew would lose the shell's `>>`.
int standard_stream(const std::string& path) {
  if (path == "-" || path == "/dev/stdout" || path == "/dev/fd/1" || path == "/proc/self/fd/1") return STDOUT_FILENO;
  if (path == "/dev/stderr" || path == "/dev/fd/2" || path == "/proc/self/fd/2") return STDERR_FILENO;
  return -1;
}

// Unlike std::filesystem::canonical, this also follows a link whose target does not exist yet.
std::string follow_links(std::filesystem::path path) {
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code not_a_link;
    const std::filesystem::path target = std::filesystem::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

// A file that vanishes with the process, even after SIGKILL, until it is given a name; -1 where there is no such thing.
int open_nameless([[maybe_unused]] const std::filesystem::path& folder) {
#ifdef O_TMPFILE
  if (::access("/proc/self/fd", X_OK) == 0)
    return ::open((folder / ".").c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
#endif
  return -1;
}

bool link_nameless(int descriptor, const std::string& name) {
  const std::string source = fmt::format("/proc/self/fd/{}", descriptor);
  return ::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

// Makes the rename durable. Some file systems refuse, and the file is complete either way.
void sync_folder_of(const std::filesystem::path& path) {
  const int folder = ::open((path.parent_path() / ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  ::fsync(folder);
  ::close(folder);
}

std::string temporary_name_beside(const std::filesystem::path& target) {
  static std::atomic<unsigned> count = 0;
  return target.parent_path() / fmt::format("{}{}-{}{}", kTemporaryPrefix, ::getpid(), count++, kTemporarySuffix);
}

// A temporary file is locked for as long as its writer lives.
void remove_abandoned_beside(const std::filesystem::path& target) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(target.parent_path() / ".", error);
       !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(kTemporaryPrefix) || !name.ends_with(kTemporarySuffix)) continue;
    const int file = ::open(entry->path().c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) continue;
    if (::flock(file, LOCK_SH | LOCK_NB) == 0) ::unlink(entry->path().c_str());
    ::close(file);
  }
}

}  // namespace

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  if (const int stream = standard_stream(path_); stream >= 0) {
    descriptor_ = ::fcntl(stream, F_DUPFD_CLOEXEC, 0);
  } else if (is_stream_path(path_)) {
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    open_temporary();
  }
  if (descriptor_ < 0) fail_with_errno();
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
  if (!previous_.empty()) static_cast<void>(std::rename(previous_.c_str(), target_.c_str()));
}

void AtomicFile::open_temporary() {
  if (path_.empty()) fail(Fault::kOutput, "cannot write a file whose name is empty");
  target_ = follow_links(path_);
  struct stat previous {};
  const bool replaces = ::stat(target_.c_str(), &previous) == 0;
  if (!replaces && errno != ENOENT) fail_with_errno();
  if (replaces && S_ISDIR(previous.st_mode)) fail(Fault::kOutput, "cannot write {}: it is a folder", path_);

  descriptor_ = open_nameless(std::filesystem::path(target_).parent_path());
  if (descriptor_ < 0) name_temporary();
  ::flock(descriptor_, LOCK_EX);
  if (replaces) ::fchmod(descriptor_, previous.st_mode & ACCESSPERMS);
}

// Links the open file under a free name, or creates one if none is open.
void AtomicFile::name_temporary() {
  while (temporary_.empty()) {
    const std::string name = temporary_name_beside(target_);
    const bool linking = descriptor_ >= 0;
    if (!linking) descriptor_ = ::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    if (linking ? link_nameless(descriptor_, name) : descriptor_ >= 0) {
      temporary_ = name;
    } else if (errno != EEXIST) {
      fail_with_errno();
    }
  }
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with_errno();
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void AtomicFile::make_durable() {
  if (target_.empty()) return;
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail_with_errno();
  name_temporary();
}

void AtomicFile::move_previous_aside() {
  if (target_.empty()) return;
  const std::string name = temporary_name_beside(target_);
  if (std::rename(target_.c_str(), name.c_str()) == 0) {
    previous_ = name;
  } else if (errno != ENOENT) {
    fail_with_errno();
  }
}

void AtomicFile::commit() {
  make_durable();
  if (!target_.empty() && std::rename(temporary_.c_str(), target_.c_str()) != 0) fail_with_errno();
  temporary_.clear();
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_with_errno();
  if (!target_.empty()) sync_folder_of(target_);
}

void commit_together(std::list<AtomicFile>& files) {
  if (files.empty()) return;
  // The job is as good as done, so a signal waits.
  const StopRequest::Heeding heeding(stop_request());
  for (AtomicFile& file : files) file.make_durable();
  for (AtomicFile& file : files) {
    if (&file != &files.front()) file.move_previous_aside();
  }
  files.front().commit();
  for (AtomicFile& file : files) {
    if (!file.previous_.empty()) ::unlink(std::exchange(file.previous_, {}).c_str());
  }
  for (AtomicFile& file : files) {
    if (&file != &files.front()) file.commit();
  }
}

void AtomicFile::fail_with_errno() const {
  const std::string reason = errno == ENOENT ? "its folder does not exist" : std::generic_category().message(errno);
  fail(Fault::kOutput, "cannot write {}: {}", path_ == "-" ? "to standard output" : path_, reason);
}

void write_file(const std::string& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void check_writable(const std::string& path) {
  // Opening and closing a named pipe would end its reader's input.
  if (is_stream_path(path)) return;
  const AtomicFile trial(path);
  remove_abandoned_beside(follow_links(path));
}

bool same_file(const std::string& first, const std::string& second) {
  std::error_code absent;
  return std::filesystem::is_regular_file(first, absent) && std::filesystem::equivalent(first, second, absent);
}

}  // namespace trainer
