#include "engine/base/read_file.h"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace trainer {

std::string read_file(const std::string& path, Fault fault) {
  constexpr std::size_t kPieceBytes = std::size_t{1} << 18;
  const auto close = [](std::FILE* file) { static_cast<void>(std::fclose(file)); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  std::string bytes;
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    const std::size_t size = bytes.size();
    bytes.resize(size + kPieceBytes);
    bytes.resize(size + std::fread(bytes.data() + size, 1, kPieceBytes, file.get()));
  }
  if (!file || std::ferror(file.get()) != 0) {
    fail(fault, "cannot read {}: {}", path, std::generic_category().message(errno));
  }
  return bytes;
}

}  // namespace trainer
