// An input that is mapped into memory, and so can change under its reader.
#pragma once

#include <memory>
#include <string>

#include "engine/base/shared_array.h"

namespace trainer {

class MappedFile {
 public:
  explicit MappedFile(const std::string& path);

  // They outlive this. If an exception ends their use and the file has changed, that is logged as its likely cause.
  [[nodiscard]] SharedArray<char> bytes() const;
  // A kData fault if the file was written to since. Renaming another over it does no harm.
  void require_unchanged() const;

  // For a handler of SIGBUS, which a file that is cut short raises, or of SIGSEGV, which new bytes may: the message for
  // a mapped file that has changed, or null. It knows a few files at a time.
  static const char* explain_memory_fault();

 private:
  struct Pages;
  std::shared_ptr<Pages> pages_;
};

}  // namespace trainer
