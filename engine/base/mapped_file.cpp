#include "engine/base/mapped_file.h"

#include <sys/stat.h>

#include <array>
#include <atomic>
#include <exception>

#include "engine/base/file.h"
#include "engine/base/log.h"

namespace trainer {

// Listed for as long as they are mapped.
struct MappedFile::Pages {
  explicit Pages(const std::string& path)
      : file(path), message(path + " changed while it was being read; write a new file beside it and rename that") {
    ::fstat(file.descriptor(), &opened);
    bytes = file.map();
    relist(nullptr, this);
  }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() {
    relist(this, nullptr);
    if (std::uncaught_exceptions() > 0 && !told && has_changed()) log_line(message);
  }

  [[nodiscard]] bool has_changed() const {
    struct stat now {};
    return ::fstat(file.descriptor(), &now) == 0 &&
           (now.st_size != opened.st_size || now.st_mtim.tv_sec != opened.st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != opened.st_mtim.tv_nsec);
  }

  static void relist(const Pages* before, const Pages* after) {
    for (std::atomic<const Pages*>& slot : listed) {
      const Pages* expected = before;
      if (slot.compare_exchange_strong(expected, after)) return;
    }
  }

  static inline std::array<std::atomic<const Pages*>, 16> listed{};

  File file;
  std::string message;
  struct stat opened {};
  SharedArray<char> bytes;
  std::atomic<bool> told = false;
};

MappedFile::MappedFile(const std::string& path) : pages_(std::make_shared<Pages>(path)) {}

SharedArray<char> MappedFile::bytes() const { return {pages_->bytes, pages_}; }

void MappedFile::require_unchanged() const {
  if (!pages_->has_changed()) return;
  pages_->told = true;
  fail(Fault::kData, "{}", pages_->message);
}

const char* MappedFile::explain_memory_fault() {
  for (const std::atomic<const Pages*>& slot : Pages::listed) {
    const Pages* const pages = slot;
    if (pages != nullptr && pages->has_changed()) return pages->message.c_str();
  }
  return nullptr;
}

}  // namespace trainer
