#include "engine/report/escape.h"

#include <fmt/core.h>

#include <algorithm>

namespace trainer {

std::string escape_xml(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const auto code = static_cast<unsigned char>(text[0]);
    const bool non_character = text.starts_with("\uFFFE") || text.starts_with("\uFFFF");
    if (std::string_view("<>&\"'\t\n\r").find(text[0]) != std::string_view::npos) {
      escaped += fmt::format("&#{};", code);
    } else if (code < ' ' || non_character) {
      escaped += "\uFFFD";
    } else {
      escaped += text[0];
    }
    text.remove_prefix(non_character ? 3 : 1);
  }
  return escaped;
}

std::string markdown_code(std::string_view text) {
  std::string body;
  std::size_t run = 0;
  std::size_t longest_run = 0;
  for (const char letter : text) {
    run = letter == '`' ? run + 1 : 0;
    longest_run = std::max(longest_run, run);
    // A bar ends a table cell even inside a code span, and renderers differ on a backslash before an escaped one.
    if (letter == '|') body += body.ends_with('\\') ? " \\" : "\\";
    body += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  }
  const std::string fence(longest_run + 1, '`');
  const std::string padding = longest_run > 0 || body.empty() || body.ends_with('\\') ? " " : "";
  return fence + padding + body + padding + fence;
}

}  // namespace trainer
