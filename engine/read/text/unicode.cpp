#include "engine/read/text/unicode.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

namespace trainer {
namespace {

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

std::string mapped(std::string_view text, int options) {
  utf8proc_uint8_t* result = nullptr;
  const auto size = utf8proc_map(bytes_of(text), std::ssize(text), &result,
                                 static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<void, decltype(&std::free)> owner(result, std::free);
  if (size < 0) return std::string(text);
  return {reinterpret_cast<const char*>(result), static_cast<std::size_t>(size)};
}

std::string replaced(std::string_view text, std::string_view from, char to) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(from)) != std::string_view::npos; text.remove_prefix(at + from.size())) {
    result.append(text.substr(0, at)).push_back(to);
  }
  return result.append(text);
}

char lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
bool is_padding(char c) { return c == ' ' || c == '\t' || c == '\0'; }
bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7F'; }

}  // namespace

std::string_view trim(std::string_view text) {
  while (!text.empty() && (is_padding(text.front()) || text.starts_with(kNoBreakSpace))) {
    text.remove_prefix(is_padding(text.front()) ? 1 : 2);
  }
  while (!text.empty() && (is_padding(text.back()) || text.ends_with(kNoBreakSpace))) {
    text.remove_suffix(is_padding(text.back()) ? 1 : 2);
  }
  return text;
}

bool equals_ignoring_case(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text, lower, {}, lower_case);
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

bool is_utf8(std::string_view text) {
  if (is_ascii(text)) return true;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const auto size = utf8proc_iterate(bytes_of(text), std::ssize(text), &code);
    if (size <= 0) return false;
    text.remove_prefix(static_cast<std::size_t>(size));
  }
  return true;
}

std::string from_windows_1252(std::string_view text) {
  // Bytes 0x80 to 0x9F; all others are their own code points.
  static constexpr std::u16string_view kHigh = u"€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008DŽ\u008F\u0090‘’“”•–—˜™š›œ\u009DžŸ";
  static_assert(kHigh.size() == 32);
  std::string result;
  for (const char c : text) {
    const int byte = static_cast<unsigned char>(c);
    std::array<utf8proc_uint8_t, 4> encoded{};
    const auto size = utf8proc_encode_char(byte >= 0x80 && byte < 0xA0 ? kHigh[byte - 0x80] : byte, encoded.data());
    result.append(encoded.begin(), encoded.begin() + size);
  }
  return result;
}

std::string as_utf8(std::string_view text) { return is_utf8(text) ? std::string(text) : from_windows_1252(text); }

std::string normal_form(std::string_view text) {
  text = trim(text);
  std::string result = is_ascii(text) ? std::string(text) : replaced(mapped(text, 0), kNoBreakSpace, ' ');
  if (result.find('\r') == std::string::npos) return result;
  return replaced(replaced(result, "\r\n", '\n'), "\r", '\n');
}

std::string folded_name(std::string_view name) {
  std::string result =
      is_ascii(name) ? std::string(name) : mapped(name, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
  std::erase_if(result, [](char c) { return c == ' ' || is_control(c); });
  std::ranges::transform(result, result.begin(), lower_case);
  return result;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kShownBytes = 60;
  std::size_t size = std::min(text.size(), kShownBytes);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  const std::string_view shown = text.substr(0, size);
  std::string result = "\"";
  for (const char c : as_utf8(shown)) {
    result += is_control(c) ? fmt::format("\\x{:02x}", static_cast<int>(c)) : std::string(1, c);
  }
  return result + (size < text.size() ? "...\"" : "\"");
}

std::string quoted_list(std::span<const std::string> texts) {
  constexpr std::size_t kShown = 12;
  std::string result;
  for (const std::string& text : texts.first(std::min(texts.size(), kShown))) {
    result += (result.empty() ? "" : ", ") + in_quotes(text);
  }
  return texts.size() > kShown ? fmt::format("{} and {} more", result, texts.size() - kShown) : result;
}

}  // namespace trainer
