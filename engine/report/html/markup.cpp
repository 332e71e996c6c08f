#include "engine/report/html/markup.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/report/escape.h"

namespace trainer::html {

Html text(std::string_view words) { return {escape_html(words)}; }

Html tag(std::string_view name, const Html& content, std::string_view attributes) {
  return {fmt::format("<{0}{1}{2}>{3}</{0}>", name, attributes.empty() ? "" : " ", attributes, content.markup)};
}

Html note(std::string_view words) { return tag("p", text(words), "class='note'"); }

Html card(std::string_view title, const Html& content) {
  return tag("figure", tag("figcaption", text(title)) + content) + Html{"\n"};
}

Html grid(const Html& cards) { return cards.markup.empty() ? cards : tag("div", cards, "class='grid'"); }

Html section(std::string_view title, const Html& content) {
  return content.markup.empty() ? content : tag("section", tag("h2", text(title)) + content) + Html{"\n"};
}

std::string number(double value) {
  if (std::isnan(value)) return "undefined";
  return std::abs(value) >= 1e3 && std::abs(value) < 1e7 ? whole(value) : fmt::format("{:.4g}", value + 0.0);
}

std::string percent(double share) { return share > 0 && share < 0.001 ? "<0.1%" : fmt::format("{:.1f}%", 100 * share); }

std::string whole(double count) {
  std::string digits = fmt::format("{:.0f}", std::abs(count));
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return count < 0 ? "-" + digits : digits;
}

Html table(const std::vector<std::string>& headings, const std::vector<std::vector<Cell>>& rows) {
  constexpr std::size_t kMostRows = 300;
  if (rows.empty()) return {};
  const auto numeric = [&](std::size_t column) { return headings[column].starts_with('>'); };
  const auto align = [&](std::size_t column) { return std::string(numeric(column) ? "class='number' " : ""); };
  Html head;
  for (std::size_t column = 0; column < headings.size(); ++column) {
    head += tag("th", text(headings[column].substr(numeric(column) ? 1 : 0)), align(column));
  }
  Html body;
  for (std::size_t row = 0; row < std::min(rows.size(), kMostRows); ++row) {
    Html cells;
    for (std::size_t column = 0; column < headings.size(); ++column) {
      cells += tag("td", text(rows[row][column].words), align(column) + rows[row][column].attributes);
    }
    body += tag("tr", cells) + Html{"\n"};
  }
  const Html all = tag("table", tag("thead", tag("tr", head)) + tag("tbody", body));
  const Html rest =
      rows.size() > kMostRows ? note(fmt::format("{} more rows are left out.", rows.size() - kMostRows)) : Html{};
  return tag("div", all, "class='scroll' tabindex='0'") + rest;
}

}  // namespace trainer::html
