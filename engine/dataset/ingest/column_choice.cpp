#include "engine/dataset/ingest/column_choice.h"

#include <algorithm>
#include <optional>

#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/columns/derivation.h"

namespace trainer {
namespace {

bool has_column(const ColumnSource& source, const std::string& name) {
  const std::string folded = folded_name(name);
  return std::ranges::any_of(source.column_names({name}),
                             [&](const std::string& own) { return folded_name(own) == folded; });
}

// What a name such as "sched.hour" stands for, unless a column has that name.
std::optional<NamedPart> part_named(const ColumnSource& source, const std::string& name) {
  const std::size_t dot = name.rfind('.');
  for (const DatePart part : kDateParts) {
    if (dot == std::string::npos || name.substr(dot + 1) != date_part_name(part) || has_column(source, name)) continue;
    return NamedPart{source.spelling_of(name.substr(0, dot)), part};
  }
  return std::nullopt;
}

std::vector<NamedPart> bound_parts(const ColumnSource& source, const std::vector<std::string>& names) {
  std::vector<NamedPart> parts;
  for (const std::string& name : names) {
    if (const auto part = part_named(source, name)) parts.push_back(*part);
  }
  return parts;
}

// An index that the sample lacks would get no split. Where they are few, they stay, so that places are indices.
std::vector<std::string> candidate_names(const ColumnSource& source, const RowList& sample, const LoadRequest& request,
                                         const std::vector<std::string>& asked, Schema& schema) {
  constexpr std::size_t kMostUnusedIndices = 4096;
  const auto [first, last] = source.index_range();
  if (!source.heading().indexed || request.keeps_every_index || !request.data.features.empty() ||
      last <= kMostUnusedIndices) {
    return source.column_names(asked);
  }
  const std::vector<u32> used = source.indices_in(sample);
  if (last - first + 1 <= used.size() + kMostUnusedIndices) return source.column_names(asked);
  info("{}: {} of the indices up to {} occur, and only those are features", source.name(), used.size(), last);
  schema.index_range = {first, last};
  std::vector<std::string> names;
  for (const u32 index : used) names.push_back(fmt::format("f{}", index));
  return names;
}

}  // namespace

ColumnNames bound_names(const ColumnSource& source, const std::vector<std::string>& names) {
  ColumnNames bound;
  for (const std::string& name : names) {
    if (part_named(source, name) || (names_derived_feature(name) && !has_column(source, name))) continue;
    bound.insert(source.spelling_of(name));
  }
  return bound;
}

FeatureChoice::FeatureChoice(const ColumnSource& source, const DataOptions& data)
    : whole_(bound_names(source, data.features)),
      wanted_(bound_parts(source, data.features)),
      unwanted_(bound_parts(source, data.ignore)),
      texts_(bound_names(source, data.text)),
      finds_text_(data.finds_text) {}

ColumnNames FeatureChoice::wanted_columns() const {
  ColumnNames columns = whole_;
  for (const NamedPart& named : wanted_) columns.insert(named.column);
  return columns;
}

bool FeatureChoice::takes(const NamedPart& named) const {
  if (wanted_.empty() || whole_.contains(named.column)) return std::ranges::count(unwanted_, named) == 0;
  return std::ranges::count(wanted_, named) > 0;
}

void FeatureChoice::require_no_part_of(const std::string& column) const {
  for (const auto* parts : {&wanted_, &unwanted_}) {
    const auto named = std::ranges::find(*parts, column, &NamedPart::column);
    if (named == parts->end()) continue;
    fail(Fault::kUsage, "{} has no part \"{}\", as it does not hold dates; name the column itself", in_quotes(column),
         date_part_name(named->part));
  }
}

std::vector<SampledColumn> choose_columns(ColumnSource& source, const RowList& sample, const LoadRequest& request,
                                          Schema& schema) {
  const DataOptions& data = request.data;
  const FeatureChoice choice(source, data);
  const ColumnNames wanted = choice.wanted_columns();
  for (const std::string& name : data.features) {
    if (!names_derived_feature(name) || has_column(source, name)) continue;
    fail(Fault::kUsage,
         "data.features lists {}; list its column, and ask for it in data.target_statistics or data.text",
         in_quotes(name));
  }
  const ColumnNames categorical = bound_names(source, data.categorical);
  const ColumnNames numeric = bound_names(source, data.numeric);
  const ColumnNames dates = bound_names(source, data.dates);
  ColumnNames unwanted = bound_names(source, data.ignore);
  if (wanted.contains(schema.label)) {
    fail(Fault::kUsage, "data.features lists the label {}; remove it", in_quotes(schema.label));
  }
  unwanted.insert(schema.more_labels.begin(), schema.more_labels.end());
  unwanted.insert({schema.label, schema.weight, schema.group, schema.init_score, schema.event});
  if (!data.time_features) unwanted.insert(schema.time);

  std::vector<SampledColumn> columns;
  std::vector<std::string> asked;
  for (const ColumnNames* names : {&wanted, &categorical, &numeric, &dates, &choice.texts()})
    asked.insert(asked.end(), names->begin(), names->end());
  for (const std::string& name : candidate_names(source, sample, request, asked, schema)) {
    if (wanted.empty() ? unwanted.contains(name) : !wanted.contains(name)) continue;
    SampledColumn& column = columns.emplace_back(SampledColumn{source.bind(name, Role::kFeature), {}});
    if (numeric.contains(name) || source.heading().indexed) column.declared = CellType::kNumber;
    if (dates.contains(name)) column.declared = CellType::kDate;
    if (categorical.contains(name) || choice.texts().contains(name)) column.declared = CellType::kText;
  }
  return columns;
}

}  // namespace trainer
