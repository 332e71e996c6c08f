#include "engine/columns/dates.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/columns/calendar.h"

namespace trainer {
namespace {

// A run of digits, or the name of a month.
struct Field {
  int value = 0;
  int digits = 0;
  bool named = false;
};

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// Each take consumes what it recognises and otherwise leaves the text as it is.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] char next() const { return done() ? '\0' : rest_.front(); }

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] std::size_t digits_ahead() const { return std::ranges::find_if_not(rest_, is_digit) - rest_.begin(); }

  std::string_view take_word() {
    const std::string_view word = rest_.substr(0, rest_.find(' '));
    rest_.remove_prefix(word.size());
    return word;
  }
  bool take_one_of(std::string_view characters) {
    if (done() || characters.find(rest_.front()) == std::string_view::npos) return false;
    rest_.remove_prefix(1);
    return true;
  }
  bool take_any_of(std::string_view characters) {
    const std::size_t before = rest_.size();
    while (take_one_of(characters)) continue;
    return rest_.size() < before;
  }
  Field take_digits(int most) {
    Field field;
    for (; field.digits < most && is_digit(next()); ++field.digits, rest_.remove_prefix(1)) {
      field.value = field.value * 10 + (next() - '0');
    }
    return field;
  }
  // The place, from 1, of the name that the next word spells in full or to three letters or more; else 0.
  int take_name(std::initializer_list<std::string_view> names) {
    std::size_t size = 0;
    while (size < rest_.size() && is_letter(rest_[size])) ++size;
    if (size == 0) return 0;
    int place = 0;
    for (const std::string_view name : names) {
      ++place;
      if ((size >= 3 || size == name.size()) && equals_ignoring_case(rest_.substr(0, size), name.substr(0, size))) {
        rest_.remove_prefix(size);
        return place;
      }
    }
    return 0;
  }

 private:
  std::string_view rest_;
};

std::optional<Field> take_date_field(Cursor& cursor) {
  const Field number = cursor.take_digits(4);
  if (number.digits > 0) {
    cursor.take_name({"st", "nd", "rd", "th"});
    return number;
  }
  const int month = cursor.take_name({"january", "february", "march", "april", "may", "june", "july", "august",
                                      "september", "october", "november", "december"});
  return month > 0 ? std::optional(Field{month, 0, true}) : std::nullopt;
}

std::optional<double> day_start(Field year, Field month, Field day) {
  if ((year.digits != 2 && year.digits != 4) || month.digits > 2 || day.named || day.digits > 2) return std::nullopt;
  // Two-digit years run from 1969 to 2068, as in POSIX.
  const int century = year.value < 69 ? 2000 : 1900;
  const auto date = std::chrono::year(year.digits == 4 ? year.value : century + year.value) / month.value / day.value;
  if (!date.ok()) return std::nullopt;
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) * kSecondsPerDay;
}

// Where little else shows that digits are a date.
bool is_likely_year(Field year) { return year.digits == 4 && year.value >= 1700 && year.value <= 2200; }

// 20240305, alone or before a time.
std::optional<double> take_compact_date(Cursor& cursor) {
  const Field year = cursor.take_digits(4);
  const Field month = cursor.take_digits(2);
  const Field day = cursor.take_digits(2);
  return is_likely_year(year) ? day_start(year, month, day) : std::nullopt;
}

std::optional<double> take_date(Cursor& cursor, DateOrder order, bool& by_order) {
  if (const std::size_t digits = cursor.digits_ahead(); digits == 8 || digits == 14) return take_compact_date(cursor);
  if (cursor.take_name({"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}) > 0) {
    cursor.take_any_of(", ");
  }
  std::array<Field, 3> fields;
  std::array<char, 2> separators{};
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto field = take_date_field(cursor);
    if (!field) return std::nullopt;
    fields[i] = *field;
    if (i == separators.size()) break;
    separators[i] = cursor.next();
    if (!cursor.take_any_of("-/., ") && !field->named && !is_letter(cursor.next())) return std::nullopt;
  }
  const auto [first, second, third] = fields;
  if (first.named) return day_start(third, first, second);
  const bool year_first = first.digits == 4 || (order == DateOrder::kYearFirst && third.digits <= 2);
  by_order = year_first && first.digits != 4;
  if (second.named) return year_first ? day_start(first, second, third) : day_start(third, second, first);

  if (separators[0] != separators[1] || separators[0] == ' ' || separators[0] == ',') return std::nullopt;
  if (year_first) return day_start(first, second, third);
  // 1.2.10 is more likely a version, and nobody writes the month first with points.
  if (separators[0] == '.' && third.digits == 2 && first.digits + second.digits < 4) return std::nullopt;
  by_order = separators[0] != '.' || order == DateOrder::kMonthFirst;
  const auto day_first = day_start(third, second, first);
  if (order == DateOrder::kDayFirst || (order == DateOrder::kUnknown && separators[0] == '.')) return day_first;
  const auto month_first = day_start(third, first, second);
  if (order == DateOrder::kMonthFirst || !day_first) return month_first;
  return !month_first || month_first == day_first ? day_first : std::nullopt;
}

// The first month of Q1 to Q4.
std::optional<Field> take_quarter(Cursor& cursor) {
  if (!cursor.take_one_of("Qq")) return std::nullopt;
  return Field{cursor.take_digits(1).value * 3 - 2, 1};
}

std::optional<double> week_start(Field year, Field week) {
  if (week.value < 1 || week.value > 53) return std::nullopt;
  const std::chrono::sys_days fourth = std::chrono::year(year.value) / 1 / 4;
  const auto monday = fourth - (std::chrono::weekday(fourth) - std::chrono::Monday);
  return static_cast<double>(monday.time_since_epoch().count() + 7L * (week.value - 1)) * kSecondsPerDay;
}

// 2024-03, 2024M03, 03/2024, Mar 2024, Mar-24, 2024Q1, Q1 2024 or 2024-W10, as its first day.
std::optional<double> read_period(Cursor cursor) {
  std::optional<Field> month;
  Field year;
  if (cursor.digits_ahead() == 4) {
    year = cursor.take_digits(4);
    const bool joined = cursor.take_one_of("-/_");
    if (!joined) cursor.take_one_of(" ");
    if (cursor.take_one_of("W")) {
      const Field week = cursor.take_digits(2);
      return cursor.done() && is_likely_year(year) ? week_start(year, week) : std::nullopt;
    }
    const bool marked = cursor.rest().size() > 1 && is_digit(cursor.rest()[1]) && cursor.take_one_of("Mm");
    month = take_quarter(cursor);
    if (!month && (joined || marked || is_letter(cursor.next()))) month = take_date_field(cursor);
  } else {
    month = take_quarter(cursor);
    const bool has_name = month || is_letter(cursor.next());
    if (!month) month = take_date_field(cursor);
    // Mar 24 is more likely a day.
    const bool short_year = has_name && (cursor.next() != ' ' || cursor.rest().starts_with(" '"));
    if (!cursor.take_any_of(has_name ? "-/.,' " : "-/") && !has_name) return std::nullopt;
    year = cursor.take_digits(4);
    if (short_year && year.digits == 2) year = {year.value + (year.value < 69 ? 2000 : 1900), 4};
  }
  if (!month || month->value < 1 || month->value > 12 || !cursor.done() || !is_likely_year(year)) return std::nullopt;
  return day_start(year, *month, {1, 1});
}

// Such as NPT, which data.time_zone can explain.
bool may_be_zone(std::string_view word) {
  return (word.size() == 3 || word.size() == 4) && word.back() == 'T' &&
         std::ranges::all_of(word, [](char c) { return c >= 'A' && c <= 'Z'; });
}

// Reads to the end of the text.
bool take_zone(Cursor cursor, WrittenTime& time) {
  if (cursor.take_name({"z", "utc", "gmt"}) > 0) time.offset = 0;
  const int sign = cursor.next() == '-' ? -1 : 1;
  if (cursor.take_one_of("+-")) {
    const Field hours = cursor.take_digits(2);
    cursor.take_one_of(":");
    const Field minutes = cursor.take_digits(2);
    if (hours.digits == 0 || hours.value > 14 || minutes.value > 59) return false;
    time.offset = sign * (hours.value * kSecondsPerHour + minutes.value * 60);
  }
  cursor.take_any_of(" ");
  if (cursor.done()) return true;
  // Java and JavaScript add a name in brackets to the offset, and Go adds a bare one.
  if (time.offset && cursor.take_one_of("[(")) return cursor.rest().ends_with(']') || cursor.rest().ends_with(')');
  const std::string_view word = cursor.take_word();
  if (!time.offset) time.zone = word;
  return cursor.done() && (is_zone_name(word) || (time.day && may_be_zone(word)));
}

// Reads to the end of the text. Forms that could be something else, such as 140709, need a date before them.
bool take_time(Cursor cursor, WrittenTime& time) {
  const bool compact = time.day && (cursor.digits_ahead() == 4 || cursor.digits_ahead() == 6);
  const Field hour = cursor.take_digits(2);
  const char separator = compact ? ':' : cursor.next();
  if (hour.digits == 0 || !(compact || cursor.take_one_of(":."))) return false;
  const Field minute = cursor.take_digits(2);
  const bool has_seconds = compact ? is_digit(cursor.next()) : cursor.take_one_of({&separator, 1});
  const Field second = cursor.take_digits(has_seconds ? 2 : 0);
  if (minute.digits != 2 || (has_seconds ? second.digits != 2 : separator == '.')) return false;
  if (has_seconds && (separator == ':' || time.day) && cursor.take_one_of(".,")) {
    const Field digits = cursor.take_digits(9);
    double scale = 1;
    for (int i = 0; i < digits.digits; ++i) scale *= 10;
    time.fraction = digits.value / scale;
  }
  cursor.take_any_of(" \u202F");
  const int half = cursor.take_name({"am", "pm"});
  cursor.take_any_of(" ");
  if (hour.value > (half > 0 ? 12 : 24) || minute.value > 59 || second.value > 60) return false;
  const int hours = half > 0 ? hour.value % 12 + (half - 1) * 12 : hour.value;
  time.seconds = hours * kSecondsPerHour + minute.value * 60 + second.value;
  return cursor.done() || take_zone(cursor, time);
}

// Clears `time` if it fails.
bool read_date_and_time(std::string_view text, DateOrder order, WrittenTime& time) {
  Cursor cursor(text);
  time.day = take_date(cursor, order, time.by_order);
  if (time.day && cursor.done()) return true;
  if (time.day && (cursor.take_any_of("T ,_:") || is_digit(cursor.next()))) {
    if (cursor.take_name({"at"}) > 0) cursor.take_any_of(" ");
    if (take_time(cursor, time)) return true;
  }
  time = {};
  return false;
}

// Unix writes the year after the time: Tue Mar 05 14:07:09 UTC 2024.
std::string with_year_before_time(std::string_view text) {
  const std::size_t clock = text.rfind(' ', text.find(':'));
  const std::size_t year = text.rfind(' ');
  if (clock >= year || text.size() - year != 5) return {};
  return std::string(text.substr(0, clock)).append(text.substr(year)).append(text.substr(clock, year - clock));
}

std::optional<WrittenTime> read_usual(std::string_view text, DateOrder order) {
  constexpr std::size_t kLongestDate = 100;
  if (text.empty() || text.size() > kLongestDate) return std::nullopt;
  // As in a web server's log.
  if (text.front() == '[' && text.back() == ']') text = text.substr(1, text.size() - 2);
  WrittenTime time;
  if (read_date_and_time(text, order, time) || take_time(Cursor(text), time)) return time;
  time = {.day = read_period(Cursor(text))};
  if (time.day || read_date_and_time(with_year_before_time(text), order, time)) return time;
  return std::nullopt;
}

// The day, the second in it, and the ticks after that.
std::array<i64, 3> split_ticks(i64 ticks, i64 ticks_per_second) {
  const i64 per_day = static_cast<i64>(kSecondsPerDay) * ticks_per_second;
  const i64 within = (ticks % per_day + per_day) % per_day;
  return {ticks / per_day - (ticks % per_day < 0 ? 1 : 0), within / ticks_per_second, within % ticks_per_second};
}

}  // namespace

DateOrder parse_date_order(std::string_view format) {
  const bool is_pattern = format.find('%') != std::string_view::npos;
  const std::size_t first = format.find_first_of(is_pattern ? "demDbByYF" : "dDemMbByYF");
  if (first == std::string_view::npos) {
    if (format.empty() || is_pattern) return DateOrder::kUnknown;
    fail(Fault::kUsage, R"(data.date_format is {}; use "dmy", "mdy", "ymd" or a pattern such as "%d/%m/%Y")",
         in_quotes(format));
  }
  if (std::string_view(is_pattern ? "de" : "dDe").find(format[first]) != std::string_view::npos) {
    return DateOrder::kDayFirst;
  }
  return std::string_view("yYF").find(format[first]) != std::string_view::npos ? DateOrder::kYearFirst
                                                                               : DateOrder::kMonthFirst;
}

DateStyle make_date_style(const std::string& format, const std::string& zone) {
  if (!zone.empty() && !is_known_region(zone)) {
    fail(Fault::kUsage,
         R"(the time zone {} is not in the system's tzdata; data.time_zone takes a name such as "America/Chicago")",
         in_quotes(zone));
  }
  DateStyle style{.order = parse_date_order(format), .zone = zone};
  if (format.find('%') == std::string::npos) return style;
  style.pattern = format;
  const std::string example = pattern_example(format);
  const auto exact = match_pattern(example, format);
  const auto usual = read_usual(example, style.order);
  style.pattern_is_usual = exact && usual && exact->local() == usual->local();
  return style;
}

DateCell read_date(std::string_view text, const DateStyle& style) {
  const bool has_pattern = !style.pattern.empty();
  std::optional<WrittenTime> time =
      has_pattern && !style.pattern_is_usual ? match_pattern(text, style.pattern) : std::nullopt;
  DateCell cell{.by_pattern = time.has_value()};
  if (!time) time = read_usual(text, style.order);
  if (!time && style.fallback != DateOrder::kUnknown) time = read_usual(text, style.fallback);
  if (!time && has_pattern && style.pattern_is_usual) {
    time = match_pattern(text, style.pattern);
    cell.by_pattern = true;
  }
  if (!time) return {};
  if (!time->offset && (!time->zone.empty() || (!style.zone.empty() && time->day && time->seconds))) {
    time->offset = zone_offset(time->zone, style.zone, time->local());
    if (!time->offset) return {.open_zone = time->zone};
  }
  cell.instant = time->day.value_or(0) + (time->seconds.value_or(0) - time->offset.value_or(0) + time->fraction);
  if (time->seconds) cell.form = time->day ? (time->offset ? TimeForm::kZoned : TimeForm::kLocal) : TimeForm::kClock;
  cell.shifted = time->offset.value_or(0) != 0;
  cell.by_order = time->by_order;
  return cell;
}

std::optional<double> parse_date(std::string_view text, DateOrder order) {
  return read_date(text, {.order = order}).instant;
}

bool is_date(std::string_view text, const DateStyle& style) {
  return read_usual(text, DateOrder::kDayFirst) || read_usual(text, DateOrder::kMonthFirst) ||
         (style.order == DateOrder::kYearFirst && read_usual(text, style.order)) ||
         (!style.pattern.empty() && match_pattern(text, style.pattern));
}

bool needs_date_order(std::string_view text) {
  return !read_usual(text, DateOrder::kUnknown) && read_usual(text, DateOrder::kDayFirst);
}

DateOrder date_order_shown(std::string_view text) {
  const bool day_first = read_usual(text, DateOrder::kDayFirst).has_value();
  if (day_first == read_usual(text, DateOrder::kMonthFirst).has_value()) return DateOrder::kUnknown;
  return day_first ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
}

double instant_of(i64 ticks, i64 ticks_per_second) {
  const auto [day, seconds, rest] = split_ticks(ticks, ticks_per_second);
  return static_cast<double>(day) * kSecondsPerDay +
         (static_cast<double>(seconds) + static_cast<double>(rest) / static_cast<double>(ticks_per_second));
}

std::string day_text(i64 day) {
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(day))};
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()));
}

std::string time_text(i64 ticks, i64 ticks_per_second) {
  const auto [day, seconds, rest] = split_ticks(ticks, ticks_per_second);
  const std::string text =
      fmt::format("{} {:02}:{:02}:{:02}", day_text(day), seconds / kSecondsPerHour, seconds / 60 % 60, seconds % 60);
  if (rest == 0) return text;
  const std::string digits = std::to_string(ticks_per_second + rest);
  return text + "." + digits.substr(1, digits.find_last_not_of('0'));
}

}  // namespace trainer
