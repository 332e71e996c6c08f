// From TOML text to values.
#include <toml++/toml.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <sstream>
#include <system_error>

#include "engine/base/encoding.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/text.h"
#include "engine/config/parameter_file.h"
#include "engine/config/paths.h"
#include "engine/config/value.h"
#include "engine/config/words.h"

namespace trainer {
namespace {

std::string read_bounded(const std::string& path) {
  std::error_code absent;
  if (std::filesystem::is_directory(path, absent)) fail(Fault::kUsage, "{} is a folder; name a TOML file", path);
  std::string bytes(kMaxConfigBytes + 1, '\0');
  try {
    const File file(path);
    std::size_t size = 0;
    while (const std::size_t count = file.read_some(std::span(bytes).subspan(size))) size += count;
    bytes.resize(size);
  } catch (const Error& error) {
    fail(Fault::kUsage, "the config {}", error.what());
  }
  if (bytes.size() > kMaxConfigBytes) {
    fail(Fault::kUsage, "{} is larger than {} MiB, the limit for a config; name the TOML file, not the data", path,
         kMaxConfigBytes >> 20);
  }
  return bytes;
}

// TOML is UTF-8, but PowerShell saves UTF-16 with a byte-order mark, and old Mac editors end lines with a lone CR.
std::string as_toml_text(const std::string& bytes, const std::string& path) {
  const std::string encoding = choose_encoding("", bytes, path);
  std::string text(2 * bytes.size(), '\0');
  const Decoder::Step step = Decoder(encoding).decode(bytes, text);
  text.resize(step.produced);
  if (step.stop != Decoder::Stop::kFull) {
    fail(Fault::kUsage, "{}:{}: this line is not {}; save the config as UTF-8", path, 1 + count_line_ends(text),
         encoding);
  }
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  for (std::size_t place = 0; place < text.size(); ++place) {
    if (text[place] == '\r' && text[place + 1] != '\n') text[place] = '\n';
  }
  return text;
}

// The place of the last letter of the string or comment that opens at `start`.
std::size_t end_of_literal(std::string_view text, std::size_t start) {
  const char opener = text[start];
  if (opener == '#') return std::min(text.find('\n', start), text.size()) - 1;
  const std::string triple(3, opener);
  const std::string closer = text.substr(start).starts_with(triple) ? triple : std::string{opener};
  std::size_t place = start + closer.size();
  while (place < text.size() && !text.substr(place).starts_with(closer)) {
    place += opener == '"' && text[place] == '\\' ? 2 : 1;
  }
  // A long string may end in quotes of its own.
  return std::min(text.find_first_not_of(opener, place), text.size()) - 1;
}

// The parser recurses on dotted keys without a limit, so depth is checked before it runs. 0 if all is well.
std::size_t too_deep_line(std::string_view text) {
  int brackets = 0;
  int dots = 0;
  for (std::size_t place = 0; place < text.size(); ++place) {
    const char letter = text[place];
    if (letter == '"' || letter == '\'' || letter == '#') place = end_of_literal(text, place);
    if (letter == '[' || letter == '{') ++brackets;
    if (letter == ']' || letter == '}') --brackets;
    if (letter == '.') ++dots;
    if (letter == '\n' || letter == ',' || letter == '=') dots = 0;
    if (std::max(brackets, dots) > kMaxConfigNesting) return 1 + std::ranges::count(text.substr(0, place), '\n');
  }
  return 0;
}

std::string advice_for(std::string_view text, std::size_t line_number) {
  const std::vector<std::string> lines = split(text, '\n');
  if (line_number == 0 || line_number > lines.size()) return "";
  const std::string& line = lines[line_number - 1];
  const auto has = [&](std::string_view part) { return line.find(part) != std::string::npos; };
  if (has("“") || has("”") || has("‘") || has("’")) return "; use straight quotes";
  if (has("\u00a0")) return "; the line holds a no-break space";
  if (has("\\")) return "; put text with backslashes in single quotes";
  if (!has("=")) return has("[") || has("]") ? "" : "; a config holds [sections] of key = value lines";
  if (has("True") || has("False")) return "; write true or false";
  const std::string_view value = trim(std::string_view(line).substr(line.find('=') + 1));
  if (value.starts_with('.')) return "; write a digit before the point, and text in quotes";
  const bool word = !value.empty() && std::isalpha(static_cast<unsigned char>(value[0])) != 0;
  return word && !value.starts_with("true") && !value.starts_with("false") ? "; text needs quotes" : "";
}

// Without a `path`, values keep the origin of `blank`.
Value convert(const toml::node& node, const Value& blank, const std::string& path) {
  Value value;
  if (const toml::table* table = node.as_table()) {
    value.kind = Value::Kind::kTable;
    std::vector<std::pair<const toml::key*, const toml::node*>> entries;
    for (const auto& [key, item] : *table) entries.emplace_back(&key, &item);
    std::ranges::sort(entries,
                      [](const auto& a, const auto& b) { return a.first->source().begin < b.first->source().begin; });
    for (const auto& [key, item] : entries)
      value.items.push_back(named(std::string(key->str()), convert(*item, blank, path)));
  } else if (const toml::array* list = node.as_array()) {
    value.kind = Value::Kind::kList;
    for (const toml::node& item : *list) value.items.push_back(convert(item, blank, path));
  } else if (node.is_boolean()) {
    value = truth_value(node.as_boolean()->get());
  } else if (node.is_integer()) {
    value = whole_value(node.as_integer()->get());
  } else if (node.is_floating_point()) {
    value = real_value(node.as_floating_point()->get());
  } else if (node.is_string()) {
    value = text_value(node.as_string()->get());
  } else {
    std::ostringstream date;
    date << toml::toml_formatter(node);
    value = text_value(date.str());
  }
  value.origin = path.empty() ? blank.origin : fmt::format("{}:{}", path, node.source().begin.line);
  value.folder = blank.folder;
  return value;
}

}  // namespace

std::string read_config_text(const std::string& path) { return as_toml_text(read_bounded(path), path); }

Value read_toml(const std::string& path) {
  const std::string text = read_config_text(path);
  if (holds_foreign_parameters(text)) {
    fail(Fault::kUsage,
         "{0} has no [data] or [train] section; if it holds LightGBM's, XGBoost's or CatBoost's parameters, convert it "
         "with: trainer init --from {0}",
         path);
  }
  if (const std::size_t line = too_deep_line(text); line > 0) {
    fail(Fault::kUsage, "{}:{}: nested more than {} deep, the limit for a config", path, line, kMaxConfigNesting);
  }
  try {
    return convert(toml::parse(text), {.folder = config_folder(path)}, path);
  } catch (const toml::parse_error& error) {
    const std::size_t line = error.source().begin.line;
    fail(Fault::kUsage, "{}:{}: not valid TOML ({}){}", path, line, error.description(), advice_for(text, line));
  }
}

Value parse_own_toml(const std::string& text, const std::string& origin) {
  try {
    return convert(toml::parse(text), {.origin = origin}, "");
  } catch (const toml::parse_error& error) {
    fail(Fault::kUsage, "{} is not valid TOML ({})", origin, error.description());
  }
}

Value parse_argument(const Value& value) {
  if (value.kind != Value::Kind::kArgument || too_deep_line(value.text) > 0) return value;
  try {
    const toml::table table = toml::parse("value = " + value.text);
    return table.size() == 1 ? named(value.name, convert(*table.get("value"), value, "")) : value;
  } catch (const toml::parse_error&) {
    // Shells and scripts print numbers that TOML refuses, such as .5 and 007.
    Value number = value;
    const char* end = value.text.data() + value.text.size();
    const auto [stop, error] = std::from_chars(value.text.data(), end, number.real);
    if (error == std::errc{} && stop == end) number.kind = Value::Kind::kReal;
    return number;
  }
}

}  // namespace trainer
