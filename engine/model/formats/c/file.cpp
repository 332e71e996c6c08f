#include "engine/model/formats/c/file.h"

#include <cmath>

namespace trainer {
namespace {

constexpr std::size_t kCLineWidth = 120;

std::string_view c_routines(std::string_view name) {
  static const std::map<std::string_view, std::string_view> kRoutines = {
#include "c_routines.inc"
  };
  return kRoutines.at(name);
}

}  // namespace

std::string c_number(double value) {
  if (std::isinf(value)) return value < 0 ? "-HUGE_VAL" : "HUGE_VAL";
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string c_string(std::string_view text) {
  std::string result = "\"";
  for (const char byte : text) {
    const auto code = static_cast<u8>(byte);
    // A question mark could begin a trigraph.
    const bool plain = code >= ' ' && code < 127 && std::string_view("\"\\?$").find(byte) == std::string_view::npos;
    result += plain ? std::string(1, byte) : fmt::format("\\{:03o}", code);
  }
  return result + "\"";
}

void CFile::need(std::string_view name) {
  if (routines_.emplace(name).second) top_.append("\n").append(c_routines(name));
}

std::string CFile::table(std::string_view type, const std::string& stem, std::span<const std::string> items,
                         std::string_view filler) {
  const int copy = ++stem_counts_[stem];
  std::string name = copy == 1 ? "$_" + stem : fmt::format("$_{}_{}", stem, copy);
  top_ += fmt::format("\nstatic const {} {}[] = {{", type, name);
  std::size_t width = kCLineWidth;
  for (const std::string& item : items) {
    const bool wraps = width + item.size() + 2 > kCLineWidth;
    top_.append(wraps ? "\n  " : " ").append(item).append(",");
    width = (wraps ? 1 : width) + item.size() + 2;
  }
  top_.append(items.empty() ? filler : "\n").append("};\n");
  return name;
}

std::string CFile::numbers(const std::string& stem, std::span<const double> values) {
  std::vector<std::string> items;
  for (const double value : values) items.push_back(c_number(value));
  return table("double", stem, items);
}

std::string CFile::spellings(const std::string& stem, const std::map<std::string, u32>& numbers) {
  std::vector<std::string> items;
  for (const auto& [text, number] : numbers) items.push_back(fmt::format("{{{}, {}}}", c_string(text), number));
  return fmt::format("{}, {}", table("$_spelling", stem, items, "{\"\", 0}"), items.size());
}

std::string CFile::text(const std::string& name) const {
  const std::string code = top_ + "\nint $_predict(const char *const *cells, double *out) {\n" + body_ + "}\n";
  std::string named;
  for (const char byte : code) byte == '$' ? named += name : named += byte;
  return named;
}

}  // namespace trainer
