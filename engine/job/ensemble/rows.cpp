#include "engine/job/ensemble/rows.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/text.h"

namespace trainer {
namespace {

constexpr u32 kPresetBlocks = 5;
// With fewer held-out rows or groups, chance would choose between candidates.
constexpr std::size_t kWantedRows = 2000;
constexpr std::size_t kWantedGroups = 500;

i64 data_seed(const TrainParams& params) { return params.data_random_seed.value_or(params.seed); }

std::vector<std::size_t> class_counts(const Schema& schema, const Dataset& data) {
  std::vector<std::size_t> counts(schema.classes.size());
  for (std::size_t row = 0; row < data.row_count && !counts.empty(); ++row) {
    ++counts[static_cast<std::size_t>(data.labels[row])];
  }
  return counts;
}

// How many of the five blocks a preset holds out in turn.
u32 preset_fold_count(const Schema& schema, const NamedSet& set) {
  const Dataset& data = set.data;
  const bool grouped = !data.group_starts.empty();
  std::size_t units = grouped ? data.group_starts.size() - 1 : data.row_count;
  // Where one class is nearly all, the others' rows carry the evidence.
  if (const auto rare = count_rare_rows(schema, data); rare && !grouped) {
    units = std::clamp<std::size_t>(10 * *rare, 1, units);
  }
  const std::size_t needed = ((grouped ? kWantedGroups : kWantedRows) * kPresetBlocks + units - 1) / units;
  // An earlier block would be judged by a model of less than half of the rows.
  return static_cast<u32>(min<std::size_t>(needed, set.times.empty() ? kPresetBlocks : 2));
}

// Holds out each of the last `fold_count` blocks. A class's only row always trains.
std::vector<FoldRows> cut_folds(const Schema& schema, const NamedSet& set, u32 block_count, u32 fold_count, i64 seed) {
  const Dataset& data = set.data;
  const std::vector<u32> blocks = assign_folds(set, block_count, !schema.classes.empty(), seed);
  const std::vector<std::size_t> counts = class_counts(schema, data);
  const bool shuffles_rows = set.times.empty() && data.group_starts.empty();
  std::vector<FoldRows> folds;
  for (u32 block = block_count; block-- > block_count - fold_count;) {
    FoldRows fold;
    for (u32 row = 0; row < blocks.size(); ++row) {
      const bool alone = shuffles_rows && !counts.empty() && counts[static_cast<std::size_t>(data.labels[row])] == 1;
      if (blocks[row] == block && !alone) {
        fold.held_out.push_back(row);
      } else if (blocks[row] < block || set.times.empty()) {
        fold.training.push_back(row);
      }
    }
    if (!fold.training.empty() && !fold.held_out.empty()) folds.push_back(std::move(fold));
  }
  return folds;
}

void hold_out_fraction(const Config& config, const Schema& schema, JobRows& rows) {
  const DataOptions& data = config.data;
  const PoolSet table = rows.training;
  const auto [training, held_out] =
      hold_out_rows(table.set, data.valid_fraction / (1 - data.test_fraction), !schema.classes.empty(),
                    data_seed(config.train), "data.valid_fraction");
  rows.training = take_rows(table, training);
  rows.validation.push_back(take_rows(table, held_out));
  rows.validation.back().set.name = "valid";
}

void add_folds(const Config& config, const Schema& schema, u32 asked, JobRows& rows) {
  const NamedSet& set = rows.training.set;
  const u32 count = asked > 0 ? asked : preset_fold_count(schema, set);
  // In time order, every fold trains on at least the first half.
  const u32 block_count = asked == 0 ? kPresetBlocks : asked * (set.times.empty() ? 1 : 2);
  const bool grouped = !set.data.group_starts.empty();
  const std::size_t units = grouped ? set.data.group_starts.size() - 1 : set.data.row_count;
  if (units >= block_count) rows.folds = cut_folds(schema, set, block_count, count, data_seed(config.train));
  if (rows.folds.size() < max(asked, 1U)) {
    const char* lacking = units >= block_count && !set.times.empty() ? "distinct times" : (grouped ? "groups" : "rows");
    fail(Fault::kData, "the table has too few {} to hold out {}; {}", lacking,
         asked > 0 ? fmt::format("{} folds", asked) : "a fifth, as the preset must",
         asked > 0 ? "use fewer" : "name a table in data.valid, or train without a preset");
  }
  for (const FoldRows& fold : rows.folds) std::ranges::copy(fold.held_out, std::back_inserter(rows.judged_rows));
  std::ranges::sort(rows.judged_rows);
  rows.judged = take_rows(rows.training, rows.judged_rows);
  rows.judged.set.name = rows.validation.empty() ? "valid" : "the folds";
  const std::vector<std::size_t> counts = class_counts(schema, rows.judged.set.data);
  if (std::ranges::count_if(counts, [](std::size_t rows_of_class) { return rows_of_class > 0; }) == 1) {
    warn(Fault::kData,
         "the held-out rows are all of the class {}, so they cannot tell a good model from one that overfits; the "
         "other classes need more rows{}",
         in_quotes(schema.classes[std::ranges::max_element(counts) - counts.begin()]),
         set.times.empty() ? "" : " among the newest");
  }
}

}  // namespace

std::optional<std::size_t> count_rare_rows(const Schema& schema, const Dataset& data) {
  if (schema.classes.empty()) return std::nullopt;
  return data.row_count - std::ranges::max(class_counts(schema, data));
}

JobRows divide_rows(const Config& config, const Schema& schema, const PoolSet& table, std::span<const PoolSet> others,
                    u32 fold_count) {
  JobRows rows;
  rows.training = table;
  rows.refitted = {table};
  if (config.data.valid_fraction > 0 && (others.empty() || others.front().set.name != "valid")) {
    hold_out_fraction(config, schema, rows);
  }
  for (const PoolSet& other : others) {
    (other.set.is_test ? rows.tests : rows.validation).push_back(other);
    if (!other.set.is_test) rows.refitted.push_back(other);
  }
  const TrainParams& params = config.train;
  if (fold_count == 0 && params.bags > 1) fold_count = static_cast<u32>(params.bags);
  if (fold_count > 0 || (params.preset != Preset::kOff && rows.validation.empty())) {
    add_folds(config, schema, fold_count, rows);
    return rows;
  }
  const std::string& name = params.early_stopping_set;
  while (!name.empty() && rows.watched < rows.validation.size() && rows.validation[rows.watched].set.name != name) {
    ++rows.watched;
  }
  if (rows.watched < rows.validation.size()) {
    rows.judged = rows.validation[rows.watched];
  } else if (!name.empty()) {
    fail(Fault::kUsage, "early_stopping_set is \"{}\", which is not a validation set; name one from data.valid", name);
  }
  return rows;
}

}  // namespace trainer
