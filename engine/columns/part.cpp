#include "engine/columns/part.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/columns/limits.h"

namespace trainer {
namespace {

std::optional<u32> number_after(char prefix, std::string_view name) {
  if (!name.starts_with(prefix)) return std::nullopt;
  u32 number = 0;
  const auto [end, error] = std::from_chars(name.data() + 1, name.data() + name.size(), number);
  return error == std::errc() && end == name.data() + name.size() ? std::optional(number) : std::nullopt;
}

std::string_view purpose(Role role) {
  static constexpr std::array<std::string_view, 10> kPurposes = {", which is a feature",
                                                                 ", which is the label",
                                                                 ", which is the weight",
                                                                 ", which is the group",
                                                                 ", which is the init_score",
                                                                 ", which is the time",
                                                                 ", which is the exposure",
                                                                 ", which is the event",
                                                                 "",
                                                                 ""};
  return kPurposes[static_cast<std::size_t>(role)];
}

}  // namespace

TablePart::TablePart(Heading heading, const std::vector<std::string>& missing)
    : heading_(std::move(heading)), used_(heading_.columns.size()), priors_(heading_.columns.size()) {
  for (u32 column = 0; column < heading_.columns.size(); ++column) {
    const std::string& name = heading_.columns[column].name;
    if (!name.empty()) by_folded_name_.emplace(folded_name(name), column);
  }
  for (const std::string& spelling : missing) {
    missing_.push_back(normal_form(spelling));
    if (const auto value = parse_number(missing_.back(), Decimal::kUnknown)) missing_numbers_.push_back(*value);
  }
}

std::optional<u32> TablePart::find_indexed_column(const std::string& name, Role role) const {
  if (role == Role::kLabel || (role >= Role::kNamed && name == "label")) return kIndexedLabel;
  // LightGBM's name for index N is Column_N.
  const auto index =
      name.starts_with("Column_") ? number_after('_', name.substr(name.find('_'))) : number_after('f', name);
  if (index && *index <= kMaxColumns) return kFirstIndexed + *index;
  if (heading_.has_queries && (role == Role::kGroup || name == "qid")) return kIndexedQuery;
  return std::nullopt;
}

std::optional<u32> TablePart::find_named_column(const std::string& name) const {
  const std::string normal = normal_form(name);
  const auto [first, last] = by_folded_name_.equal_range(folded_name(normal));
  for (auto match = first; match != last; ++match) {
    if (heading_.columns[match->second].name == normal) return match->second;
  }
  const auto place = number_after('#', name);
  if (place && *place >= 1 && *place <= heading_.columns.size()) return *place - 1;
  if (first == last) return std::nullopt;
  if (std::next(first) != last) {
    fail(Fault::kData, "{}: {} could mean either {} or {}; spell it exactly", heading_.name, in_quotes(name),
         in_quotes(column_name(first->second)), in_quotes(column_name(std::next(first)->second)));
  }
  return first->second;
}

std::optional<u32> TablePart::look_up(const std::string& name, Role role) const {
  return heading_.indexed ? find_indexed_column(name, role) : find_named_column(name);
}

u32 TablePart::find_column(const std::string& name, Role role) {
  if (const auto column = look_up(name, role)) {
    if (role == Role::kMentioned || *column >= used_.size()) return *column;
    if (const std::string& refusal = heading_.columns[*column].refusal; !refusal.empty()) {
      fail(Fault::kData, "{}: the column {} {}", heading_.name, in_quotes(column_name(*column)), refusal);
    }
    used_[*column] = true;
    return *column;
  }
  std::vector<std::string> names;
  for (const ColumnStyle& column : heading_.columns) {
    if (!column.name.empty()) names.push_back(column.name);
  }
  if (name.empty() && role == Role::kLabel) {
    fail(Fault::kUsage, "data.label is not set; the columns of {} are {}", heading_.name, quoted_list(names));
  }
  fail(Fault::kData, "{}: no column {}{}; the columns are {}{}", heading_.name, in_quotes(name), purpose(role),
       quoted_list(names), heading_.hint);
}

std::string TablePart::column_name(u32 column) const {
  if (column >= heading_.columns.size()) return fmt::format("f{}", column - kFirstIndexed);
  const std::string& name = heading_.columns[column].name;
  return name.empty() ? fmt::format("#{}", column + 1) : name;
}

const ColumnStyle& TablePart::column_style(u32 column) const {
  return heading_.columns[column < heading_.columns.size() ? column : kIndexedLabel];
}

bool TablePart::is_declared_missing(std::string_view text) const {
  return std::ranges::find(missing_, text) != missing_.end();
}

bool TablePart::zero_is_missing() const { return std::ranges::count(missing_numbers_, 0.0) > 0; }

std::vector<u32> TablePart::used_columns() const {
  std::vector<u32> columns;
  for (u32 column = 0; column < used_.size(); ++column) {
    if (used_[column]) columns.push_back(column);
  }
  return columns;
}

void TablePart::settle_dates(std::span<const u32> columns) {
  std::vector<u32> texts(columns.begin(), columns.end());
  std::erase_if(texts, [&](u32 column) { return column_style(column).storage != Storage::kText; });
  if (!heading_.has_ambiguous_dates || texts.empty()) return;
  look_ahead([&](const ColumnBatch& batch) {
    bool ambiguous = false;
    for (const u32 column : texts) {
      const ColumnCells cells = batch.column(column);
      for (std::size_t i = 0; i < cells.count; ++i) {
        const std::string_view text = trim(cells[i]);
        heading_.date_order = date_order_shown(text);
        heading_.has_ambiguous_dates = heading_.date_order == DateOrder::kUnknown;
        if (!heading_.has_ambiguous_dates) return false;
        ambiguous = ambiguous || !parse_date(text, DateOrder::kUnknown);
      }
    }
    return ambiguous || !column_style(texts.front()).typed;
  });
}

// The config outweighs the file, and the file the model. But no cell shows that the year comes first.
DateStyle TablePart::date_style(u32 column) const {
  const Notation& trained = prior(column).notation;
  const DateStyle& given = heading_.dates;
  const bool has_format = given.order != DateOrder::kUnknown || !given.pattern.empty();
  const std::string& zone = given.zone.empty() ? trained.time_zone : given.zone;
  DateStyle style = has_format ? given : make_date_style(trained.date_pattern, zone);
  style.zone = zone;
  style.order = heading_.date_order;
  if (has_format) return style;
  if (style.order == DateOrder::kUnknown) style.fallback = trained.date_order;
  if (trained.date_order == DateOrder::kYearFirst) style.fallback = std::exchange(style.order, DateOrder::kYearFirst);
  return style;
}

const ColumnPrior& TablePart::prior(u32 column) const {
  static const ColumnPrior none;
  return column < priors_.size() && priors_[column] ? *priors_[column] : none;
}

ColumnPrior& TablePart::revise_prior(u32 column) {
  if (!priors_.at(column)) priors_[column] = std::make_unique<ColumnPrior>();
  return *priors_[column];
}

void TablePart::add_constant(const std::string& name, std::string_view value, bool listed) {
  if (heading_.columns.empty() || by_folded_name_.contains(folded_name(name))) return;
  if (heading_.indexed) {
    if (!listed) return;
    fail(Fault::kData, "{}: a LibSVM file cannot take the column {} from its folder; rename the folder", heading_.name,
         in_quotes(name));
  }
  by_folded_name_.emplace(folded_name(name), heading_.columns.size());
  const bool number = value.empty() || parse_number(value, Decimal::kPoint);
  heading_.columns.push_back(
      {.name = normal_form(name),
       .likely_type = number ? CellType::kNumber : (is_date(value) ? CellType::kDate : CellType::kText),
       .has_booleans = parse_boolean(value).has_value(),
       .listed = listed});
  priors_.emplace_back();
  constants_.emplace_back().add_text(value);
}

const CellBuffer* TablePart::constant(u32 column) const {
  return column < used_.size() || constants_.empty() ? nullptr : &constants_[column - used_.size()];
}

std::unique_ptr<TablePart> TableParts::open(std::size_t number, const std::vector<std::string>& expected,
                                            Reading reading, std::string& last_description) const {
  std::unique_ptr<TablePart> part = openers[number](expected, reading);
  const Heading& heading = part->heading();
  if (heading.columns.empty()) {
    if (openers.size() == 1) fail(Fault::kData, "{}: the file is empty", heading.name);
    warn(Fault::kData, "{}: the file is empty, and is passed over", heading.name);
    return nullptr;
  }
  if (heading.description != last_description) info("{}: {}", heading.name, heading.description);
  last_description = heading.description;
  return part;
}

void TypeAgreement::check(const TablePart& part, u32 column) {
  static constexpr std::array<std::string_view, 3> kTypes = {"numbers", "dates or times", "text"};
  const ColumnStyle& style = part.column_style(column);
  if (!style.typed) return;
  const std::string_view type = kTypes[static_cast<std::size_t>(style.likely_type)];
  if (type_.empty()) {
    first_part_ = part.name();
    type_ = type;
  }
  if (type == type_) return;
  fail(Fault::kData, "{}: the column {} holds {}, but in {} it holds {}; give it one type in all parts", part.name(),
       in_quotes(style.name), type, first_part_, type_);
}

}  // namespace trainer
