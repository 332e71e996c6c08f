#include "engine/base/bare_words.h"

#include <algorithm>

namespace trainer {

std::string quote_bare_words(std::string_view text, std::string_view mark) {
  std::string result;
  bool in_string = false;
  while (!text.empty()) {
    std::size_t length = in_string && text[0] == '\\' ? 2 : 1;
    in_string ^= text[0] == '"';
    std::string_view quote;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (in_string || !text.starts_with(word)) continue;
      length = word.size();
      quote = "\"";
    }
    if (!quote.empty()) result.append(quote).append(mark);
    result.append(text.substr(0, length)).append(quote);
    text.remove_prefix(std::min(length, text.size()));
  }
  return result;
}

}  // namespace trainer
