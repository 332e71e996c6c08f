#include "engine/base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <new>
#include <system_error>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/large_array.h"

namespace trainer {
namespace {

constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

std::string reason(int code = errno) { return std::generic_category().message(code); }

int open_for_reading(const std::string& path) {
  const int descriptor =
      path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail(Fault::kData, "{}: cannot open: {}", path, reason());
  return descriptor;
}

std::shared_ptr<void> map_pages(std::size_t size_bytes, int protection, int flags, int descriptor) {
  void* const start = mmap(nullptr, size_bytes, protection, flags, descriptor, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  return {start, [size_bytes](void* pages) { munmap(pages, size_bytes); }};
}

}  // namespace

File::File(const std::string& path) : File(open_for_reading(path), path == "-" ? "standard input" : path) {}

File::File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {
  struct stat status {};
  seekable_ = fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
              lseek(descriptor_, 0, SEEK_CUR) == 0;
}

std::unique_ptr<File> File::temporary(const std::string& folder) {
  std::string path = folder + "/trainer-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) fail(Fault::kOutput, "{}: cannot make a temporary file: {}", folder, reason());
  unlink(path.c_str());
  return std::make_unique<File>(descriptor, "a temporary file in " + folder);
}

File::~File() { close(descriptor_); }

std::string File::path() const { return fmt::format("/dev/fd/{}", descriptor_); }

std::size_t File::size_bytes() const {
  struct stat status {};
  return fstat(descriptor_, &status) == 0 ? static_cast<std::size_t>(status.st_size) : 0;
}

std::size_t File::read_some(std::span<char> out) const {
  for (;;) {
    const ssize_t count = read(descriptor_, out.data(), out.size());
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno == EISDIR) fail(Fault::kData, "{} is a folder; name a file", name_);
    if (errno != EINTR) fail(Fault::kData, "{}: cannot read: {}", name_, reason());
  }
}

void File::read_at(std::size_t offset, std::span<char> out) const {
  while (!out.empty()) {
    const ssize_t count = pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    if (count == 0) fail(Fault::kData, "{}: the file shrank while it was being read", name_);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail(Fault::kData, "{}: cannot read: {}", name_, reason());
    offset += static_cast<std::size_t>(count);
    out = out.subspan(static_cast<std::size_t>(count));
  }
}

void File::append(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail(Fault::kOutput, "cannot write {}: {}", name_, reason());
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

SharedArray<char> File::map() const {
  const std::size_t size = size_bytes();
  const auto pages = map_pages(size, PROT_READ, MAP_PRIVATE, descriptor_);
  return {{static_cast<const char*>(pages.get()), size}, pages};
}

bool is_stream_path(const std::string& path) {
  std::error_code absent;
  return path == "-" || std::filesystem::is_other(path, absent);
}

bool has_no_folder(const std::string& path) {
  return is_stream_path(path) || path.starts_with("/dev/fd/") || path.starts_with("/dev/std") ||
         path.starts_with("/proc/");
}

std::string temporary_folder() {
  const char* const folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

std::shared_ptr<void> allocate_zeroed(std::size_t size_bytes, const std::string& scratch_folder) {
  if (size_bytes < kHugePageBytes) {
    std::shared_ptr<void> small(std::calloc(size_bytes + 1, 1), std::free);
    if (!small) throw std::bad_alloc();
    return small;
  }
  if (scratch_folder.empty()) {
    auto pages = map_pages(size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    madvise(pages.get(), size_bytes, MADV_HUGEPAGE);
    return pages;
  }
  // Reserving the space now turns a full disk into an error rather than a SIGBUS later.
  const auto file = File::temporary(scratch_folder);
  const int code = posix_fallocate(file->descriptor(), 0, static_cast<off_t>(size_bytes));
  if (code != 0) fail(Fault::kOutput, "cannot reserve {} bytes for {}: {}", size_bytes, file->name(), reason(code));
  return map_pages(size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor());
}

}  // namespace trainer
