// From bytes in any encoding to UTF-8, through iconv.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace trainer {

// The one that is `given`, else the one that a byte-order mark at the `start` of the file names, else "UTF-8". A mark
// that the given one contradicts is a Fault::kData.
std::string choose_encoding(const std::string& given, std::string_view start, const std::string& file);

// How many lines have ended in `text`, whichever bytes end them.
std::size_t count_line_ends(std::string_view text);

class Decoder {
 public:
  enum class Stop { kFull, kInsideCharacter, kBadByte };
  struct Step {
    std::size_t consumed = 0;
    std::size_t produced = 0;
    Stop stop = Stop::kFull;  // kFull: all was decoded, or all the room was used
  };

  // A name that iconv does not know is a Fault::kUsage.
  explicit Decoder(const std::string& encoding);

  // A byte-order mark comes out as that of UTF-8. Without bytes, it gives any letter that was held back.
  Step decode(std::string_view bytes, std::span<char> out);

 private:
  std::shared_ptr<void> state_;
};

}  // namespace trainer
