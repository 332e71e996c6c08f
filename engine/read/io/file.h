// Open files, temporary files and large zeroed arrays: the module's dealings with the operating system.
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

// $TMPDIR, or /tmp.
std::string temporary_folder();

// Pages are touched first by whichever thread fills them. With a `scratch_folder` they belong to a
// temporary file there, which the kernel can write out when memory runs short.
std::shared_ptr<void> allocate_zeroed(std::size_t size_bytes, const std::string& scratch_folder);

// A zeroed array that is filled in parallel and then shared.
template <typename T>
class LargeArray : public std::span<T> {
 public:
  LargeArray() = default;
  explicit LargeArray(std::size_t count, const std::string& scratch_folder = {})
      : LargeArray(allocate_zeroed(count * sizeof(T), scratch_folder), count) {}

  [[nodiscard]] SharedArray<T> share() const { return {*this, owner_}; }

 private:
  LargeArray(const std::shared_ptr<void>& owner, std::size_t count)
      : std::span<T>(static_cast<T*>(owner.get()), count), owner_(owner) {}

  std::shared_ptr<void> owner_;
};

}  // namespace trainer
