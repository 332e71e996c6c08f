// What a date library does for us: explicit patterns, and the rules of named zones.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace trainer {

// A date or time as it is written, before its zone is looked up.
struct WrittenTime {
  std::optional<double> day = {};  // seconds from 1970 to its start
  std::optional<int> seconds = {};
  double fraction = 0;
  std::optional<int> offset = {};  // seconds east of UTC
  std::string zone = {};           // a name, where there is no offset
  bool by_order = false;           // another order of day, month and year would read it otherwise

  [[nodiscard]] double local() const { return day.value_or(0) + seconds.value_or(0); }
};

// Patterns are strptime's, with Python's %f and %-d. A missing day or month is the first.
std::optional<WrittenTime> match_pattern(std::string_view text, const std::string& pattern);
// Some time, spelt by the pattern; empty if the library cannot follow it.
std::string pattern_example(const std::string& pattern);

// Such as CET, CST or Europe/Berlin.
bool is_zone_name(std::string_view word);
// The abbreviations that have one usual meaning, with a space between, for each number of minutes east of UTC.
std::span<const std::pair<int, std::string_view>> fixed_zones();
bool is_known_region(const std::string& region);
// Seconds east of UTC at the `local` time in the zone `name`, or in the region `home` if no name is given. `home` also
// says what its own abbreviations mean. Nothing if the name is unknown or ambiguous.
std::optional<int> zone_offset(const std::string& name, const std::string& home, double local);

}  // namespace trainer
