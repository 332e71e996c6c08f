#include "engine/read/text/documents.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace trainer {
namespace {

constexpr std::size_t kDocumentStartBytes = 4096;

std::string_view after_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \r\n"), text.size()));
}

// A delimiter or a table after the first value makes it a cell, or a line above a header.
bool is_json(std::string_view start) {
  if (!start.starts_with('{') && !start.starts_with('[')) return false;
  std::istringstream stream{std::string(start)};
  try {
    nlohmann::json value;
    stream >> value;
  } catch (const nlohmann::json::parse_error& error) {
    return error.byte > start.size();
  } catch (const nlohmann::json::out_of_range&) {
    return false;
  }
  const std::string_view rest = after_blanks(start.substr(static_cast<std::size_t>(stream.tellg())));
  return rest.empty() || rest.front() == start.front();
}

// A column may be named <html>, so a delimiter after the tag keeps the text a table.
bool opens_with_tag(std::string_view start, std::string_view tag) {
  if (!equals_ignoring_case(start.substr(0, tag.size()), tag)) return false;
  const std::size_t end = start.find('>');
  return end != std::string_view::npos && start.find_first_of(kDelimiters, end) != end + 1;
}

}  // namespace

void refuse_documents(const HeadText& head) {
  const std::string_view start = after_blanks(head.text).substr(0, kDocumentStartBytes);
  if (is_json(start))
    fail(Fault::kData,
         "{} is JSON, not a table; save it as JSON lines, with one object on each, or read it with a query", head.file);
  const bool is_html = opens_with_tag(start, "<!doctype html") || opens_with_tag(start, "<html");
  if (is_html || opens_with_tag(start, "<?xml")) {
    fail(Fault::kData, "{} is {}, not a table; if it came from a download, it may be the server's error page",
         head.file, is_html ? "HTML" : "XML");
  }
}

}  // namespace trainer
