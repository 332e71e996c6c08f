#include "engine/base/text.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace trainer {
namespace {

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

const utf8proc_uint8_t* utf8_bytes(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

std::string mapped(std::string_view text, int options) {
  utf8proc_uint8_t* result = nullptr;
  const auto size = utf8proc_map(utf8_bytes(text), std::ssize(text), &result,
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

char lower_letter(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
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
  return std::ranges::equal(text, lower, {}, lower_letter);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), lower_letter);
  return lower;
}

// Every byte of a table passes through here.
bool is_ascii(std::string_view text) {
  using Words = std::uint64_t __attribute__((vector_size(16)));
  const auto words_at = [&](std::size_t at) {
    Words words;
    std::memcpy(&words, text.data() + at, sizeof(words));
    return words;
  };
  Words seen{};
  std::size_t at = 0;
  for (; at + 64 <= text.size(); at += 64)
    seen |= (words_at(at) | words_at(at + 16)) | (words_at(at + 32) | words_at(at + 48));
  std::uint64_t bits = seen[0] | seen[1];
  for (const char c : text.substr(at)) bits |= static_cast<unsigned char>(c);
  return (bits & 0x8080'8080'8080'8080) == 0;
}

std::size_t utf8_length(std::string_view text) {
  if (is_ascii(text)) return text.size();
  constexpr std::size_t kStretch = 64;
  std::size_t at = 0;
  for (std::size_t next_stretch = 0; at < text.size();) {
    if (at >= next_stretch) {
      while (at + kStretch < text.size() && is_ascii(text.substr(at, kStretch))) at += kStretch;
      next_stretch = at + kStretch;
    }
    utf8proc_int32_t code = 0;
    const auto size = static_cast<signed char>(text[at]) >= 0
                          ? 1
                          : utf8proc_iterate(utf8_bytes(text) + at, std::ssize(text.substr(at)), &code);
    if (size <= 0) break;
    at += static_cast<std::size_t>(size);
  }
  return at;
}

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
  std::ranges::transform(result, result.begin(), lower_letter);
  return result;
}

std::string between_marks(std::string_view text, char mark) {
  std::string spelt(1, mark);
  for (const char letter : text) spelt.append(letter == mark ? 2 : 1, letter);
  return spelt + mark;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kShownBytes = 60;
  std::size_t size = std::min(text.size(), kShownBytes);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  const std::string_view shown = text.substr(0, size);
  std::string result = "\"";
  const bool decodes = is_utf8(shown);
  for (const char c : shown) {
    const auto byte = static_cast<unsigned char>(c);
    result += is_control(c) || (byte >= 0x80 && !decodes) ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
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
