// Users' text, made safe to place in a document: it shows as written and never acts as markup.
#pragma once

#include <string>
#include <string_view>

namespace trainer {

// What XML cannot hold at all, such as most control letters, becomes U+FFFD.
std::string xml_letters(std::string_view text);

// For content and attributes.
std::string escape_html(std::string_view text);

// For one line or table cell. A code span, so that GitHub and GitLab make no link, mention or emoji of it either.
std::string markdown_code(std::string_view text);

}  // namespace trainer
