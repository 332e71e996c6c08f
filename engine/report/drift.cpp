// Rows are counted by *slot*. A category's slots are its bins. A number's are its bins of values, and then one each for
// the rows below the training range, above it, and missing.
#include "engine/report/drift.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "engine/base/parallel.h"
#include "engine/columns/feature_reader.h"
#include "engine/dataset/row_sample.h"
#include "engine/model/describe.h"

namespace trainer {
namespace {

constexpr u64 kBands = 10;
constexpr std::size_t kOuterSlots = 3;
// A band that training all but lacked counts as this share of it, so that a few strange rows do not outweigh all the
// others. The index then reaches kLargeDrift when about 6% of the rows are in such a band.
constexpr double kLeastShare = 1e-3;

using Counts = std::vector<u64>;

struct Band {
  std::string label;
  std::vector<std::size_t> slots;
};

u64 total_of(const Counts& counts) { return std::reduce(counts.begin(), counts.end()); }

std::size_t below_slot(const Feature& feature) { return feature.edges.size() + 1; }

std::size_t slot_count(const Feature& feature) {
  return feature.categorical() ? feature.bin_count() : below_slot(feature) + kOuterSlots;
}

std::size_t slot_of(const Feature& feature, double value) {
  if (feature.categorical()) return feature.bin_of(value);
  if (std::isnan(value)) return below_slot(feature) + 2;
  // The range is that of the finite values.
  if (std::isfinite(value) && value < feature.summary.min) return below_slot(feature);
  if (std::isfinite(value) && value > feature.summary.max) return below_slot(feature) + 1;
  return feature.bin_of(value);
}

Counts slots_of_bins(const Feature& feature, const std::vector<u32>& bins) {
  Counts counts(bins.begin(), bins.end());
  counts.resize(slot_count(feature));
  if (!feature.categorical()) std::swap(counts[below_slot(feature)], counts.back());
  return counts;
}

template <typename Spell>
std::string span_label(const std::vector<double>& edges, std::size_t first, std::size_t last, const Spell& spell) {
  if (first == 0) return last == edges.size() ? "any value" : "up to " + spell(edges[last]);
  if (last == edges.size()) return "above " + spell(edges[first - 1]);
  return spell(edges[first - 1]) + " to " + spell(edges[last]);
}

// A bin that is a band's worth by itself, as that of 0 often is, stands alone.
std::vector<Band> numeric_bands(const Feature& feature, const Counts& train) {
  const auto spell = [&](double value) { return value_text(feature, value, 4); };
  const std::size_t below = below_slot(feature);
  const u64 total = total_of(train);
  std::vector<Band> bands = {{"under " + spell(feature.summary.min), {below}}};
  Band band;
  u64 count = 0;
  for (std::size_t bin = 0; bin < below; ++bin) {
    band.slots.push_back(bin);
    count += train[bin];
    if (bin + 1 < below && std::max(count, train[bin + 1]) * kBands < total) continue;
    band.label = span_label(feature.edges, band.slots.front(), bin, spell);
    bands.push_back(std::exchange(band, {}));
    count = 0;
  }
  bands.push_back({"over " + spell(feature.summary.max), {below + 1}});
  bands.push_back({"(missing)", {below + 2}});
  return bands;
}

// Categories with a few rows go with the unseen ones: which of them training happened to see is chance.
std::vector<Band> category_bands(const Feature& feature, const Counts& train) {
  constexpr std::size_t kMostOwnBands = 16;
  constexpr u64 kLeastRows = 10;
  std::vector<std::size_t> bins(feature.categories.size());
  std::iota(bins.begin(), bins.end(), 1);
  std::ranges::stable_sort(bins, std::greater(), [&](std::size_t bin) { return train[bin]; });
  std::vector<Band> bands;
  Band others{"(others)", {}};
  Band rare{"(missing, rare or unseen)", {0}};
  for (const std::size_t bin : bins) {
    if (train[bin] < kLeastRows) {
      rare.slots.push_back(bin);
    } else if (bands.size() < kMostOwnBands) {
      bands.push_back({feature.categories[bin - 1], {bin}});
    } else {
      others.slots.push_back(bin);
    }
  }
  bands.insert(bands.end(), {others, rare});
  return bands;
}

std::vector<Band> bands_of(const Feature& feature, const Counts& train) {
  return feature.categorical() ? category_bands(feature, train) : numeric_bands(feature, train);
}

// Of a date, only whether it is there is expected to stay as it was.
std::vector<Band> presence_bands(const Feature& feature) {
  Band filled{"(filled)", std::vector<std::size_t>(slot_count(feature) - 1)};
  std::iota(filled.slots.begin(), filled.slots.end(), feature.categorical() ? 1 : 0);
  return {filled, {"(missing)", {feature.categorical() ? 0 : filled.slots.size()}}};
}

std::vector<Band> prediction_bands(const Model& model) {
  const auto spell = [&](double score) {
    if (model.base_scores.size() == 1) model.predict({&score, 1});
    return value_text({}, score, 4);
  };
  std::vector<Band> bands;
  for (std::size_t band = 0; band < model.reference.score_counts.size(); ++band) {
    const bool is_class = model.has_several_classes() && band < model.schema.classes.size();
    bands.push_back(
        {is_class ? model.schema.classes[band] : span_label(model.reference.score_edges, band, band, spell), {band}});
  }
  return bands;
}

Drift compare_counts(std::string name, const std::vector<Band>& bands, const Counts& train, const Counts& other,
                     u32 rows_per_group) {
  Drift drift{.name = std::move(name)};
  const auto train_rows = static_cast<double>(total_of(train));
  const auto other_rows = static_cast<double>(total_of(other));
  if (train_rows == 0 || other_rows == 0) return drift;
  for (const Band& band : bands) {
    double before = 0;
    double now = 0;
    for (const std::size_t slot : band.slots) {
      before += static_cast<double>(train[slot]);
      now += static_cast<double>(other[slot]);
    }
    if (before + now == 0) continue;
    // Each side gets one more row, spread as the other side's are, which keeps the logarithm finite.
    const double q = (now + before / train_rows) / (other_rows + 1);
    const double p = std::max((before + now / other_rows) / (train_rows + 1), std::min(q, kLeastShare));
    drift.index += (q - p) * portable_log(q / p);
    drift.bands.push_back({band.label, before / train_rows, now / other_rows});
  }
  drift.index = std::max(drift.index, 0.0);
  // Without drift the index is chi-squared times 1/n + 1/m. Laurent and Massart's bound on that, for a chance of e^-7.
  constexpr double kSurprise = 7;
  const auto freedom = static_cast<double>(drift.bands.size() - 1);
  drift.chance = (freedom + 2 * std::sqrt(freedom * kSurprise) + 2 * kSurprise) * rows_per_group *
                 (1 / train_rows + 1 / other_rows);
  return drift;
}

}  // namespace

bool moves_with_time(const Schema& schema, const Feature& feature) {
  return feature.date_part != DatePart::kNotDate || (!schema.time.empty() && feature.column == schema.time);
}

std::vector<Drift> drift_of_sets(const Model& model, std::span<const NamedSet> sets) {
  const Reference& reference = model.reference;
  std::vector<Drift> drifts;
  for (const NamedSet& set : sets) {
    if (set.data.layout->features.size() != reference.bin_counts.size()) continue;
    const auto counts =
        count_bins(model.schema, set.data, sampled_rows(set.data, set.data.row_count, kDriftSampleRows));
    for (std::size_t number = 0; number < counts.size(); ++number) {
      if (reference.bin_counts[number].empty()) continue;
      const Feature& feature = model.schema.features[number];
      const Counts train = slots_of_bins(feature, reference.bin_counts[number]);
      drifts.push_back(compare_counts(feature.name, bands_of(feature, train), train,
                                      slots_of_bins(feature, counts[number]), reference.rows_per_group));
      drifts.back().set = set.name;
    }
  }
  std::ranges::stable_sort(drifts, std::greater(), &Drift::index);
  return drifts;
}

std::string ColumnDrift::finding() const {
  std::string text = fmt::format("PSI {:.3g}", index);
  if (max_index) text += fmt::format(", {} {:.3g}", passed() ? "within" : "above", *max_index);
  constexpr double kNotable = 0.05;
  for (const auto& [share, what] : {std::pair{out_of_range, "out of the training range"},
                                    {unseen, "rare or unseen categories"},
                                    {missing, "missing"}}) {
    if (share >= kNotable) text += fmt::format("; {:.1f}% of the rows are {}", 100 * share, what);
  }
  return text;
}

std::vector<const ColumnDrift*> DriftReport::ranked() const {
  std::vector<const ColumnDrift*> all;
  for (const ColumnDrift& column : columns) all.push_back(&column);
  if (prediction) all.push_back(&*prediction);
  std::ranges::stable_sort(all, {}, [](const ColumnDrift* one) { return std::pair{one->passed(), -one->index}; });
  return all;
}

std::size_t DriftReport::failure_count() const { return std::ranges::count(ranked(), false, &ColumnDrift::passed); }

DriftCounter::DriftCounter(const Model& model) : model_(model), score_counts_(model.reference.score_edges.size() + 1) {
  for (const Feature& feature : model.schema.features) counts_.emplace_back(slot_count(feature));
  zero_counts_.resize(counts_.size());
}

void DriftCounter::add(const FeatureRows& rows, std::span<const double> raw_scores) {
  constexpr std::size_t kFeaturesAtOnce = 8;  // a cache line of each row
  const std::size_t width = counts_.size();
  parallel_ranges(width, kFeaturesAtOnce, [&](std::size_t begin, std::size_t end) {
    for (std::size_t number = begin; number < end && rows.columns != nullptr; ++number) {
      const Feature& feature = model_.schema.features[number];
      const FeatureColumn& column = rows.columns[number];
      for (const double value : column.values) ++counts_[number][slot_of(feature, value)];
      counts_[number][slot_of(feature, column.absent)] += rows.count - column.values.size();
    }
    for (std::size_t row = 0; row < rows.count && rows.columns == nullptr; ++row) {
      for (std::size_t number = begin; number < end; ++number) {
        ++counts_[number][slot_of(model_.schema.features[number], rows.values[row * width + number])];
      }
    }
  });
  for (std::size_t number = 0; number < width; ++number) {
    for (std::size_t row = 0; model_.schema.features[number].derived && row < rows.count; ++row) {
      const double value =
          rows.columns != nullptr ? rows.columns[number].values[row] : rows.values[row * width + number];
      if (value == 0) ++zero_counts_[number];
    }
  }
  const std::size_t outputs = model_.base_scores.size();
  for (std::size_t first = 0; first < raw_scores.size(); first += outputs) {
    ++score_counts_[model_.reference.band_of(model_.leading_score(raw_scores.subspan(first, outputs)))];
  }
  row_count_ += rows.count;
}

// A column with several features has the largest of their indexes.
DriftReport DriftCounter::report(std::span<const u64> missing) const {
  const Reference& reference = model_.reference;
  const auto share = [&](u64 count) { return static_cast<double>(count) / static_cast<double>(row_count_); };
  DriftReport report;
  report.row_count = row_count_;
  std::map<std::string_view, std::size_t> places;
  for (std::size_t number = 0; number < counts_.size(); ++number) {
    if (reference.bin_counts[number].empty()) continue;
    const Feature& feature = model_.schema.features[number];
    const Counts train = slots_of_bins(feature, reference.bin_counts[number]);
    const Counts& now = counts_[number];
    const auto bands = moves_with_time(model_.schema, feature) ? presence_bands(feature) : bands_of(feature, train);
    const Drift drift = compare_counts(feature.column, bands, train, now, reference.rows_per_group);

    const auto [place, is_new] = places.try_emplace(feature.column, report.columns.size());
    ColumnDrift& column = is_new ? report.columns.emplace_back() : report.columns[place->second];
    if (is_new || drift.index > column.index) static_cast<Drift&>(column) = drift;
    column.missing = std::max(column.missing, share(feature.derived ? zero_counts_[number] : missing[number]));
    if (feature.categorical()) {
      column.unseen = std::max(column.unseen, share(now[0] - std::min(now[0], missing[number])));
    } else {
      column.out_of_range =
          std::max(column.out_of_range, share(now[below_slot(feature)] + now[below_slot(feature) + 1]));
    }
  }
  if (reference.score_counts.empty()) return report;
  report.prediction = {compare_counts("prediction", prediction_bands(model_),
                                      {reference.score_counts.begin(), reference.score_counts.end()}, score_counts_,
                                      reference.rows_per_group)};
  return report;
}

}  // namespace trainer
