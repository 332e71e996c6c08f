#include "engine/columns/derivation.h"

#include <array>
#include <chrono>
#include <cmath>

namespace trainer {

CellType cell_type(const Feature& feature) {
  if (feature.categorical()) return CellType::kText;
  return feature.date_part == DatePart::kNotDate ? CellType::kNumber : CellType::kDate;
}

double date_part_of(double instant, DatePart part) {
  if (part == DatePart::kInstant || std::isnan(instant)) return instant;
  const double day_number = std::floor(instant / kSecondsPerDay);
  if (part == DatePart::kHour) return std::floor((instant - day_number * kSecondsPerDay) / kSecondsPerHour);
  const std::chrono::sys_days day{std::chrono::days(static_cast<int>(day_number))};
  if (part == DatePart::kWeekday) return std::chrono::weekday(day).iso_encoding();
  const std::chrono::year_month_day date(day);
  return part == DatePart::kMonth ? static_cast<unsigned>(date.month()) : static_cast<unsigned>(date.day());
}

std::string_view date_part_name(DatePart part) {
  static constexpr std::array<std::string_view, 6> kNames = {"", "instant", "month", "day", "weekday", "hour"};
  return kNames[static_cast<std::size_t>(part)];
}

}  // namespace trainer
