// Dates and times in their usual spellings. An instant is in seconds since 1970 in UTC; a time with no zone
// is taken as UTC, and a time with no date lies on the first day.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "shaders/common/portable.h"

namespace trainer {

inline constexpr double kSecondsPerDay = 86400;
inline constexpr int kSecondsPerHour = 3600;

// How to read 01/02/2024. Under kUnknown each cell must speak for itself.
enum class DateOrder : u8 { kUnknown, kDayFirst, kMonthFirst, kYearFirst };

// From data.date_format.
DateOrder parse_date_order(std::string_view format);

// These take trimmed text. An ambiguous cell gives nothing.
std::optional<double> parse_date(std::string_view text, DateOrder order);
// Under some order.
bool is_date(std::string_view text);
// The only order under which `text` is a date, if there is just one.
DateOrder date_order_shown(std::string_view text);

// Ticks count from 1970, and ticks_per_second is a power of ten. The instant is that which the text gives.
double instant_of(i64 ticks, i64 ticks_per_second);
std::string time_text(i64 ticks, i64 ticks_per_second);
std::string day_text(i64 day);

}  // namespace trainer
