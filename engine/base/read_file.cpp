#include "engine/base/read_file.h"
#include "engine/base/error.h"

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

namespace trainer {

std::string read_file(const std::string& path, const StartCheck& check) {
  constexpr std::size_t kPieceBytes = std::size_t{1} << 18;
  const auto close = [](std::FILE* file) { static_cast<void>(std::fclose(file)); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  std::string bytes;
  std::size_t most_bytes = std::string::npos;
  do {
    const std::size_t size = bytes.size();
    bytes.resize(size + kPieceBytes);
    if (file) bytes.resize(size + std::fread(bytes.data() + size, 1, kPieceBytes, file.get()));
    if (!file || std::ferror(file.get()) != 0) {
      fail(Fault::kData, "cannot read {}: {}", path, std::generic_category().message(errno));
    }
    if (size == 0 && check) most_bytes = check(bytes);
    if (size == 0 && bytes.size() == kPieceBytes) {
      std::error_code unknown;
      const std::uintmax_t file_bytes = std::filesystem::file_size(path, unknown);
      if (!unknown && file_bytes <= most_bytes) bytes.reserve(file_bytes + kPieceBytes);
    }
    if (bytes.size() > most_bytes) {
      fail(Fault::kData, "{} is damaged or too large: it should end within {} bytes", path, most_bytes);
    }
  } while (std::feof(file.get()) == 0);
  return bytes;
}

}  // namespace trainer
