#include "engine/columns/dates.h"

#include <array>
#include <chrono>
#include <cmath>

#include "engine/base/error.h"
#include "engine/base/text.h"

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

std::optional<double> take_date(Cursor& cursor, DateOrder order) {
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
  if (second.named) return year_first ? day_start(first, second, third) : day_start(third, second, first);

  if (separators[0] != separators[1] || separators[0] == ' ' || separators[0] == ',') return std::nullopt;
  if (year_first) return day_start(first, second, third);
  // 1.2.10 is more likely a version, and nobody writes the month first with points.
  if (separators[0] == '.' && third.digits == 2 && first.digits + second.digits < 4) return std::nullopt;
  const auto day_first = day_start(third, second, first);
  if (order == DateOrder::kDayFirst || (order == DateOrder::kUnknown && separators[0] == '.')) return day_first;
  const auto month_first = day_start(third, first, second);
  if (order == DateOrder::kMonthFirst || !day_first) return month_first;
  return !month_first || month_first == day_first ? day_first : std::nullopt;
}

// Seconds east of UTC; 0 if no zone is written.
std::optional<int> take_zone(Cursor& cursor) {
  cursor.take_name({"z", "utc", "gmt"});
  const int sign = cursor.next() == '-' ? -1 : 1;
  if (!cursor.take_one_of("+-")) return 0;
  const Field hours = cursor.take_digits(2);
  cursor.take_one_of(":");
  const Field minutes = cursor.take_digits(2);
  if (hours.digits == 0 || hours.value > 14 || minutes.value > 59) return std::nullopt;
  return sign * (hours.value * kSecondsPerHour + minutes.value * 60);
}

// Reads to the end of the text.
std::optional<double> take_time(Cursor cursor) {
  const Field hour = cursor.take_digits(2);
  const char separator = cursor.next();
  if (hour.digits == 0 || !cursor.take_one_of(":.")) return std::nullopt;
  const Field minute = cursor.take_digits(2);
  const bool has_seconds = cursor.take_one_of({&separator, 1});
  const Field second = cursor.take_digits(has_seconds ? 2 : 0);
  if (minute.digits != 2 || (has_seconds ? second.digits != 2 : separator == '.')) return std::nullopt;
  double fraction = 0;
  if (has_seconds && separator == ':' && cursor.take_one_of(".,")) {
    const Field digits = cursor.take_digits(9);
    double scale = 1;
    for (int i = 0; i < digits.digits; ++i) scale *= 10;
    fraction = digits.value / scale;
  }
  cursor.take_any_of(" \u202F");
  const int half = cursor.take_name({"am", "pm"});
  cursor.take_any_of(" ");
  const auto zone = take_zone(cursor);
  if (!zone || !cursor.done() || hour.value > (half > 0 ? 12 : 24) || minute.value > 59 || second.value > 60) {
    return std::nullopt;
  }
  const int hours = half > 0 ? hour.value % 12 + (half - 1) * 12 : hour.value;
  return hours * kSecondsPerHour + minute.value * 60 + second.value - *zone + fraction;
}

// The day, the second in it, and the ticks after that.
std::array<i64, 3> split_ticks(i64 ticks, i64 ticks_per_second) {
  const i64 per_day = static_cast<i64>(kSecondsPerDay) * ticks_per_second;
  const i64 within = (ticks % per_day + per_day) % per_day;
  return {ticks / per_day - (ticks % per_day < 0 ? 1 : 0), within / ticks_per_second, within % ticks_per_second};
}

}  // namespace

DateOrder parse_date_order(std::string_view format) {
  if (format.empty()) return DateOrder::kUnknown;
  const std::size_t first = format.find_first_of("dDemMbByYF");
  if (first == std::string_view::npos) {
    fail(Fault::kUsage, R"(data.date_format is {}; use "dmy", "mdy", "ymd" or a pattern such as "%d/%m/%Y")",
         in_quotes(format));
  }
  if (std::string_view("dDe").find(format[first]) != std::string_view::npos) return DateOrder::kDayFirst;
  return std::string_view("yYF").find(format[first]) != std::string_view::npos ? DateOrder::kYearFirst
                                                                               : DateOrder::kMonthFirst;
}

std::optional<double> parse_date(std::string_view text, DateOrder order) {
  Cursor cursor(text);
  const auto day = take_date(cursor, order);
  if (!day) return take_time(Cursor(text));
  if (cursor.done()) return day;
  const auto time = cursor.take_any_of("T ,_:") ? take_time(cursor) : std::nullopt;
  return time ? std::optional(*day + *time) : std::nullopt;
}

bool is_date(std::string_view text) {
  return parse_date(text, DateOrder::kDayFirst) || parse_date(text, DateOrder::kMonthFirst);
}

DateOrder date_order_shown(std::string_view text) {
  const bool day_first = parse_date(text, DateOrder::kDayFirst).has_value();
  if (day_first == parse_date(text, DateOrder::kMonthFirst).has_value()) return DateOrder::kUnknown;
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
