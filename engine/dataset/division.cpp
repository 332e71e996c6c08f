#include "engine/dataset/division.h"

#include <algorithm>
#include <numeric>

namespace trainer {
namespace {

// An absent array stays absent.
template <typename T>
SharedArray<T> slice_of(const SharedArray<T>& values, std::size_t first, std::size_t end) {
  return values.empty() ? values : values.slice(first, end - first);
}

NamedSet slice_table(const NamedSet& whole, std::size_t first, std::size_t end) {
  NamedSet part;
  part.data = slice_rows(whole.data, first, end);
  part.times = slice_of(whole.times, first, end);
  for (const auto& [key, scores] : whole.side_scores) {
    const std::size_t width = scores.size() / whole.data.row_count;
    part.side_scores[key] = slice_of(scores, first * width, end * width);
  }
  part.file_rows = slice_of(whole.file_rows, first, end);
  return part;
}

// Gives each member the leader's array_of(parts[member]).
template <typename ArrayOf>
auto deal_array(Team& team, std::span<const NamedSet> parts, const ArrayOf& array_of) {
  using T = typename std::invoke_result_t<ArrayOf, const NamedSet&>::value_type;
  std::vector<std::string_view> outgoing(team.size());
  std::ranges::transform(parts, outgoing.begin(),
                         [&](const NamedSet& part) { return Team::bytes_of<T>(array_of(part)); });
  std::vector<T> values;
  Team::append_values(team.exchange(outgoing).front(), values);
  return SharedArray<T>(std::move(values));
}

}  // namespace

std::vector<std::size_t> cut_rows(const Dataset& data, std::span<const double> shares) {
  std::vector<std::size_t> cuts = cut_count(data.row_count, shares);
  for (std::size_t& cut : std::span(cuts).subspan(1)) {
    cut = max<std::size_t>(cut, 1);
    if (!data.group_starts.empty()) cut = *std::ranges::lower_bound(data.group_starts, cut);
  }
  return cuts;
}

Dataset slice_rows(const Dataset& data, std::size_t first, std::size_t end) {
  Dataset part = data;
  part.row_count = end - first;
  part.first_row += static_cast<u32>(first);
  if (data.layout) part.bins = slice_of(data.bins, first * data.layout->row_bytes(), end * data.layout->row_bytes());
  part.sparse_starts = slice_of(data.sparse_starts, first, end + 1);
  part.values = slice_of(data.values, first * data.values_per_row(), end * data.values_per_row());
  part.labels = slice_of(data.labels, first, end);
  part.more_labels = slice_of(data.more_labels, first * data.more_label_count(), end * data.more_label_count());
  part.weights = slice_of(data.weights, first, end);
  part.init_scores = slice_of(data.init_scores, first, end);
  part.row_numbers = slice_of(data.row_numbers, first, end);
  std::vector<u32> starts(std::ranges::lower_bound(data.group_starts, first),
                          std::ranges::upper_bound(data.group_starts, end));
  for (u32& start : starts) start -= static_cast<u32>(first);
  part.group_starts = SharedArray<u32>(std::move(starts));
  return part;
}

NamedSet own_rows(const Division& division, const NamedSet& whole) {
  const auto& [team, shares] = division;
  if (!division.is_divided()) return whole;
  const std::vector<std::size_t> cuts = cut_rows(whole.data, shares);
  return slice_table(whole, cuts[team->rank()], cuts[team->rank() + 1]);
}

NamedSet deal_rows(const Division& division, const NamedSet& whole) {
  const auto& [team, shares] = division;
  const std::vector<std::size_t> cuts =
      team->concatenate(team->leads() ? cut_rows(whole.data, shares) : std::vector<std::size_t>());
  std::vector<NamedSet> parts;
  for (std::size_t member = 0; member < team->size() && team->leads(); ++member) {
    parts.push_back(slice_table(whole, cuts[member], cuts[member + 1]));
  }
  NamedSet own;
  Dataset& data = own.data;
  data.first_row = static_cast<u32>(cuts[team->rank()]);
  data.row_count = cuts[team->rank() + 1] - data.first_row;
  for (const auto array : {&Dataset::labels, &Dataset::more_labels, &Dataset::weights, &Dataset::init_scores}) {
    data.*array = deal_array(*team, parts, [&](const NamedSet& part) { return part.data.*array; });
  }
  for (const auto array : {&Dataset::group_starts, &Dataset::row_numbers}) {
    data.*array = deal_array(*team, parts, [&](const NamedSet& part) { return part.data.*array; });
  }
  own.file_rows = deal_array(*team, parts, [](const NamedSet& part) { return part.file_rows; });
  if (own.file_rows.empty()) {
    std::vector<u32> rows(data.row_count);
    std::iota(rows.begin(), rows.end(), data.first_row);
    own.file_rows = SharedArray<u32>(std::move(rows));
  }
  return own;
}

}  // namespace trainer
