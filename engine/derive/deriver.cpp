#include "engine/derive/deriver.h"

#include <algorithm>

#include "engine/base/parallel.h"
#include "engine/columns/bin_finder.h"
#include "engine/dataset/bins/edges.h"
#include "engine/derive/lesson.h"
#include "shaders/common/random.h"

namespace trainer {
namespace {

// A derived value is an estimate, and finer bins would only let trees fit its noise, more slowly.
constexpr int kDerivedBins = 64;
constexpr u32 kMostEdgeRows = 8192;

std::vector<u32> edge_places(const Lesson& lesson) {
  const auto count = static_cast<u32>(lesson.places.size());
  if (count <= kMostEdgeRows) return lesson.places;
  std::vector<u32> places(kMostEdgeRows);
  for (u32 row = 0; row < kMostEdgeRows; ++row) places[row] = lesson.places[shuffled(kDrawBinSample, row, count)];
  return places;
}

Feature feature_of(FittedFeature& fitted, std::span<const u32> sampled, const Schema& schema, u32 input,
                   BinOptions options) {
  std::vector<double> sample;
  for (const u32 place : sampled) sample.push_back(fitted.values[place]);
  options.max_bin = min(options.max_bin, kDerivedBins);
  while (schema.find_feature(fitted.name)) fitted.name += '_';
  Feature feature = numeric_feature(fitted.name, sample, options);
  feature.column = schema.features[input].column;
  feature.derived = std::make_shared<const Derivation>(std::move(fitted.derivation));
  return feature;
}

DerivedColumn binned(Feature feature, const std::vector<double>& values, const Lesson& lesson) {
  std::vector<u16> bins(values.size());
  BinFinder(feature.edges, 0).find(values, bins);
  std::vector<std::size_t> counts(feature.bin_count());
  for (const u32 place : lesson.places) ++counts[bins[place]];
  return {std::move(feature),
          {bins.begin(), bins.end()},
          static_cast<u32>(std::ranges::max_element(counts) - counts.begin())};
}

std::vector<FittedFeature> fit_derivable(Pool& pool, const Lesson& lesson, const Derivable& what) {
  switch (what.kind) {
    case Derivable::Kind::kStatistics:
      return fit_statistics(pool, lesson, what.inputs);
    case Derivable::Kind::kWords:
      return fit_words(pool, lesson, what.inputs.front());
    case Derivable::Kind::kLinear:
      return fit_linear(pool, lesson, what.inputs);
    default:
      return {fit_sum(pool, what.inputs[0], what.inputs[1], what.kind == Derivable::Kind::kDifference)};
  }
}

}  // namespace

Deriver::Deriver(Pool& pool, const PoolSet& from, std::vector<u32> rows, const BinOptions& options,
                 std::vector<std::string> ignored)
    : pool_(pool), from_(from), rows_(std::move(rows)), options_(options), ignored_(std::move(ignored)) {}

void Deriver::fit(const std::vector<Derivable>& wanted, u32 draw) {
  std::vector<const Derivable*> light;
  std::vector<const Derivable*> heavy;  // each of these is parallel by itself
  std::vector<u32> inputs;
  std::vector<u32> keys;
  for (const Derivable& what : wanted) {
    if (!fitted_.try_emplace({draw, what}).second) continue;
    (what.kind == Derivable::Kind::kWords || what.kind == Derivable::Kind::kLinear ? heavy : light).push_back(&what);
    inputs.insert(inputs.end(), what.inputs.begin(), what.inputs.end());
    if (what.kind == Derivable::Kind::kStatistics) keys.insert(keys.end(), what.inputs.begin(), what.inputs.end());
  }
  if (inputs.empty()) return;
  pool_.read(inputs);
  pool_.read_codes(keys);
  const Lesson lesson(pool_.schema(), from_, rows_, subkey(static_cast<u64>(options_.data_random_seed), draw));
  const std::vector<u32> sampled = edge_places(lesson);
  const auto fit_one = [&](const Derivable& what) {
    std::vector<DerivedColumn>& columns = fitted_.at({draw, what});
    for (FittedFeature& fitted : fit_derivable(pool_, lesson, what)) {
      Feature feature = draw == 0 ? feature_of(fitted, sampled, pool_.schema(), what.inputs.front(), options_)
                                  : fitted_.at({0, what})[columns.size()].feature;
      columns.push_back(binned(std::move(feature), fitted.values, lesson));
    }
  };
  parallel_for(light.size(), [&](std::size_t number) { fit_one(*light[number]); });
  for (const Derivable* what : heavy) fit_one(*what);
}

DerivedColumns Deriver::columns(const FeaturePlan& plan) {
  // Regressions hardly depend on their folds.
  const auto draw_of = [&](const Derivable& what) { return what.kind == Derivable::Kind::kStatistics ? plan.draw : 0; };
  fit(plan.derived, 0);
  std::vector<Derivable> drawn;
  std::ranges::copy_if(plan.derived, std::back_inserter(drawn), draw_of);
  fit(drawn, plan.draw);
  DerivedColumns columns;
  for (const Derivable& what : plan.derived) {
    for (const DerivedColumn& column : fitted_.at({draw_of(what), what})) {
      const bool wanted = std::ranges::find(ignored_, column.feature.name) == ignored_.end();
      if (wanted && column.feature.bin_count() > 1) columns.push_back(&column);
    }
  }
  return columns;
}

}  // namespace trainer
