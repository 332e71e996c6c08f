#include "engine/base/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace trainer {

namespace {

using namespace std::string_view_literals;
using NamePair = std::pair<std::string_view, std::string_view>;

constexpr std::array<NamePair, 5> kMarks = {{{kByteOrderMark, "UTF-8"},
                                             {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                             {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                             {"\xFF\xFE", "UTF-16LE"},
                                             {"\xFE\xFF", "UTF-16BE"}}};

// Names as Python and browsers take them. What people call Latin-1 has the euro sign and curly quotes of Windows.
constexpr std::array<NamePair, 7> kAliases = {{{"utf-8", "UTF-8"},
                                               {"utf8", "UTF-8"},
                                               {"utf-8-sig", "UTF-8"},
                                               {"ascii", "UTF-8"},
                                               {"latin-1", "windows-1252"},
                                               {"latin1", "windows-1252"},
                                               {"iso-8859-1", "windows-1252"}}};

}  // namespace

std::string choose_encoding(const std::string& given, std::string_view start, const std::string& file) {
  const auto mark = std::ranges::find_if(kMarks, [&](NamePair pair) { return start.starts_with(pair.first); });
  if (given.empty()) return std::string(mark == kMarks.end() ? "UTF-8" : mark->second);
  const auto alias =
      std::ranges::find_if(kAliases, [&](NamePair pair) { return equals_ignoring_case(given, pair.first); });
  std::string name = alias == kAliases.end() ? given : std::string(alias->second);
  if (mark == kMarks.end()) return name;
  std::array<char, 16> text{};
  const Decoder::Step step = Decoder(name).decode(mark->first, text);
  if (step.stop != Decoder::Stop::kFull || (step.produced > 0 && text.data() != kByteOrderMark)) {
    fail(Fault::kData, "{}: line 1 begins with the byte-order mark of {}, but data.encoding is {}; remove the key",
         file, mark->second, in_quotes(given));
  }
  return name;
}

std::size_t count_line_ends(std::string_view text) {
  return static_cast<std::size_t>(std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r')));
}

Decoder::Decoder(const std::string& encoding) {
  // iconv takes a slash as a request to drop or replace bad bytes.
  const bool plain = !encoding.empty() && encoding.find('/') == std::string::npos;
  iconv_t state = plain ? iconv_open("UTF-8", encoding.c_str()) : nullptr;
  if (!plain || reinterpret_cast<std::intptr_t>(state) == -1) {
    fail(Fault::kUsage, R"(data.encoding is {}; use a name from `iconv --list`, such as "windows-1252" or "utf-16le")",
         in_quotes(encoding));
  }
  state_.reset(state, iconv_close);
}

Decoder::Step Decoder::decode(std::string_view bytes, std::span<char> out) {
  char* from = bytes.empty() ? nullptr : const_cast<char*>(bytes.data());
  char* to = out.data();
  std::size_t left = bytes.size();
  std::size_t room = out.size();
  const bool stopped = iconv(state_.get(), &from, &left, &to, &room) == static_cast<std::size_t>(-1) && errno != E2BIG;
  return {.consumed = bytes.size() - left,
          .produced = out.size() - room,
          .stop = !stopped ? Stop::kFull : (errno == EINVAL ? Stop::kInsideCharacter : Stop::kBadByte)};
}

}  // namespace trainer
