#include "engine/columns/calendar.h"

#include <date/tz.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "engine/base/text.h"
#include "engine/base/words.h"

namespace trainer {
namespace {

using DateFields = date::fields<std::chrono::nanoseconds>;

// Minutes east of UTC, for the abbreviations that have one usual meaning.
constexpr std::array<std::pair<int, std::string_view>, 26> kFixedZones = {{{-600, "HST"},
                                                                           {-540, "AKST"},
                                                                           {-480, "PST AKDT"},
                                                                           {-420, "PDT MST"},
                                                                           {-360, "MDT"},
                                                                           {-300, "EST"},
                                                                           {-240, "EDT"},
                                                                           {-210, "NST"},
                                                                           {-180, "BRT"},
                                                                           {-150, "NDT"},
                                                                           {0, "Z UTC GMT WET"},
                                                                           {60, "CET MEZ WAT WEST BST"},
                                                                           {120, "CEST MESZ EET CAT SAST"},
                                                                           {180, "EEST EAT MSK IDT"},
                                                                           {300, "PKT"},
                                                                           {420, "WIB"},
                                                                           {480, "HKT SGT AWST WITA"},
                                                                           {540, "JST KST WIT"},
                                                                           {570, "ACST"},
                                                                           {600, "AEST"},
                                                                           {630, "ACDT"},
                                                                           {660, "AEDT"},
                                                                           {720, "NZST"},
                                                                           {780, "NZDT"},
                                                                           {345, "NPT"},
                                                                           {-120, "BRST"}}};
constexpr std::string_view kAmbiguousZones = "CST CDT IST AST ADT GST SST";
constexpr std::string_view kAreas =
    "Africa America Antarctica Asia Atlantic Australia Canada Etc Europe Indian Pacific US";

std::optional<int> fixed_offset(std::string_view name) {
  for (const auto& [minutes, names] : kFixedZones) {
    if (has_word(names, name)) return minutes * 60;
  }
  return std::nullopt;
}

// The system's database is opened by the first call.
const date::time_zone* find_region(const std::string& name) {
  try {
    return date::locate_zone(name);
  } catch (const std::runtime_error&) {
    return nullptr;
  }
}

date::local_info rules_at(const date::time_zone& region, double local) {
  return region.get_info(date::local_seconds(std::chrono::seconds(static_cast<std::int64_t>(std::floor(local)))));
}

// Half a year on, for those who write CST in summer.
std::optional<int> offset_called(const std::string& name, const date::time_zone& region, double local) {
  constexpr double kHalfYear = 182 * 86400;
  for (const double time : {local, local + kHalfYear}) {
    const date::local_info rules = rules_at(region, time);
    if (rules.first.abbrev == name) return rules.first.offset.count();
    if (rules.second.abbrev == name) return rules.second.offset.count();
  }
  return std::nullopt;
}

// The library reads a fraction as part of %S, and takes short numbers unasked.
std::string library_pattern(std::string pattern) {
  using Change = std::pair<std::string_view, std::string_view>;
  for (const auto& [from, to] : {Change{"%S.%f", "%S"}, {"%T.%f", "%T"}, {"%-", "%"}, {"%#", "%"}, {"%:z", "%Ez"}}) {
    for (std::size_t at = 0; (at = pattern.find(from, at)) != std::string::npos; ++at) {
      pattern.replace(at, from.size(), to);
    }
  }
  return pattern;
}

// Without separators the library would take 123456 for 1234-5-6.
bool is_whole_date(std::string_view text, const std::string& pattern, const DateFields& fields) {
  if (!std::ranges::all_of(text, is_digit)) return true;
  date::fields<std::chrono::seconds> whole(fields.ymd,
                                           date::hh_mm_ss(date::floor<std::chrono::seconds>(fields.tod.to_duration())));
  std::ostringstream spelt;
  date::to_stream(spelt, pattern.c_str(), whole);
  return spelt.str() == text && fields.ymd.year() >= date::year(1700) && fields.ymd.year() <= date::year(2200);
}

}  // namespace

std::optional<WrittenTime> match_pattern(std::string_view text, const std::string& pattern) {
  constexpr auto kNoOffset = std::chrono::minutes::min();
  const std::string format = library_pattern(pattern);
  std::istringstream stream{std::string(text)};
  DateFields fields;
  WrittenTime time;
  std::chrono::minutes offset = kNoOffset;
  date::from_stream(stream, format.c_str(), fields, &time.zone, &offset);
  if (stream.fail() || stream.peek() != std::istringstream::traits_type::eof()) return std::nullopt;

  const date::year_month_day given = fields.ymd;
  const bool has_month = given.month() != date::month(0);
  // A leap year, for dates that name none.
  fields.ymd = (given.year().ok() ? given.year() : date::year(2000)) / (has_month ? given.month() : date::January) /
               (given.day() != date::day(0) ? given.day() : date::day(1));
  if (!fields.ymd.ok() || !fields.tod.in_conventional_range() || !is_whole_date(text, format, fields))
    return std::nullopt;
  if (given.year().ok() || has_month) {
    time.day = static_cast<double>(date::sys_seconds(date::sys_days(fields.ymd)).time_since_epoch().count());
  }
  if (fields.has_tod) {
    time.seconds = date::floor<std::chrono::seconds>(fields.tod.to_duration()).count();
    time.fraction = static_cast<double>(fields.tod.subseconds().count()) / 1e9;
  }
  if (offset != kNoOffset) time.offset = offset.count() * 60;
  return time.day || time.seconds ? std::optional(time) : std::nullopt;
}

std::string pattern_example(const std::string& pattern) {
  const date::sys_seconds time = date::sys_days(date::year(2011) / 2 / 3) + std::chrono::seconds(57906);
  std::ostringstream spelt;
  date::to_stream(spelt, library_pattern(pattern).c_str(), time);
  return spelt.fail() ? "" : spelt.str();
}

bool is_zone_name(std::string_view word) {
  const std::size_t slash = word.find('/');
  if (slash != std::string_view::npos) return has_word(kAreas, word.substr(0, slash));
  return fixed_offset(word) || has_word(kAmbiguousZones, word);
}

std::span<const std::pair<int, std::string_view>> fixed_zones() { return kFixedZones; }

bool is_known_region(const std::string& region) { return find_region(region) != nullptr; }

std::optional<int> zone_offset(const std::string& name, const std::string& home, double local) {
  const bool is_region = name.find('/') != std::string::npos;
  const date::time_zone* const region = is_region || !home.empty() ? find_region(is_region ? name : home) : nullptr;
  if (region == nullptr) return fixed_offset(name);
  // An hour that comes twice is taken the first time.
  if (is_region || name.empty()) return rules_at(*region, local).first.offset.count();
  if (const auto offset = offset_called(name, *region, local)) return offset;
  if (is_zone_name(name)) return fixed_offset(name);
  return rules_at(*region, local).first.offset.count();
}

}  // namespace trainer
