#include "engine/report/escape.h"

#include <fmt/core.h>

#include <algorithm>

namespace trainer {

std::string xml_letters(std::string_view text) {
  std::string letters;
  while (!text.empty()) {
    const bool control =
        static_cast<unsigned char>(text[0]) < ' ' && text[0] != '\t' && text[0] != '\n' && text[0] != '\r';
    const bool non_character = text.starts_with("\uFFFE") || text.starts_with("\uFFFF");
    letters += control || non_character ? "\uFFFD" : text.substr(0, 1);
    text.remove_prefix(non_character ? 3 : 1);
  }
  return letters;
}

std::string escape_html(std::string_view text) {
  std::string escaped;
  for (const char letter : xml_letters(text)) {
    if (std::string_view("<>&\"'\t\n\r").find(letter) != std::string_view::npos) {
      escaped += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      escaped += letter;
    }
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
