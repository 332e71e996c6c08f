// Lists of words: between spaces, as the tables of objectives and metrics hold them, and in messages.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace trainer {

inline bool has_word(std::string_view words, std::string_view word) {
  while (!words.empty()) {
    const std::size_t end = std::min(words.find(' '), words.size());
    if (words.substr(0, end) == word) return true;
    words.remove_prefix(std::min(end + 1, words.size()));
  }
  return false;
}

// "a, b or c".
inline std::string join_words(const std::vector<std::string>& words, const std::string& conjunction) {
  std::string text;
  for (std::size_t place = 0; place < words.size(); ++place) {
    if (place > 0) text += place + 1 < words.size() ? ", " : " " + conjunction + " ";
    text += words[place];
  }
  return text;
}

template <typename Entry>
const Entry* find_by_name_or_alias(std::span<const Entry> table, std::string_view name) {
  const auto found = std::find_if(table.begin(), table.end(), [&](const Entry& entry) {
    return entry.name == name || has_word(entry.aliases, name);
  });
  return found == table.end() ? nullptr : &*found;
}

template <typename Entry>
std::string listed_names(std::span<const Entry> table) {
  std::string names;
  for (const Entry& entry : table) names.append(names.empty() ? "" : ", ").append(entry.name);
  return names;
}

}  // namespace trainer
