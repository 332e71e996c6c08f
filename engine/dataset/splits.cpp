// Folds and held-out rows. Both divide *units*: whole groups if there are groups, otherwise rows.
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "engine/base/log.h"
#include "engine/dataset/named_set.h"
#include "shaders/common/random.h"

namespace trainer {
namespace {

std::size_t unit_count(const Dataset& data) {
  return data.group_starts.empty() ? data.row_count : data.group_starts.size() - 1;
}

// Calls visit(first_row, end_row).
template <typename Visit>
void for_each_unit(const Dataset& data, const Visit& visit) {
  const bool grouped = !data.group_starts.empty();
  for (u32 unit = 0; unit < unit_count(data); ++unit) {
    visit(grouped ? data.group_starts[unit] : unit, grouped ? data.group_starts[unit + 1] : unit + 1);
  }
}

// Units that are dealt out together: those of one label, or all of them.
struct Stratum {
  u32 size = 0;
  u32 first = 0;  // the sizes of the strata before it
  u32 dealt = 0;
};

// Gives each row part_of(stratum, place), where `place` is its unit's in a shuffle of the stratum.
template <typename Part, typename PartOf>
std::vector<Part> deal_shuffled(const Dataset& data, bool stratified, i64 seed, const PartOf& part_of) {
  const bool by_label = stratified && data.group_starts.empty();
  std::map<double, Stratum> strata;
  for_each_unit(data, [&](u32 row, u32) { ++strata[by_label ? data.labels[row] : 0].size; });
  u32 total = 0;
  for (auto& [label, stratum] : strata) {
    stratum.first = total;
    total += stratum.size;
  }
  const u64 key = draw_key(static_cast<u64>(seed), kDrawHoldOut, 0);
  std::vector<Part> parts(data.row_count);
  for_each_unit(data, [&](u32 row, u32 end) {
    Stratum& stratum = strata[by_label ? data.labels[row] : 0];
    const u32 place = shuffled(subkey(key, stratum.first), stratum.dealt++, stratum.size);
    std::fill(parts.begin() + row, parts.begin() + end, part_of(stratum, place));
  });
  return parts;
}

// A group that begins before a row of an earlier part would be judged by a model that has seen its future.
template <typename Part>
void leave_out_straddlers(const NamedSet& table, std::size_t part_count, std::vector<Part>& parts) {
  std::vector<double> latest_before(part_count + 1, -std::numeric_limits<double>::infinity());
  for (std::size_t row = 0; row < parts.size(); ++row) {
    latest_before[parts[row] + 1U] = max(latest_before[parts[row] + 1U], table.times[row]);
  }
  for (std::size_t part = 1; part < part_count; ++part) {
    latest_before[part] = max(latest_before[part], latest_before[part - 1]);
  }
  std::size_t later_rows = 0;
  std::size_t left_out = 0;
  for_each_unit(table.data, [&](u32 row, u32 end) {
    later_rows += parts[row] > 0 ? end - row : 0;
    if (std::ranges::min(table.times.subspan(row, end - row)) >= latest_before[parts[row]]) return;
    left_out += end - row;
    std::fill(parts.begin() + row, parts.begin() + end, std::numeric_limits<Part>::max());
  });
  if (2 * left_out > later_rows) {
    fail(Fault::kUsage,
         "the groups of data.group overlap in data.time, so a split cannot both keep them whole and hold out only the "
         "latest rows; unset data.group to judge on the future, or data.time to judge on unseen groups");
  }
  if (left_out > 0) info("{} rows are left out, as their data.group spans a cut in data.time", left_out);
}

// Gives each row the number of `starts`, which are ascending places in time order, that its unit has reached.
// A group's time is that of its latest row. Equal times stay together.
template <typename Part>
std::vector<Part> deal_by_time(const NamedSet& table, const std::vector<std::size_t>& starts) {
  const auto time_of = [&](u32 row, u32 end) { return std::ranges::max(table.times.subspan(row, end - row)); };
  std::vector<double> times;
  for_each_unit(table.data, [&](u32 row, u32 end) { times.push_back(time_of(row, end)); });
  std::vector<double> bounds;
  for (const std::size_t start : starts) {
    std::ranges::nth_element(times, times.begin() + static_cast<std::ptrdiff_t>(start));
    bounds.push_back(times[start]);
  }
  std::vector<Part> parts(table.data.row_count);
  for_each_unit(table.data, [&](u32 row, u32 end) {
    const auto part = static_cast<Part>(std::ranges::upper_bound(bounds, time_of(row, end)) - bounds.begin());
    std::fill(parts.begin() + row, parts.begin() + end, part);
  });
  if (!table.data.group_starts.empty()) leave_out_straddlers(table, starts.size() + 1, parts);
  return parts;
}

}  // namespace

std::vector<u32> assign_folds(const NamedSet& table, u32 fold_count, bool stratified, i64 seed) {
  if (table.times.empty()) {
    return deal_shuffled<u32>(table.data, stratified, seed,
                              [&](const Stratum& stratum, u32 place) { return (stratum.first + place) % fold_count; });
  }
  std::vector<std::size_t> starts;
  for (u32 fold = 1; fold < fold_count; ++fold) starts.push_back(unit_count(table.data) * fold / fold_count);
  return deal_by_time<u32>(table, starts);
}

std::vector<u8> choose_held_out(const NamedSet& table, double share, bool stratified, i64 seed) {
  const auto part_of = [share](std::size_t count) {
    return static_cast<std::size_t>(std::llround(share * static_cast<double>(count)));
  };
  if (!table.times.empty()) {
    const std::size_t count = unit_count(table.data);
    return deal_by_time<u8>(table, {count - max<std::size_t>(1, part_of(count))});
  }
  return deal_shuffled<u8>(table.data, stratified, seed, [&](const Stratum& stratum, u32 place) -> u8 {
    // Rounding the running total keeps the whole share exact. Every class keeps a row to train on.
    const std::size_t held = part_of(stratum.first + stratum.size) - part_of(stratum.first);
    return place < min<std::size_t>(held, stratum.size - 1) ? 1 : 0;
  });
}

std::array<std::vector<u32>, 2> hold_out_rows(const NamedSet& table, double share, bool stratified, i64 seed,
                                              const std::string& key) {
  const std::vector<u8> held = choose_held_out(table, share, stratified, seed);
  std::array<std::vector<u32>, 2> parts;
  for (u32 row = 0; row < held.size(); ++row) {
    if (held[row] < parts.size()) parts[held[row]].push_back(row);
  }
  if (parts[0].empty() || parts[1].empty()) {
    fail(Fault::kData, "{} leaves no row to {}; there are too few {}", key, parts[0].empty() ? "train on" : "hold out",
         !table.times.empty() ? "distinct times" : (table.data.group_starts.empty() ? "rows" : "groups"));
  }
  return parts;
}

}  // namespace trainer
