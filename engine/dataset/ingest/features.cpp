#include "engine/dataset/ingest/features.h"

#include <algorithm>
#include <array>
#include <unordered_set>
#include <utility>

#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/columns/feature_reader.h"
#include "engine/dataset/bins/edges.h"
#include "engine/dataset/ingest/sample.h"

namespace trainer {
namespace {

constexpr std::array kDateParts = {DatePart::kInstant, DatePart::kMonth, DatePart::kDay, DatePart::kWeekday,
                                   DatePart::kHour};

using Names = std::unordered_set<std::string>;

// As the file spells them.
Names bound_names(const ColumnSource& source, const std::vector<std::string>& names) {
  Names bound;
  for (const std::string& name : names) bound.insert(source.spelling_of(name));
  return bound;
}

// In file order, so that the order of data.features changes nothing.
std::vector<SampledColumn> choose_columns(ColumnSource& source, const DataOptions& data, const Schema& schema) {
  const Names wanted = bound_names(source, data.features);
  const Names categorical = bound_names(source, data.categorical);
  const Names numeric = bound_names(source, data.numeric);
  Names unwanted = bound_names(source, data.ignore);
  if (wanted.contains(schema.label)) {
    fail(Fault::kUsage, "data.features lists the label {}; remove it", in_quotes(schema.label));
  }
  unwanted.insert({schema.label, schema.weight, schema.group, schema.init_score, schema.time});

  std::vector<SampledColumn> columns;
  std::vector<std::string> asked;
  for (const Names* names : {&wanted, &categorical, &numeric}) asked.insert(asked.end(), names->begin(), names->end());
  for (const std::string& name : source.column_names(asked)) {
    if (wanted.empty() ? unwanted.contains(name) : !wanted.contains(name)) continue;
    SampledColumn& column = columns.emplace_back(SampledColumn{source.bind(name, Role::kFeature), {}});
    if (numeric.contains(name) || source.heading().indexed) column.declared = CellType::kNumber;
    if (categorical.contains(name)) column.declared = CellType::kText;
  }
  return columns;
}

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

// Whether `text` is a number but for a currency, a percent sign or an accountant's brackets or trailing minus.
bool is_decorated_number(std::string text) {
  const std::size_t size = text.size();
  for (const std::string_view symbol : {"$", "€", "£", "¥", "₹", "%", "(", ")"}) {
    if (const std::size_t at = text.find(symbol); at != std::string::npos) text.erase(at, symbol.size());
  }
  if (text.ends_with('-')) text.pop_back();
  return text.size() < size && (parse_number(trim(text), Decimal::kPoint) || parse_number(trim(text), Decimal::kComma));
}

// Why a column that looks numeric is text, and what to do about it; empty for plain text.
struct Doubt {
  std::string cause;
  std::string remedy;
};

Doubt doubt_text(const ColumnSample& sample) {
  const NumberShare share = count_numbers(sample);
  if (is_decorated_number(share.example)) {
    return {fmt::format("has numbers with symbols, such as {}", in_quotes(share.example)),
            "save them as plain numbers"};
  }
  if (share.numbers <= share.others) return {};
  // Only a part that states its types has such a column. Whole numbers that are stored as text are codes.
  if (share.others == 0) {
    const auto has_fraction = [](const auto& entry) { return entry.first.find('.') != std::string::npos; };
    if (std::ranges::none_of(sample.texts, has_fraction)) return {};
    return {"holds numbers, but is stored as text", "list it in data.numeric"};
  }
  return {fmt::format("is mostly numbers, but has text such as {}", in_quotes(share.example)),
          "list that text in data.missing"};
}

// What one column gives: no feature if it is left out, and several if it holds dates.
struct Learnt {
  std::vector<Feature> features;
  std::vector<BinUsage> usage;
  Doubt doubt;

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

  void add_categorical(const std::string& column, const ColumnSample& sample, const BinOptions& options) {
    Feature& feature = add(column);
    feature.kind = FeatureKind::kCategorical;
    feature.categories = choose_categories(sample, options);
    usage.push_back(category_usage(sample, feature));
  }
};

Learnt learn_column(const SampledColumn& column, const ColumnSample& sample, const BinOptions& options) {
  const std::string& name = column.column.name;
  ColumnType type = column.declared == CellType::kText ? ColumnType::kCategorical : ColumnType::kNumeric;
  Learnt learnt;
  if (!column.declared) {
    type = classify(name, sample);
    learnt.doubt = doubt_text(sample);
  }
  if (type == ColumnType::kDate) {
    for (const DatePart part : kDateParts) learnt.add_numeric(name, part, sample, options);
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
    } else if (learnt[i].features.empty()) {
      left_out.push_back(name);
    }
  }
  if (left_out.empty()) return;
  warn(Fault::kData,
       "left out as ids or free text: {}; list a column in data.ignore to agree, or in data.categorical or "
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

}  // namespace

std::vector<BinUsage> learn_features(ColumnSource& source, const RowList& sample, const LoadRequest& request,
                                     Schema& schema) {
  const std::vector<SampledColumn> columns = choose_columns(source, request.data, schema);
  std::vector<Learnt> learnt(columns.size());
  sample_columns(source, sample, columns, [&](std::size_t i, const ColumnSample& tally) {
    learnt[i] = learn_column(columns[i], tally, request.bins);
  });
  warn_of_guesses(columns, learnt);
  std::vector<BinUsage> usage;
  for (Learnt& column : learnt) {
    std::ranges::move(column.features, std::back_inserter(schema.features));
    usage.insert(usage.end(), column.usage.begin(), column.usage.end());
  }
  check_feature_names(source, schema.features);
  return usage;
}

std::vector<BinUsage> measure_features(ColumnSource& source, const RowList& sample,
                                       const std::vector<Feature>& features) {
  std::vector<SampledColumn> columns;
  for (const Feature& feature : features) {
    columns.push_back({source.bind(feature.column, Role::kFeature), cell_type(feature)});
  }
  std::vector<BinUsage> usage(features.size());
  sample_columns(source, sample, columns, [&](std::size_t i, const ColumnSample& tally) {
    std::vector<double> storage;
    usage[i] = features[i].categorical()
                   ? category_usage(tally, features[i])
                   : usage_of(count_bins(values_of(tally, features[i], storage), features[i]), tally.row_count);
  });
  return usage;
}

void warn_of_constant_columns(const std::vector<Feature>& features) {
  std::vector<std::string> names;
  for (const Feature& feature : features) {
    const FeatureSummary& summary = feature.summary;
    const bool one_value = feature.categorical() ? feature.categories.size() <= 1 && summary.rare_share == 0
                                                 : feature.edges.empty() && feature.date_part <= DatePart::kInstant;
    if (one_value && (summary.missing_share == 0 || summary.missing_share == 1)) names.push_back(feature.column);
  }
  if (names.empty()) return;
  warn(Fault::kData, "constant or empty, so of no use: {}; list such columns in data.ignore", quoted_list(names));
}

}  // namespace trainer
