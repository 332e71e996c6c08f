// Dates and times in their usual spellings. An instant is in seconds since 1970 in UTC; a month is its first day, and a
// time with no date lies on the first day of all.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/columns/notation.h"

namespace trainer {

inline constexpr double kSecondsPerDay = 86400;
inline constexpr int kSecondsPerHour = 3600;

struct DateStyle {
  DateOrder order = DateOrder::kUnknown;
  DateOrder fallback = DateOrder::kUnknown;  // for the cells that `order` leaves open
  std::string pattern = {};
  bool pattern_is_usual = false;  // so that the quicker parser of usual spellings can go first
  std::string zone = {};          // of times that name none; otherwise UTC
};

// From data.date_format and data.time_zone.
DateStyle make_date_style(const std::string& format, const std::string& zone);
DateOrder parse_date_order(std::string_view format);

struct DateCell {
  std::optional<double> instant = {};
  TimeForm form = TimeForm::kDay;
  bool shifted = false;  // its zone is not UTC
  bool by_order = false;
  bool by_pattern = false;
  std::string open_zone = {};  // if that is why there is no instant
};

// These take trimmed text. An ambiguous cell gives no instant.
DateCell read_date(std::string_view text, const DateStyle& style);
std::optional<double> parse_date(std::string_view text, DateOrder order);
// Under some order.
bool is_date(std::string_view text, const DateStyle& style = {});
// Whether it is one date with the day first, and another with the month first.
bool needs_date_order(std::string_view text);
// The only order under which `text` is a date, if there is just one.
DateOrder date_order_shown(std::string_view text);

// Ticks count from 1970, and ticks_per_second is a power of ten. The instant is that which the text gives.
double instant_of(i64 ticks, i64 ticks_per_second);
std::string time_text(i64 ticks, i64 ticks_per_second);
std::string day_text(i64 day);

}  // namespace trainer
