#include "engine/dataset/ingest/features.h"

#include <algorithm>
#include <optional>
#include <unordered_set>
#include <utility>

#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/columns/feature_reader.h"
#include "engine/dataset/bins/edges.h"
#include "engine/dataset/ingest/column_choice.h"
#include "engine/dataset/ingest/sample.h"

namespace trainer {
namespace {

// The values that `feature` takes from a sampled column. `storage` holds them if they are not the column's own.
ValueSample values_of(const ColumnSample& sample, const Feature& feature, std::vector<double>& storage) {
  if (feature.date_part <= DatePart::kInstant) return {sample.values, sample.zeros(), sample.missing};
  storage = sample.values;
  storage.resize(storage.size() + sample.zeros());
  for (double& value : storage) value = date_part_of(value, feature.date_part);
  const std::size_t zeros = std::erase(storage, 0.0);
  sort_values(storage);
  return {storage, zeros, sample.missing};
}

BinUsage usage_of(const std::vector<std::size_t>& counts, std::size_t row_count) {
  const auto most = std::ranges::max_element(counts);
  return {static_cast<u32>(most - counts.begin()), 1 - static_cast<double>(*most) / static_cast<double>(row_count)};
}

BinUsage category_usage(const ColumnSample& sample, const Feature& feature) {
  std::vector<std::size_t> counts = {sample.row_count};
  for (const std::string& category : feature.categories) {
    const auto found = sample.texts.find(category);
    counts.push_back(found == sample.texts.end() ? 0 : found->second);
    counts.front() -= counts.back();
  }
  return usage_of(counts, sample.row_count);
}

// The most frequent first. As in LightGBM, more than max_bin are kept if 99% of the cells need more.
std::vector<std::string> choose_categories(const ColumnSample& sample, const BinOptions& options) {
  std::vector<std::pair<std::string_view, std::size_t>> ranked(sample.texts.begin(), sample.texts.end());
  std::ranges::sort(ranked, [](const auto& left, const auto& right) {
    return left.second != right.second ? left.second > right.second : left.first < right.first;
  });
  std::vector<std::string> categories;
  std::size_t covered = 0;
  for (const auto& [text, count] : ranked) {
    const std::size_t bin_count = categories.size() + 1;
    const bool enough = std::cmp_greater_equal(bin_count, options.max_bin) && covered * 100 >= sample.filled() * 99;
    const bool rare = std::cmp_less(count, options.min_data_in_bin) && categories.size() >= 2;
    if (enough || rare || bin_count == kMaxCategoryBins) break;
    categories.emplace_back(text);
    covered += count;
  }
  return categories;
}

// What one column gives: no feature if it is left out, and several if it holds dates.
struct Learnt {
  std::vector<Feature> features;
  std::vector<BinUsage> usage;
  Notation notation;
  Doubt doubt;
  bool left_out = false;

  Feature& add(const std::string& column) {
    Feature& feature = features.emplace_back();
    feature.name = feature.column = column;
    return feature;
  }

  void add_numeric(const std::string& column, DatePart part, const ColumnSample& sample, const BinOptions& options) {
    Feature& feature = add(column);
    feature.date_part = part;
    if (part != DatePart::kNotDate) feature.name.append(".").append(date_part_name(part));
    std::vector<double> storage;
    const ValueSample values = values_of(sample, feature, storage);
    choose_edges(values, options, feature);
    usage.push_back(usage_of(count_bins(values, feature), sample.row_count));
  }

  // A text's words need the labels, and come later.
  void add_length(const std::string& column, const ColumnSample& texts, const BinOptions& options) {
    ColumnSample lengths;
    lengths.row_count = texts.row_count;
    for (const auto& [text, count] : texts.texts)
      lengths.values.insert(lengths.values.end(), count, static_cast<double>(text.size()));
    sort_values(lengths.values);
    add_numeric(column, DatePart::kNotDate, lengths, options);
    features.back().name += ".length";
    features.back().derived = std::make_shared<const Derivation>();
  }

  void add_categorical(const std::string& column, const ColumnSample& sample, const BinOptions& options) {
    Feature& feature = add(column);
    feature.kind = FeatureKind::kCategorical;
    feature.categories = choose_categories(sample, options);
    usage.push_back(category_usage(sample, feature));
  }
};

Learnt learn_column(const SampledColumn& column, const ColumnSample& sample, const BinOptions& options,
                    const FeatureChoice& choice) {
  const std::string& name = column.column.name;
  ColumnType type = column.declared == CellType::kText ? ColumnType::kCategorical : ColumnType::kNumeric;
  if (column.declared == CellType::kDate) type = ColumnType::kDate;
  if (!column.declared) type = classify(name, sample);
  Learnt learnt;
  learnt.doubt = sample.doubt;
  if (type != ColumnType::kEmpty && type != ColumnType::kIdentifier) learnt.notation = sample.notation;
  if (type != ColumnType::kDate) choice.require_no_part_of(name);
  const bool is_found_text = type == ColumnType::kIdentifier && choice.finds_text() && holds_sentences(sample);
  learnt.left_out = type == ColumnType::kIdentifier && !is_found_text;
  if (is_found_text || choice.texts().contains(name)) {
    learnt.add_length(name, sample, options);
  } else if (type == ColumnType::kDate) {
    for (const DatePart part : kDateParts) {
      if (choice.takes({name, part})) learnt.add_numeric(name, part, sample, options);
    }
  } else if (type == ColumnType::kCategorical || type == ColumnType::kEmpty) {
    // As a feature without categories, an empty column accepts whatever later files hold.
    learnt.add_categorical(name, sample, options);
  } else if (type != ColumnType::kIdentifier) {
    // A mixed column is refused when its first stray cell is read.
    learnt.add_numeric(name, DatePart::kNotDate, sample, options);
  }
  return learnt;
}

void warn_of_guesses(const std::vector<SampledColumn>& columns, const std::vector<Learnt>& learnt) {
  std::vector<std::string> left_out;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::string& name = columns[i].column.name;
    if (const Doubt& doubt = learnt[i].doubt; !doubt.cause.empty()) {
      warn(Fault::kData, "{} {}, so it is {}; {}, or list the column in data.categorical", in_quotes(name), doubt.cause,
           learnt[i].features.empty() ? "left out" : "categorical", doubt.remedy);
    } else if (learnt[i].left_out) {
      left_out.push_back(name);
    } else if (const std::vector<std::string>& words = learnt[i].notation.missing_words; !words.empty()) {
      warn(Fault::kData,
           "{} has values but for {}, which is read as missing; list that in data.missing to agree, or the column in "
           "data.categorical",
           in_quotes(name), quoted_list(words));
    }
  }
  if (left_out.empty()) return;
  warn(Fault::kData,
       "left out as ids or free text: {}; list a column in data.ignore to agree, or in data.text, data.categorical or "
       "data.numeric to use it",
       quoted_list(left_out));
}

void check_feature_names(const ColumnSource& source, const std::vector<Feature>& features) {
  if (features.empty()) fail(Fault::kData, "{}: no column is left to learn from", source.name());
  std::unordered_set<std::string_view> seen;
  for (const Feature& feature : features) {
    if (seen.insert(feature.name).second) continue;
    fail(Fault::kData, "{}: {} is both a column and a part of a date; rename it or list it in data.ignore",
         source.name(), in_quotes(feature.name));
  }
}

// Returns whether all found room.
bool add_new_categories(const ColumnSample& sample, const BinOptions& options, Feature& feature) {
  const std::vector<std::string> earlier = feature.categories;
  const CategoryFinder finder(earlier);
  std::unordered_set<std::string> known(earlier.begin(), earlier.end());
  for (const std::string& text : choose_categories(sample, options)) {
    const std::string spelling = category_spelling(feature, text);
    if (spelling.empty() || finder.find(text) != kNone || !known.insert(spelling).second) continue;
    if (feature.bin_count() >= kMaxCategoryBins) return false;
    feature.categories.push_back(spelling);
  }
  return true;
}

// A column that was empty has no split yet, so it may become anything that is one feature.
bool was_empty(const Feature& feature) { return feature.categorical() && feature.categories.empty(); }

// A sparse table's new indices follow the model's own.
void add_new_indices(const ColumnSource& source, const RowList& sample, const LoadRequest& request, Schema& schema) {
  if (!source.heading().indexed || !request.data.features.empty()) return;
  ColumnNames known = bound_names(source, request.data.ignore);
  known.insert({schema.weight, schema.group, schema.init_score, schema.time});
  for (const Feature& feature : schema.features) known.insert(feature.column);
  for (const u32 index : source.indices_in(sample)) {
    const std::string name = fmt::format("f{}", index);
    if (known.contains(name)) continue;
    Feature feature;
    feature.name = feature.column = name;
    feature.absent_is_missing = schema.features.front().absent_is_missing;
    schema.features.push_back(feature);
    if (!schema.index_range.empty())
      schema.index_range = {min(schema.index_range[0], index), max(schema.index_range[1], index)};
  }
}

void explain_fixed_columns(const ColumnSource& source, const DataOptions& data, const Schema& schema) {
  const ColumnNames wanted = FeatureChoice(source, data).wanted_columns();
  const ColumnNames ignored = bound_names(source, data.ignore);
  ColumnNames known = {schema.label, schema.weight, schema.group, schema.init_score, schema.time, schema.event};
  known.insert(schema.more_labels.begin(), schema.more_labels.end());
  std::vector<std::string> kept;
  for (const Feature& feature : schema.features) {
    const std::string name = source.spelling_of(feature.column);
    if (known.insert(name).second && (wanted.empty() ? ignored.contains(name) : !wanted.contains(name))) {
      kept.push_back(name);
    }
  }
  if (!kept.empty()) {
    warn(Fault::kUsage,
         "leaving out {} has no effect, as train.input_model has them as features; train afresh to do so",
         quoted_list(kept));
  }
  std::vector<std::string> unused = source.heading().indexed ? std::vector<std::string>() : source.column_names();
  std::erase_if(unused, [&](const std::string& name) {
    return known.contains(name) || (wanted.empty() ? ignored.contains(name) : !wanted.contains(name));
  });
  if (!unused.empty()) info("not used, as train.input_model has no such features: {}", quoted_list(unused));
}

}  // namespace

std::vector<BinUsage> learn_features(ColumnSource& source, const RowList& sample, const LoadRequest& request,
                                     Schema& schema) {
  const std::vector<SampledColumn> columns = choose_columns(source, sample, request, schema);
  const FeatureChoice choice(source, request.data);
  std::vector<Learnt> learnt(columns.size());
  sample_columns(source, sample, columns, [&](std::size_t i, const ColumnSample& tally) {
    learnt[i] = learn_column(columns[i], tally, request.bins, choice);
  });
  warn_of_guesses(columns, learnt);
  std::vector<BinUsage> usage;
  schema.features.clear();
  for (Learnt& column : learnt) {
    if (column.notation != Notation() && !column.features.empty())
      schema.notations[column.features.front().column] = column.notation;
    std::ranges::move(column.features, std::back_inserter(schema.features));
    usage.insert(usage.end(), column.usage.begin(), column.usage.end());
  }
  check_feature_names(source, schema.features);
  return usage;
}

std::vector<BinUsage> relearn_features(ColumnSource& source, const RowList& sample, const LoadRequest& request,
                                       Schema& schema) {
  std::vector<Feature>& features = schema.features;
  for (const Feature& feature : features) static_cast<void>(source.bind(feature.column, Role::kFeature));
  explain_fixed_columns(source, request.data, schema);
  add_new_indices(source, sample, request, schema);
  std::vector<SampledColumn> columns;
  for (const Feature& feature : features) {
    columns.push_back({source.bind(feature.column, Role::kFeature),
                       was_empty(feature) ? std::nullopt : std::optional(cell_type(feature)),
                       feature.absent_is_missing});
  }
  std::vector<BinUsage> usage(features.size());
  std::vector<std::string> full(features.size());
  sample_columns(source, sample, columns, [&](std::size_t i, const ColumnSample& tally) {
    Feature& feature = features[i];
    if (was_empty(feature) && tally.filled() > 0 && tally.type != CellType::kText) {
      feature.kind = FeatureKind::kNumeric;
      feature.date_part = tally.type == CellType::kDate ? DatePart::kInstant : DatePart::kNotDate;
    }
    if (feature.categorical()) {
      if (!add_new_categories(tally, request.bins, feature)) full[i] = feature.name;
      usage[i] = category_usage(tally, feature);
      return;
    }
    std::vector<double> storage;
    const ValueSample values = values_of(tally, feature, storage);
    choose_edges(values, request.bins, feature);
    usage[i] = usage_of(count_bins(values, feature), tally.row_count);
  });
  std::erase(full, std::string());
  if (!full.empty()) {
    warn(Fault::kData, "some new categories of {} count as missing, as a column keeps {} at most; train afresh",
         quoted_list(full), kMaxCategoryBins - 1);
  }
  return usage;
}

void warn_of_constant_columns(const std::vector<Feature>& features) {
  std::vector<std::string> names;
  for (const Feature& feature : features) {
    const FeatureSummary& summary = feature.summary;
    const bool one_value = feature.categorical() ? feature.categories.size() <= 1 && summary.rare_share == 0
                                                 : feature.edges.empty() && feature.date_part <= DatePart::kInstant;
    if (one_value && !feature.derived && (summary.missing_share == 0 || summary.missing_share == 1))
      names.push_back(feature.column);
  }
  if (names.empty()) return;
  warn(Fault::kData, "constant or empty, so of no use: {}; list such columns in data.ignore", quoted_list(names));
}

}  // namespace trainer
