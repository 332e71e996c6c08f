// Target statistics and counts. A level's *effect* is the mean of its labels less the mean of all, pulled toward 0 by a
// few rows' worth: with a mean of 0.2, a level whose labels are 1, 1 and 0 has (2 - 3 * 0.2) / (3 + 2).
#include <algorithm>
#include <array>
#include <numeric>

#include "engine/derive/lesson.h"

namespace trainer {
namespace {

constexpr double kPriorRows = 2;

struct LabelSum {
  double sum = 0;
  double weight = 0;

  void add(double label, double row_weight) {
    sum += row_weight * label;
    weight += row_weight;
  }
  [[nodiscard]] double effect(double mean) const { return finite_sum((sum - weight * mean) / (weight + kPriorRows)); }
};

// Only what the training rows have goes into the model. `examples` has a place of each entry.
LevelTable table_of(const Pool& pool, std::span<const u32> keys, std::span<const u32> examples) {
  LevelTable table{.entries = std::vector<u32>(examples.size() * keys.size())};
  for (std::size_t key = 0; key < keys.size(); ++key) {
    const PooledLevels& column = pool.coded(keys[key]);
    std::vector<u32> kept(column.codes.count, kNone);
    for (const u32 place : examples) kept[column.codes.of_row[place]] = 0;
    Levels levels{.feature = keys[key]};
    for (u32 level = 0, count = 0; level < kept.size(); ++level) {
      if (kept[level] == kNone) continue;
      kept[level] = count++;
      if (level < column.levels.texts.size()) levels.texts.push_back(column.levels.texts[level]);
      if (level < column.levels.numbers.size()) levels.numbers.push_back(column.levels.numbers[level]);
    }
    for (std::size_t entry = 0; entry < examples.size(); ++entry) {
      table.entries[entry * keys.size() + key] = kept[column.codes.of_row[examples[entry]]];
    }
    table.keys.push_back(pool.share(std::move(levels)));
  }
  return table;
}

// Calls `give` for each training row before `take` for any that is as late or later.
template <typename Give, typename Take>
void in_time_order(const Lesson& lesson, const Give& give, const Take& take) {
  std::size_t taken = 0;
  for (const u32 row : lesson.by_time) {
    for (; lesson.times[lesson.by_time[taken]] < lesson.times[row]; ++taken) take(lesson.by_time[taken]);
    give(row, taken);
  }
}

class Statistics {
 public:
  Statistics(const Pool& pool, const Lesson& lesson, std::span<const u32> keys) : lesson_(lesson) {
    std::vector<u32> all(pool.row_count());
    std::iota(all.begin(), all.end(), 0U);
    Codes codes = pool.codes_at(keys, all);
    std::vector<u32> entry_of_code(codes.count, kNone);
    for (const u32 place : lesson.places) entry_of_code[codes.of_row[place]] = place;
    std::vector<u32> examples;
    for (u32& entry : entry_of_code) {
      if (entry == kNone) continue;
      examples.push_back(entry);
      entry = static_cast<u32>(examples.size() - 1);
    }
    entries_ = std::move(codes.of_row);
    for (u32& entry : entries_) entry = entry_of_code[entry];
    table_ = std::make_shared<const LevelTable>(table_of(pool, keys, examples));
    for (const u32 key : keys) name_ += (name_.empty() ? "" : "*") + pool.schema().features[key].name;
  }

  [[nodiscard]] FittedFeature effects(const Target& target) const {
    std::vector<std::array<LabelSum, kLessonFolds>> sums(table_->count());
    for (u32 row = 0; row < lesson_.places.size(); ++row) {
      sums[entry_of(row)][lesson_.folds[row]].add(target.values[row], lesson_.weights[row]);
    }
    const auto effect = [&](u32 entry, u32 fold) {
      LabelSum others;
      for (u32 other = 0; other < kLessonFolds; ++other) {
        if (other != fold) others = {others.sum + sums[entry][other].sum, others.weight + sums[entry][other].weight};
      }
      return others.effect(target.means[fold]);
    };
    std::vector<double> values(sums.size());
    for (u32 entry = 0; entry < values.size(); ++entry) values[entry] = effect(entry, kLessonFolds);
    FittedFeature fitted = looked_up(".effect" + target.suffix, std::move(values));
    for (u32 row = 0; lesson_.times.empty() && row < lesson_.places.size(); ++row) {
      fitted.values[lesson_.places[row]] = effect(entry_of(row), lesson_.folds[row]);
    }
    std::vector<LabelSum> earlier(lesson_.times.empty() ? 0 : sums.size());
    LabelSum all;
    in_time_order(
        lesson_,
        [&](u32 row, std::size_t) {
          fitted.values[lesson_.places[row]] = all.weight > 0 ? earlier[entry_of(row)].effect(all.sum / all.weight) : 0;
        },
        [&](u32 row) {
          earlier[entry_of(row)].add(target.values[row], lesson_.weights[row]);
          all.add(target.values[row], lesson_.weights[row]);
        });
    return fitted;
  }

  // A row does not count itself, as a new row will not. Counts of earlier rows are scaled up to the whole table.
  [[nodiscard]] FittedFeature counts() const {
    std::vector<double> counts(table_->count());
    for (u32 row = 0; row < lesson_.places.size(); ++row) ++counts[entry_of(row)];
    FittedFeature fitted = looked_up(".count", counts);
    for (const u32 place : lesson_.places) --fitted.values[place];
    std::ranges::fill(counts, 0);
    in_time_order(
        lesson_,
        [&](u32 row, std::size_t earlier) {
          fitted.values[lesson_.places[row]] = counts[entry_of(row)] * static_cast<double>(lesson_.places.size()) /
                                               static_cast<double>(max<std::size_t>(earlier, 1));
        },
        [&](u32 row) { ++counts[entry_of(row)]; });
    return fitted;
  }

 private:
  [[nodiscard]] u32 entry_of(u32 row) const { return entries_[lesson_.places[row]]; }

  [[nodiscard]] FittedFeature looked_up(const std::string& suffix, std::vector<double> by_entry) const {
    std::vector<double> values(entries_.size());
    std::ranges::transform(entries_, values.begin(), [&](u32 entry) { return entry == kNone ? 0 : by_entry[entry]; });
    return {name_ + suffix,
            {.kind = Derivation::Kind::kLookup, .values = std::move(by_entry), .table = table_},
            std::move(values)};
  }

  const Lesson& lesson_;
  std::vector<u32> entries_;  // by place
  std::shared_ptr<const LevelTable> table_;
  std::string name_;
};

}  // namespace

std::vector<FittedFeature> fit_statistics(const Pool& pool, const Lesson& lesson, std::span<const u32> keys) {
  const Statistics statistics(pool, lesson, keys);
  std::vector<FittedFeature> features;
  for (const Target& target : lesson.targets) features.push_back(statistics.effects(target));
  features.push_back(statistics.counts());
  return features;
}

}  // namespace trainer
