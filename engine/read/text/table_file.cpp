#include "engine/read/text/table_file.h"

#include <algorithm>
#include <charconv>

#include "engine/base/log.h"
#include "engine/columns/limits.h"
#include "engine/read/text/unicode.h"

namespace trainer {
namespace {

std::optional<u32> number_after(char prefix, std::string_view name) {
  if (!name.starts_with(prefix)) return std::nullopt;
  u32 number = 0;
  const auto [end, error] = std::from_chars(name.data() + 1, name.data() + name.size(), number);
  return error == std::errc() && end == name.data() + name.size() ? std::optional(number) : std::nullopt;
}

std::string_view purpose(Role role) {
  static constexpr std::array<std::string_view, 7> kPurposes = {", which is a feature",
                                                                ", which is the label",
                                                                ", which is the weight",
                                                                ", which is the group",
                                                                ", which is the init_score",
                                                                ", which is the time",
                                                                ""};
  return kPurposes[static_cast<std::size_t>(role)];
}

}  // namespace

TableFile::TableFile(Input& input, const ReadOptions& options, const std::vector<std::string>& expected_names)
    : name_(input.name), dialect_(detect_dialect(input, options, expected_names)) {
  for (u32 column = 0; column < dialect_.columns.size(); ++column) {
    const std::string& name = dialect_.columns[column].name;
    if (!name.empty()) by_folded_name_.emplace(folded_name(name), column);
  }
  for (const std::string& spelling : options.missing) {
    missing_.push_back(normal_form(spelling));
    if (const auto value = parse_number(missing_.back(), Decimal::kUnknown)) missing_numbers_.push_back(*value);
  }
}

void TableFile::set_date_order(DateOrder order) {
  dialect_.date_order = order;
  dialect_.has_ambiguous_dates = false;
}

std::optional<u32> TableFile::find_libsvm_column(const std::string& name, Role role) const {
  if (role == Role::kLabel || (role == Role::kNamed && name == "label")) return kLibsvmLabel;
  const auto index = number_after('f', name);
  if (index && *index <= kMaxColumns) return kLibsvmFirstIndex + *index;
  if (dialect_.has_queries && (role == Role::kGroup || name == "qid")) return kLibsvmQuery;
  return std::nullopt;
}

std::optional<u32> TableFile::find_named_column(const std::string& name) const {
  const std::string normal = normal_form(name);
  const auto [first, last] = by_folded_name_.equal_range(folded_name(normal));
  for (auto match = first; match != last; ++match) {
    if (dialect_.columns[match->second].name == normal) return match->second;
  }
  const auto place = number_after('#', name);
  if (place && *place >= 1 && *place <= dialect_.columns.size()) return *place - 1;
  if (first == last) return std::nullopt;
  if (std::next(first) != last) {
    fail(Fault::kData, "{}: {} could mean either {} or {}; spell it exactly", name_, in_quotes(name),
         in_quotes(column_name(first->second)), in_quotes(column_name(std::next(first)->second)));
  }
  return first->second;
}

u32 TableFile::find_column(const std::string& name, Role role) const {
  if (const auto column = is_libsvm() ? find_libsvm_column(name, role) : find_named_column(name)) return *column;
  std::vector<std::string> names;
  for (const DialectColumn& column : dialect_.columns) {
    if (!column.name.empty()) names.push_back(column.name);
  }
  if (name.empty() && role == Role::kLabel) {
    fail(Fault::kUsage, "data.label is not set; the columns of {} are {}", name_, quoted_list(names));
  }
  std::string remedy = ", and \"fN\" for index N";
  if (!is_libsvm()) {
    const bool suspect = !dialect_.has_header || names.size() == 1;
    remedy = suspect ? fmt::format(" (read as {}; data.header, data.delimiter and data.skip_lines change that)",
                                   dialect_.description)
                     : "";
  }
  fail(Fault::kData, "{}: no column {}{}; the columns are {}{}", name_, in_quotes(name), purpose(role),
       quoted_list(names), remedy);
}

std::string TableFile::column_name(u32 column) const {
  if (column >= dialect_.columns.size()) return fmt::format("f{}", column - kLibsvmFirstIndex);
  const std::string& name = dialect_.columns[column].name;
  return name.empty() ? fmt::format("#{}", column + 1) : name;
}

const DialectColumn& TableFile::column_style(u32 column) const {
  return dialect_.columns[column < dialect_.columns.size() ? column : kLibsvmLabel];
}

bool TableFile::is_declared_missing(std::string_view text) const {
  return std::ranges::find(missing_, text) != missing_.end();
}

std::size_t TableFile::chunk_bytes() const {
  constexpr std::size_t kRows = 256;
  const std::size_t least = is_libsvm() ? 2 << 20 : 256 << 10;
  return std::clamp<std::size_t>(dialect_.row_bytes * kRows, least, 8 << 20);
}

void report_empty_file(const TableFile& file, std::size_t part_count) {
  if (part_count == 1) fail(Fault::kData, "{}: the file is empty", file.name());
  warn(Fault::kData, "{}: the file is empty, and is passed over", file.name());
}

}  // namespace trainer
