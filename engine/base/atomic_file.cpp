#include "engine/base/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <utility>

#include "engine/base/error.h"

namespace trainer {
namespace {

constexpr int kMostLinks = 40;  // the kernel's own limit

// The descriptor that `path` is a name for, or -1. Opening such a name anew would lose the shell's `>>`.
int standard_stream(const std::string& path) {
  if (path == "-" || path == "/dev/stdout" || path == "/dev/fd/1" || path == "/proc/self/fd/1") return STDOUT_FILENO;
  if (path == "/dev/stderr" || path == "/dev/fd/2" || path == "/proc/self/fd/2") return STDERR_FILENO;
  return -1;
}

bool is_device_or_pipe(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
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

}  // namespace

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  if (const int stream = standard_stream(path_); stream >= 0) {
    descriptor_ = ::fcntl(stream, F_DUPFD_CLOEXEC, 0);
  } else if (is_device_or_pipe(path_)) {
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    open_temporary();
  }
  if (descriptor_ < 0) fail_with_errno();
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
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
  if (replaces) ::fchmod(descriptor_, previous.st_mode & ACCESSPERMS);
}

// Links the open file under a free name, or creates one if none is open.
void AtomicFile::name_temporary() {
  const std::filesystem::path folder = std::filesystem::path(target_).parent_path();
  for (int attempt = 0; temporary_.empty(); ++attempt) {
    const std::string name = folder / fmt::format(".trainer-{}-{}.tmp", ::getpid(), attempt);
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

void AtomicFile::commit() {
  const bool in_place = target_.empty();
  if (!in_place && ::fsync(descriptor_) != 0 && errno != EINVAL) fail_with_errno();
  if (!in_place) name_temporary();
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_with_errno();
  if (in_place) return;
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) fail_with_errno();
  temporary_.clear();
  sync_folder_of(target_);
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
  if (!is_device_or_pipe(path)) const AtomicFile trial(path);
}

bool same_file(const std::string& first, const std::string& second) {
  std::error_code absent;
  return std::filesystem::is_regular_file(first, absent) && std::filesystem::equivalent(first, second, absent);
}

}  // namespace trainer
