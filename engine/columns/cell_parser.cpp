#include "engine/columns/cell_parser.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/columns/calendar.h"
#include "engine/columns/measure.h"

namespace trainer {
namespace {

constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();

// Then a row reads alike with and without its neighbours.
bool reads_each_cell_alone(const ColumnStyle& style, const ColumnPrior& prior) {
  return prior.of_model && !style.decimal_is_settled && (!style.typed || style.likely_type == CellType::kText);
}

}  // namespace

void CellForms::add(const CellForms& more) {
  for (std::size_t form = 0; form < times.size(); ++form) times[form] += more.times[form];
  shifted += more.shifted;
  by_order += more.by_order;
  by_pattern += more.by_pattern;
  percents += more.percents;
  // As text, since the sign of a byte beyond ASCII depends on the processor.
  if (std::string_view(more.currency.data()) > currency.data()) currency = more.currency;
}

// There are three witnesses: how training wrote the column, how the file writes others, and the size of training's
// values. The last only breaks ties and vetoes.
Decimal reading_of_lone_mark(char mark, const Heading& heading, const ColumnPrior& prior) {
  const Decimal fraction = mark == '.' ? Decimal::kPoint : Decimal::kComma;
  const Decimal thousands = mark == '.' ? Decimal::kComma : Decimal::kPoint;
  Decimal by_size = Decimal::kUnknown;
  if (prior.size == ValueSize::kBelowThousand) by_size = fraction;
  if (prior.size == ValueSize::kWholeThousands) by_size = thousands;
  const Decimal trained = prior.notation.decimal;
  if (heading.decimal != Decimal::kUnknown) {
    return trained == Decimal::kUnknown || trained == heading.decimal ? heading.decimal : by_size;
  }
  const bool commas = heading.delimiter == ',' && !heading.mixes_decimals;
  const bool usual_point = mark == '.' && heading.delimiter != ';' && !heading.mixes_decimals;
  // Another delimiter tells of another exporter. Then training's mark needs a second witness: the size, or custom.
  if (heading.is_delimited && prior.notation.delimiter != 0 && prior.notation.delimiter != heading.delimiter) {
    const Decimal custom = commas || usual_point ? Decimal::kPoint : Decimal::kUnknown;
    if (trained != by_size && trained != custom) return custom == by_size ? custom : Decimal::kUnknown;
  }
  if (trained == fraction) return fraction;
  if (trained == thousands) {
    if (by_size == fraction) return usual_point ? fraction : Decimal::kUnknown;
    return commas && usual_point ? by_size : thousands;
  }
  if (usual_point) return commas || by_size != thousands ? fraction : Decimal::kUnknown;
  // Training wrote plain points.
  return by_size == Decimal::kPoint || (commas && prior.size == ValueSize::kUnknown) ? Decimal::kPoint
                                                                                     : Decimal::kUnknown;
}

CellParser::CellParser(const TablePart& part, u32 column, CellType type)
    : part_(part), column_(column), type_(type), style_(part.column_style(column)), prior_(part.prior(column)) {
  if (type == CellType::kDate) dates_ = part.date_style(column);
}

char CellParser::plain_mark() const {
  for (const char mark : {'.', ','}) {
    const Decimal decimal =
        reads_each_cell_alone(style_, prior_) ? reading_of_lone_mark(mark, part_.heading(), prior_) : style_.decimal;
    if (decimal == (mark == '.' ? Decimal::kPoint : Decimal::kComma)) return mark;
  }
  return '\xFF';
}

Decimal CellParser::decimal_of(std::string_view digits) const {
  if (!reads_each_cell_alone(style_, prior_)) return style_.decimal;
  if (!is_ambiguous_number(digits)) return Decimal::kUnknown;
  return reading_of_lone_mark(digits.find(',') == std::string_view::npos ? '.' : ',', part_.heading(), prior_);
}

std::string_view CellParser::expected_unit() const {
  return prior_.notation.unit.empty() ? std::string_view(forms_.currency.data()) : prior_.notation.unit;
}

bool CellParser::accepts(std::string_view unit, double value) const {
  if (unit.empty()) return !(std::abs(value) > prior_.plain_limit);
  if (!expected_unit().empty()) return unit == expected_unit();
  return unit != "%" || prior_.takes_percents || value == 0;
}

std::optional<double> CellParser::parse_amount(std::string_view text) {
  const auto amount = split_amount(text);
  // A measure, such as kg, is known only from training.
  if (const std::string& unit = prior_.notation.unit; !amount && !unit.empty() && text.ends_with(unit)) {
    const std::string_view digits = trim(text.substr(0, text.size() - unit.size()));
    return parse_number(digits, decimal_of(digits));
  }
  const auto value = amount ? amount->value(decimal_of(amount->digits)) : std::nullopt;
  if (!amount || !value || !accepts(amount->unit, *value)) return std::nullopt;
  if (amount->unit == "%") {
    ++forms_.percents;
  } else {
    amount->unit.copy(forms_.currency.data(), forms_.currency.size() - 1);
  }
  return value;
}

std::optional<double> CellParser::parse_time(std::string_view text) {
  const DateCell cell = read_date(text, dates_);
  if (!cell.instant) return std::nullopt;
  ++forms_.times[static_cast<std::size_t>(cell.form)];
  forms_.shifted += cell.shifted ? 1 : 0;
  forms_.by_order += cell.by_order ? 1 : 0;
  forms_.by_pattern += cell.by_pattern ? 1 : 0;
  return cell.instant;
}

std::optional<double> CellParser::parse(std::string_view text) {
  if (text.empty() || part_.is_declared_missing(text)) return kNoValue;
  const bool is_number = type_ == CellType::kNumber;
  std::optional<double> value = is_number ? parse_number(text, decimal_of(text)) : parse_time(text);
  if (value) return !is_number || accepts("", *value) ? value : std::nullopt;
  if (is_missing_number(text)) return kNoValue;
  if (is_number) value = parse_amount(text);
  const std::vector<std::string>& words = prior_.notation.missing_words;
  return !value && !words.empty() && std::ranges::count(words, folded_name(text)) > 0 ? kNoValue : value;
}

std::string CellParser::ambiguity(std::string_view text) const {
  if (type_ == CellType::kNumber) {
    auto amount = split_amount(text);
    if (!amount && !prior_.notation.unit.empty()) amount = split_measure(text);
    const std::string_view digits = amount ? amount->digits : text;
    if (!is_ambiguous_number(digits) || decimal_of(digits) != Decimal::kUnknown) return {};
    return fmt::format(R"(nothing shows whether {} has a decimal or a thousands mark; set data.decimal to "." or ",")",
                       in_quotes(text));
  }
  if (const std::string zone = read_date(text, dates_).open_zone; !zone.empty()) {
    return fmt::format(
        R"(the zone of {} is {}; set data.time_zone to the one that is meant, such as "America/Chicago")",
        in_quotes(text), zone.find('/') == std::string::npos ? "ambiguous" : "not in the system's tzdata");
  }
  if (dates_.order != DateOrder::kUnknown || !is_date(text)) return {};
  return fmt::format(
      R"(nothing shows whether {} has the day or the month first; set data.date_format to "dmy" or "mdy")",
      in_quotes(text));
}

std::string CellParser::objection(std::string_view text) const {
  if (type_ == CellType::kDate) {
    if (!is_date(text)) return {};
    return "is not a date; other dates in the file, or data.date_format, have day and month in the other order";
  }
  const Amount amount = split_amount(text).value_or(Amount{.digits = text, .unit = {}});
  if (!amount.value(decimal_of(amount.digits))) {
    return is_number_or_amount(text) ? "is not a number; its decimal mark differs from the column's; see data.decimal"
                                     : "";
  }
  return fmt::format(
      "has {}, but the column is in {}; write all its cells in one unit, or train with it in data.categorical",
      amount.unit.empty() ? "no unit" : fmt::format("the unit {}", amount.unit),
      expected_unit().empty() ? "plain numbers" : expected_unit());
}

void CellParser::take_instants(Storage storage, std::span<double> instants) {
  const bool localises = storage == Storage::kTime && !style_.zoned && !dates_.zone.empty();
  std::size_t filled = 0;
  for (double& instant : instants) {
    if (std::isnan(instant)) continue;
    ++filled;
    if (localises) instant -= zone_offset("", dates_.zone, instant).value_or(0);
  }
  const bool zoned = style_.zoned || localises;
  const TimeForm form = storage == Storage::kDay ? TimeForm::kDay : (zoned ? TimeForm::kZoned : TimeForm::kLocal);
  forms_.times[static_cast<std::size_t>(form)] += filled;
  forms_.shifted += zoned ? filled : 0;
}

void CellParser::warn_if_unlike_training() const {
  static constexpr std::array<std::string_view, 4> kForms = {"dates without a time", "times without a zone",
                                                             "times with a zone", "times without a date"};
  const auto trained = static_cast<std::size_t>(prior_.notation.time_form);
  if (!prior_.of_model || prior_.notation.time_form == TimeForm::kDay) return;
  for (std::size_t form = 0; form < kForms.size(); ++form) {
    // A time without a zone was taken as UTC.
    const std::size_t count =
        static_cast<TimeForm>(form) == TimeForm::kZoned && prior_.notation.time_form == TimeForm::kLocal
            ? min(forms_.shifted, forms_.times[form])
            : forms_.times[form];
    if (form == trained || count == 0) continue;
    warn(Fault::kData,
         "{}: column {} is spelt otherwise than in training: it has {}, and training had {}; write it alike",
         part_.name(), in_quotes(part_.column_name(column_)), kForms[form], kForms[trained]);
  }
}

}  // namespace trainer
