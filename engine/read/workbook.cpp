#include "engine/read/workbook.h"

#include <unzip.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <map>
#include <new>
#include <pugixml.hpp>
#include <utility>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/columns/dates.h"
#include "engine/columns/limits.h"
#include "engine/columns/numbers.h"

namespace trainer {
namespace {

constexpr std::size_t kSheetColumns = 16384;
constexpr std::size_t kSheetRows = 1'048'576;
constexpr std::size_t kMaxSheetBytes = std::size_t{2} << 30;

// Writers may give any name a prefix.
std::string_view local_name(std::string_view name) { return name.substr(name.find(':') + 1); }

std::vector<pugi::xml_node> nodes_named(pugi::xml_node parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node child : parent) {
    if (local_name(child.name()) == name) found.push_back(child);
  }
  return found;
}

pugi::xml_node node_named(pugi::xml_node parent, std::string_view name) {
  return parent.find_child([&](pugi::xml_node child) { return local_name(child.name()) == name; });
}

// Of a string: its own text or that of its runs, without pronunciations. _xHHHH_ stands for a control character.
std::string string_of(pugi::xml_node item) {
  std::string text = node_named(item, "t").text().get();
  for (const pugi::xml_node run : nodes_named(item, "r")) text += node_named(run, "t").text().get();
  for (std::size_t at = 0; (at = text.find("_x00", at)) != std::string::npos && at + 7 <= text.size(); ++at) {
    unsigned char code = 0;
    const bool escape =
        std::from_chars(&text[at + 4], &text[at + 6], code, 16).ptr == &text[at + 6] && text[at + 6] == '_';
    if (escape && code < 0x80) text.replace(at, 7, 1, static_cast<char>(code));
  }
  return text;
}

// What a cell's number format shows.
enum class Shown : u8 { kNumber, kMoment, kTimeOfDay, kDuration };

Shown shown_by(std::string_view code) {
  std::string letters;
  for (std::size_t at = 0; at < code.size() && code[at] != ';'; ++at) {
    const char c = code[at];
    if (c == '[' && code.find_first_not_of("hmsHMS", at + 1) == code.find(']', at)) return Shown::kDuration;
    if (c == '"' || c == '[') at = min(code.find(c == '"' ? '"' : ']', at + 1), code.size());
    if (c == '\\' || c == '_' || c == '*') ++at;
    letters += static_cast<char>(c | 0x20);
  }
  const auto has = [&](std::string_view any) { return letters.find_first_of(any) != std::string::npos; };
  if (has("yd") || (has("m") && !has("hs"))) return Shown::kMoment;
  return has("hs") ? Shown::kTimeOfDay : Shown::kNumber;
}

Shown shown_by_builtin(int id) {
  if (id == 46) return Shown::kDuration;
  if ((id >= 18 && id <= 21) || id == 45 || id == 47) return Shown::kTimeOfDay;
  return (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58) ? Shown::kMoment : Shown::kNumber;
}

class Workbook {
 public:
  Workbook(const File& file, std::string name)
      : name_(std::move(name)),
        zip_(unzOpen64(file.path().c_str()), unzClose),
        most_bytes_(min(kMaxSheetBytes, kFreeExpansionBytes + file.size_bytes() * kMaxExpansion)) {
    if (!zip_) fail(Fault::kData, "{} is a spreadsheet workbook or a zip archive that is damaged or cut short", name_);
    if (!has("xl/workbook.xml"))
      fail(Fault::kData, "{} is a zip archive, not an xlsx workbook; unpack it, or save it as xlsx", name_);
  }

  Sheet read(const std::string& wanted) {
    const pugi::xml_document book = load("xl/workbook.xml");
    from_1904_ = node_named(book.document_element(), "workbookPr").attribute("date1904").as_bool();
    const pugi::xml_node sheet = find_sheet(node_named(book.document_element(), "sheets"), wanted);
    const std::string_view id = sheet.find_attribute([](auto a) { return local_name(a.name()) == "id"; }).value();
    std::string sheet_path;
    for (const pugi::xml_document links = load("xl/_rels/workbook.xml.rels");
         pugi::xml_node link : links.document_element()) {
      const std::string_view type = link.attribute("Type").value();
      const std::string path =
          (std::filesystem::path("/xl") / link.attribute("Target").value()).lexically_normal().relative_path();
      if (link.attribute("Id").value() == id) sheet_path = path;
      if (type.ends_with("/sharedStrings")) read_strings(path);
      if (type.ends_with("/styles")) read_styles(path);
    }
    Sheet result{sheet.attribute("name").value(), File::temporary(temporary_folder())};
    place_ = fmt::format("{}: sheet {}", name_, in_quotes(result.name));
    write_rows(node_named(load(sheet_path).document_element(), "sheetData"), *result.text);
    return result;
  }

 private:
  bool has(const std::string& path) { return unzLocateFile(zip_.get(), path.c_str(), 2) == UNZ_OK; }
  [[noreturn]] void fail_damaged(std::string_view part) const {
    fail(Fault::kData, "{}: the workbook is damaged ({})", name_, part);
  }

  pugi::xml_document load(const std::string& path) {
    unz_file_info64 entry{};
    if (!has(path) || unzGetCurrentFileInfo64(zip_.get(), &entry, nullptr, 0, nullptr, 0, nullptr, 0) != UNZ_OK ||
        unzOpenCurrentFile(zip_.get()) != UNZ_OK) {
      fail_damaged(in_quotes(path) + " is missing");
    }
    if (entry.uncompressed_size >= most_bytes_) {
      fail(Fault::kData, "{}: {} unpacks to over {} MiB, the limit; save the sheet as CSV", name_, path,
           most_bytes_ >> 20);
    }
    const auto size = static_cast<int>(entry.uncompressed_size);
    void* const bytes = pugi::get_memory_allocation_function()(entry.uncompressed_size + 1);
    if (bytes == nullptr) throw std::bad_alloc();
    const int count = unzReadCurrentFile(zip_.get(), bytes, size);
    pugi::xml_document document;
    const bool parsed =
        document.load_buffer_inplace_own(bytes, max(count, 0), pugi::parse_default | pugi::parse_ws_pcdata_single);
    if (unzCloseCurrentFile(zip_.get()) != UNZ_OK || count != size || !parsed) fail_damaged(path);
    return document;
  }

  [[nodiscard]] pugi::xml_node find_sheet(pugi::xml_node sheets, const std::string& wanted) const {
    std::vector<std::string> names;
    for (const pugi::xml_node sheet : nodes_named(sheets, "sheet")) {
      names.emplace_back(sheet.attribute("name").value());
      const bool visible = sheet.attribute("state").as_string("visible") == std::string_view("visible");
      if (wanted.empty() ? visible : folded_name(names.back()) == folded_name(wanted)) return sheet;
    }
    fail(Fault::kData, "{} has no sheet {}; set data.sheet to one of {}", name_,
         wanted.empty() ? "on show" : in_quotes(wanted), quoted_list(names));
  }

  void read_strings(const std::string& path) {
    const pugi::xml_document strings = load(path);
    for (const pugi::xml_node item : nodes_named(strings.document_element(), "si")) strings_.push_back(string_of(item));
  }

  void read_styles(const std::string& path) {
    const pugi::xml_document styles = load(path);
    std::map<int, Shown> own;
    for (const pugi::xml_node format : node_named(styles.document_element(), "numFmts")) {
      own[format.attribute("numFmtId").as_int()] = shown_by(format.attribute("formatCode").value());
    }
    for (const pugi::xml_node style : nodes_named(node_named(styles.document_element(), "cellXfs"), "xf")) {
      const int id = style.attribute("numFmtId").as_int();
      styles_.push_back(own.contains(id) ? own[id] : shown_by_builtin(id));
    }
  }

  // Days count from the end of 1899, with a 29 February 1900 that never was, or from 1904.
  [[nodiscard]] std::string spell_days(double days, Shown shown) const {
    constexpr i64 kDayTicks = 86'400'000;
    const i64 ticks = std::llround(days * kDayTicks);
    if (shown == Shown::kDuration) return number_text(static_cast<double>(ticks) / 1000);
    if (shown == Shown::kTimeOfDay && ticks >= 0 && ticks < kDayTicks)
      return time_text(ticks, 1000).substr(sizeof("1970-01-01"));
    const i64 since_1970 = ticks - (from_1904_ ? 24107 : (days < 61 ? 25568 : 25569)) * kDayTicks;
    return since_1970 % kDayTicks == 0 ? day_text(since_1970 / kDayTicks) : time_text(since_1970, 1000);
  }

  [[nodiscard]] std::string spell(pugi::xml_node cell) const {
    constexpr double kLastDay = 2'958'465;  // of 9999
    const std::string_view type = cell.attribute("t").as_string("n");
    if (type == "inlineStr") return string_of(node_named(cell, "is"));
    const pugi::xml_text value = node_named(cell, "v").text();
    if (type != "str" && value.empty() && node_named(cell, "f")) {
      fail(Fault::kData, "{}: the formula in {} has no stored value; open the workbook in a spreadsheet and save it",
           place_, in_quotes(cell.attribute("r").value()));
    }
    if (value.empty()) return "";
    if (type == "b") return value.as_bool() ? "true" : "false";
    if (type == "s") {
      if (value.as_uint() >= strings_.size()) fail_damaged("a cell's text is missing");
      return strings_[value.as_uint()];
    }
    const std::size_t style = cell.attribute("s").as_uint();
    if (type != "n" || style >= styles_.size() || styles_[style] == Shown::kNumber) return value.get();
    const auto days = parse_number(value.get(), Decimal::kPoint);
    return days && std::abs(*days) <= kLastDay ? spell_days(*days, styles_[style]) : value.get();
  }

  // From 0, by a name such as "AB7". A cell without one follows the last.
  [[nodiscard]] std::size_t column_of(pugi::xml_node cell, std::size_t next) const {
    std::size_t number = 0;
    for (const char* at = cell.attribute("r").value(); *at >= 'A' && *at <= 'Z' && number <= kSheetColumns; ++at) {
      number = number * 26 + static_cast<std::size_t>(*at - 'A' + 1);
    }
    const std::size_t column = number == 0 ? next : number - 1;
    if (column < next || column >= kSheetColumns) fail_damaged("its cells are out of order");
    return column;
  }

  template <typename Visit>
  void for_each_filled(pugi::xml_node row, const Visit& visit) const {
    std::size_t next = 0;
    for (const pugi::xml_node cell : nodes_named(row, "c")) {
      next = column_of(cell, next) + 1;
      if (const std::string text = spell(cell); !text.empty()) visit(next - 1, text);
    }
  }

  // Only the columns that hold something are written, so a table may stand anywhere on its sheet.
  void write_rows(pugi::xml_node data, const File& out) const {
    const std::vector<pugi::xml_node> rows = nodes_named(data, "row");
    std::map<std::size_t, std::size_t> places;
    for (const pugi::xml_node row : rows)
      for_each_filled(row, [&](std::size_t column, const std::string&) { places[column]; });
    std::size_t width = 0;
    for (auto& entry : places) entry.second = width++;
    std::string text;
    std::size_t line = 0;
    std::size_t written = 0;
    for (const pugi::xml_node row : rows) {
      const std::size_t number = row.attribute("r").as_ullong(line + 1);
      if (number <= line || number > kSheetRows) fail_damaged("its rows are out of order");
      text.append(number - line - 1, '\n');
      line = number;
      std::size_t commas = 0;
      for_each_filled(row, [&](std::size_t column, const std::string& cell) {
        text.append(places[column] - commas, ',') += between_marks(cell, '"');
        commas = places[column];
      });
      text.append(width - min(width, commas + 1), ',') += '\n';
      if (text.size() < (std::size_t{1} << 20)) continue;
      if ((written += text.size()) > most_bytes_)
        fail(Fault::kData, "{} holds over {} MiB of text, the limit", place_, most_bytes_ >> 20);
      out.append(std::exchange(text, {}));
    }
    out.append(text);
  }

  std::string name_;
  std::string place_;  // the file and the sheet
  std::unique_ptr<void, int (*)(unzFile)> zip_;
  std::size_t most_bytes_;
  bool from_1904_ = false;
  std::vector<std::string> strings_;
  std::vector<Shown> styles_;
};

}  // namespace

Sheet read_sheet(const File& file, const std::string& name, const std::string& sheet) {
  return Workbook(file, name).read(sheet);
}

}  // namespace trainer
