#include "engine/derive/lesson.h"

#include <algorithm>
#include <numeric>

#include "shaders/common/random.h"

namespace trainer {
namespace {

// Each class multiplies the features, and the rare ones have too few rows a level to tell much.
constexpr std::size_t kMostTargets = 10;

std::vector<Target> targets_of(const Schema& schema, const Dataset& data, std::span<const u32> rows) {
  std::vector<Target> targets;
  if (schema.classes.size() <= 2) {
    Target& target = targets.emplace_back();
    for (const u32 row : rows) target.values.push_back(data.labels[row]);
    return targets;
  }
  std::vector<std::size_t> counts(schema.classes.size());
  for (const u32 row : rows) ++counts[static_cast<std::size_t>(data.labels[row])];
  std::vector<u32> classes(counts.size());
  std::iota(classes.begin(), classes.end(), 0U);
  std::ranges::stable_sort(classes, std::greater(), [&](u32 number) { return counts[number]; });
  classes.resize(min(classes.size(), kMostTargets));
  std::ranges::sort(classes);
  for (const u32 number : classes) {
    Target& target = targets.emplace_back(Target{"." + schema.classes[number], {}});
    for (const u32 row : rows) target.values.push_back(data.labels[row] == number ? 1 : 0);
  }
  return targets;
}

double mean_for(const Lesson& lesson, const Target& target, u32 fold) {
  double sum = 0;
  double weight = 0;
  for (std::size_t row = 0; row < lesson.places.size(); ++row) {
    if (!lesson.learns_from(fold, lesson.folds[row])) continue;
    sum += lesson.weights[row] * target.values[row];
    weight += lesson.weights[row];
  }
  return weight > 0 ? sum / weight : 0;
}

}  // namespace

Lesson::Lesson(const Schema& schema, const PoolSet& from, std::span<const u32> rows, u64 draw)
    : targets(targets_of(schema, from.set.data, rows)) {
  const Dataset& data = from.set.data;
  const u64 key = draw_key(draw, kDrawHoldOut, 1);
  const auto count = static_cast<double>(rows.size());
  double mean_weight = 0;
  for (const u32 row : rows) {
    places.push_back(from.places[row]);
    mean_weight += weights.emplace_back(data.weights.empty() ? 1 : data.weights[row]) / count;
    const auto group = std::ranges::upper_bound(data.group_starts, row) - data.group_starts.begin();
    const u32 unit = data.group_starts.empty() ? row : static_cast<u32>(group);
    folds.push_back(static_cast<u8>(draw_below(key, unit, kLessonFolds)));
    if (!from.set.times.empty()) times.push_back(from.set.times[row]);
  }
  for (double& weight : weights) weight = data.weights.empty() ? 1 : weight / mean_weight;
  by_time.resize(times.size());
  std::iota(by_time.begin(), by_time.end(), 0U);
  std::ranges::stable_sort(by_time, {}, [&](u32 row) { return times[row]; });
  for (std::size_t place = 0; place < by_time.size(); ++place) {
    const bool tied = place > 0 && times[by_time[place]] == times[by_time[place - 1]];
    folds[by_time[place]] = tied ? folds[by_time[place - 1]] : static_cast<u8>(place * kLessonFolds / by_time.size());
  }
  for (Target& target : targets) {
    for (u32 fold = 0; fold < target.means.size(); ++fold) target.means[fold] = mean_for(*this, target, fold);
  }
}

}  // namespace trainer
