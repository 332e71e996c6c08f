// The page's building blocks. They take text as std::string and escape it; only an Html is trusted as markup.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace trainer::html {

struct Html {
  std::string markup;

  Html& operator+=(const Html& more) {
    markup += more.markup;
    return *this;
  }
  friend Html operator+(Html first, const Html& second) { return first += second; }
};

Html text(std::string_view words);
// `name` and `attributes` are the program's own.
Html tag(std::string_view name, const Html& content, std::string_view attributes = {});

Html note(std::string_view words);
Html card(std::string_view title, const Html& content);
// Cards side by side, as many as fit.
Html grid(const Html& cards);
// Empty if the content is.
Html section(std::string_view title, const Html& content);

// Four significant digits.
std::string number(double value);
std::string percent(double share);
// With thousands separators.
std::string whole(double count);

struct Cell {
  std::string words;
  std::string attributes{};
};

// A heading that starts with '>' marks a column of numbers, set to the right. Rows past the first few hundred
// are only counted.
Html table(const std::vector<std::string>& headings, const std::vector<std::vector<Cell>>& rows);

}  // namespace trainer::html
