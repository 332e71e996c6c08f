#include "engine/columns/schema.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "engine/base/bytes.h"
#include "engine/base/sections.h"
#include "engine/columns/derivation.h"
#include "engine/columns/limits.h"

namespace trainer {
namespace {

constexpr u32 kSchemaVersion = 2;
constexpr std::size_t kLeastFeatureBytes = 4 * sizeof(u64) + 3 + sizeof(FeatureSummary);

Feature read_feature(ByteReader& reader) {
  Feature feature;
  feature.name = reader.get_text();
  feature.column = reader.get_text();
  feature.kind = reader.get<FeatureKind>();
  feature.date_part = reader.get<DatePart>();
  feature.edges = reader.get_array<double>();
  feature.has_missing_bin = reader.get_flag();
  feature.categories = reader.get_texts();
  feature.summary = reader.get<FeatureSummary>();

  reader.require(feature.kind <= FeatureKind::kCategorical && feature.date_part <= DatePart::kHour, "feature type");
  reader.require(feature.categorical() ? feature.edges.empty() && feature.date_part == DatePart::kNotDate
                                       : feature.categories.empty(),
                 "feature bins");
  reader.require(std::ranges::all_of(feature.edges, [](double edge) { return std::isfinite(edge); }) &&
                     std::ranges::adjacent_find(feature.edges, std::greater_equal()) == feature.edges.end(),
                 "bin edges");
  return feature;
}

bool is_read_as_imported(const Feature& feature) {
  return feature.match != CategoryMatch::kText || feature.absent_is_missing;
}

void write_imported_reading(ByteWriter& writer, const Schema& schema) {
  for (const Feature& feature : schema.features) {
    writer.put(feature.match);
    writer.put_flag(feature.absent_is_missing);
  }
}

void read_imported_reading(ByteReader& reader, Schema& schema) {
  for (Feature& feature : schema.features) {
    feature.match = reader.get<CategoryMatch>();
    feature.absent_is_missing = reader.get_flag();
    reader.require(feature.match <= CategoryMatch::kCode, "how categories are matched");
  }
}

void read_index_range(ByteReader& reader, Schema& schema) {
  const std::vector<u32>& range = schema.index_range = reader.get_array<u32>();
  reader.require(range.size() == 2 && range[0] <= range[1] && range[1] <= kMaxColumns, "the range of indices");
}

}  // namespace

u32 Feature::other_bin() const {
  const auto found = std::ranges::find(categories, kOtherCategory);
  return found == categories.end() ? 0 : static_cast<u32>(found - categories.begin()) + 1;
}

u32 Feature::bin_count() const {
  return static_cast<u32>(categorical() ? categories.size() + 1 : edges.size() + (has_missing_bin ? 2 : 1));
}

u32 Feature::missing_bin() const {
  if (categorical()) return 0;
  return has_missing_bin ? bin_count() - 1 : kNone;
}

u32 Feature::bin_of(double value) const {
  if (std::isnan(value)) return missing_bin() == kNone ? bin_of(0) : missing_bin();
  if (categorical()) return value >= 0 && value < bin_count() ? static_cast<u32>(value) : 0;
  return static_cast<u32>(std::ranges::lower_bound(edges, value) - edges.begin());
}

std::optional<u32> Schema::find_feature(std::string_view name) const {
  const auto found = std::ranges::find(features, name, &Feature::name);
  if (found == features.end()) return std::nullopt;
  return static_cast<u32>(found - features.begin());
}

void write_schema_core(ByteWriter& writer, const Schema& schema) {
  writer.put_count(schema.features.size());
  for (const Feature& feature : schema.features) {
    writer.put_text(feature.name);
    writer.put_text(feature.column);
    writer.put(feature.kind);
    writer.put(feature.date_part);
    writer.put_array(feature.edges);
    writer.put_flag(feature.has_missing_bin);
    writer.put_texts(feature.categories);
    writer.put(feature.summary);
  }
  for (const std::string* column : {&schema.label, &schema.weight, &schema.group, &schema.init_score, &schema.time}) {
    writer.put_text(*column);
  }
  writer.put_texts(schema.classes);
  writer.put_texts(schema.missing);
}

Schema read_schema_core(ByteReader& reader) {
  Schema schema;
  schema.features.resize(reader.get_count(kLeastFeatureBytes));
  for (Feature& feature : schema.features) feature = read_feature(reader);
  for (std::string* column : {&schema.label, &schema.weight, &schema.group, &schema.init_score, &schema.time}) {
    *column = reader.get_text();
  }
  schema.classes = reader.get_texts();
  schema.missing = reader.get_texts();
  reader.require(schema.classes.size() != 1, "classes");
  return schema;
}

void write_schema(ByteWriter& writer, const Schema& schema) {
  writer.put(kSchemaVersion);
  write_schema_core(writer, schema);
  SectionWriter sections;
  if (std::ranges::any_of(schema.features, is_read_as_imported)) {
    write_imported_reading(sections.add("imported_reading"), schema);
  }
  if (!schema.index_range.empty()) sections.add("index_range").put_array(schema.index_range);
  if (!schema.notations.empty()) write_notations(sections.add("notations"), schema.notations);
  if (has_derived_features(schema)) write_derivations(sections.add("derived"), schema.features);
  if (!schema.more_labels.empty()) {
    sections.add("labels").put_texts(schema.more_labels);
    sections.add("labels").put_flag(schema.labels_are_answers);
  }
  if (!schema.event.empty()) sections.add("event").put_text(schema.event);
  if (schema.init_score_is_exposure) sections.add("exposure");
  sections.write(writer);
}

Schema read_schema(ByteReader& reader) {
  if (const auto version = reader.get<u32>(); version != kSchemaVersion) {
    fail(Fault::kData, "{} has schema version {}, but this program reads up to {}; it needs a newer trainer",
         reader.source(), version, kSchemaVersion);
  }
  Schema schema = read_schema_core(reader);
  read_sections(reader, {{"derived", [&](ByteReader& part) { read_derivations(part, schema.features); }},
                         {"imported_reading", [&](ByteReader& part) { read_imported_reading(part, schema); }},
                         {"index_range", [&](ByteReader& part) { read_index_range(part, schema); }},
                         {"notations", [&](ByteReader& part) { schema.notations = read_notations(part); }},
                         {"event", [&](ByteReader& section) { schema.event = section.get_text(); }},
                         {"labels",
                          [&](ByteReader& section) {
                            schema.more_labels = section.get_texts();
                            schema.labels_are_answers = section.get_flag();
                            section.require(schema.classes.empty(), "classes beside several labels");
                          }},
                         {"exposure", [&](ByteReader& /*section*/) { schema.init_score_is_exposure = true; }}});
  return schema;
}

}  // namespace trainer
