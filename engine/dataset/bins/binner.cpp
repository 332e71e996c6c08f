#include "engine/dataset/bins/binner.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/base/large_array.h"
#include "engine/base/parallel.h"
#include "engine/columns/bin_finder.h"
#include "engine/columns/feature_reader.h"
#include "engine/dataset/bins/edges.h"
#include "engine/dataset/bins/packer.h"

namespace trainer {
namespace {

// A feature with fewer rows than this outside its default bin is tried in bundles. Listing such a row takes
// eight bytes, so below this share the list is no larger than the column it may save.
constexpr double kListedBelow = 0.125;
constexpr double kSparseBelow = 0.05;
// Sparse storage costs eight bytes a row and a second histogram pass, which a few columns do not repay.
constexpr std::size_t kLeastSparseColumns = 2 * kTileColumns;

StorageOptions storage_for(const BinOptions& options) {
  return {options.enable_bundle, kSparseBelow, kLeastSparseColumns};
}

// [part][feature]
std::vector<std::vector<u32>> bind_features(ColumnSource& source, const std::vector<Feature>& features) {
  std::vector<std::vector<u32>> places;
  std::vector<SourceColumn> dates;
  for (const Feature& feature : features) {
    const SourceColumn column = source.bind(feature.column, Role::kFeature);
    places.resize(column.places.size());
    for (std::size_t part = 0; part < places.size(); ++part) places[part].push_back(column.places[part]);
    if (cell_type(feature) == CellType::kDate) dates.push_back(column);
  }
  source.settle_dates(dates);
  return places;
}

// Where a feature has no missing bin, missing values take the bin after its last if it `may_grow`, else that of 0.
std::vector<BinFinder> make_finders(const std::vector<Feature>& features, bool may_grow) {
  std::vector<BinFinder> finders;
  for (const Feature& feature : features) {
    const bool has_bin = feature.has_missing_bin || may_grow;
    finders.emplace_back(feature.edges, has_bin ? static_cast<u32>(feature.edges.size() + 1) : feature.bin_of(0));
  }
  return finders;
}

// Returns how many cells were missing.
std::size_t find_bins(const Feature& feature, const BinFinder& finder, const FeatureValues& read, std::span<u16> bins) {
  if (!feature.categorical()) return finder.find(read.values, bins);
  std::ranges::transform(read.values, bins.begin(), [](double bin) { return static_cast<u16>(bin); });
  return static_cast<std::size_t>(std::ranges::count(bins, 0)) - read.unseen;
}

LargeArray<double> room_for_values(const BinTask& task, const std::vector<Feature>& features) {
  if (!task.request.keeps_values) return {};
  return LargeArray<double>(task.rows.count * features.size(), task.request.scratch_folder);
}

// `values` is [row][feature], from the first of the `row_count` rows that were read.
void keep_values(const FeatureValues& read, std::size_t row_count, std::size_t width, std::span<double> values) {
  for (std::size_t row = 0; read.sparse && row < row_count; ++row) values[row * width + read.feature] = read.absent;
  for (std::size_t i = 0; i < read.values.size(); ++i)
    values[(read.sparse ? read.rows[i] : i) * width + read.feature] = read.values[i];
}

// `values` may be empty.
std::vector<FeatureCounts> fill(const BinTask& task, const std::vector<Feature>& features, bool may_grow,
                                Packer& packer, std::span<double> values = {}) {
  const std::vector<std::vector<u32>> places = bind_features(task.source, features);
  const std::vector<BinFinder> finders = make_finders(features, may_grow);
  const FeatureReader reader(features);
  FeatureTally tally(features.size());
  task.source.scan(task.rows, [&](const Piece& piece) {
    if (task.also_read) task.also_read(piece);
    const std::size_t row_count = piece.batch.row_count();
    std::vector<u16> room(row_count);
    reader.read(piece.batch, places[piece.part], [&](const FeatureValues& read) {
      const std::span bins = std::span(room).first(read.values.size());
      tally.add(read.feature, {find_bins(features[read.feature], finders[read.feature], read, bins), read.unseen});
      if (!values.empty()) keep_values(read, row_count, features.size(), values.subspan(piece.first * features.size()));
      if (read.sparse) {
        std::array<u16, 1> absent_bin{};
        const bool lacking = finders[read.feature].find({&read.absent, 1}, absent_bin) > 0;
        tally.add(read.feature, {lacking ? row_count - bins.size() : 0, 0});
        packer.put(piece.number, piece.first, read.feature, bins, read.rows, row_count, absent_bin[0]);
      } else {
        packer.put(piece.number, piece.first, read.feature, bins);
      }
    });
    packer.end_piece(piece.number);
  });
  return tally.counts;
}

Packer make_packer(const BinTask& task, std::vector<FeatureLayout> shapes, std::vector<u32> direct) {
  return {std::move(shapes), std::move(direct), task.rows.count, task.source.piece_count(),
          task.request.scratch_folder};
}

Packer make_training_packer(const BinTask& task, const std::vector<Feature>& features,
                            const std::vector<BinUsage>& usage) {
  std::vector<FeatureLayout> shapes;
  std::vector<u32> direct;
  for (u32 number = 0; number < features.size(); ++number) {
    shapes.push_back(shape_of(features[number], usage[number].default_bin));
    if (usage[number].busy_share >= kListedBelow) direct.push_back(number);
  }
  return make_packer(task, std::move(shapes), std::move(direct));
}

}  // namespace

Dataset bin_training_rows(const BinTask& task, std::vector<Feature>& features, const std::vector<BinUsage>& usage) {
  Packer packer = make_training_packer(task, features, usage);
  const LargeArray<double> values = room_for_values(task, features);
  Team& team = task.source.team();
  const std::vector<FeatureCounts> counts =
      team.combine(fill(task, features, true, packer, values), [](FeatureCounts a, FeatureCounts b) {
        return FeatureCounts{a.missing + b.missing, a.unseen + b.unseen};
      });
  const auto row_count = static_cast<double>(team.total(task.rows.count));
  bool fits = true;
  for (u32 number = 0; number < features.size(); ++number) {
    Feature& feature = features[number];
    feature.summary.missing_share = static_cast<double>(counts[number].missing) / row_count;
    feature.summary.rare_share = static_cast<double>(counts[number].unseen) / row_count;
    if (counts[number].missing == 0 || feature.missing_bin() != kNone) continue;
    feature.has_missing_bin = true;
    fits = packer.add_missing_bin(number) && fits;
  }
  if (!fits) {
    packer = make_training_packer(task, features, usage);
    fill({task.source, task.rows, task.request, {}}, features, false, packer);
  }
  Dataset data = packer.finish(storage_for(task.request.bins));
  data.values = values.share();
  return data;
}

Dataset bin_other_rows(const BinTask& task, const std::vector<Feature>& features, const Dataset& train) {
  Packer packer = make_packer(task, train.layout->features, Packer::direct_features(*train.layout));
  const LargeArray<double> values = room_for_values(task, features);
  fill(task, features, false, packer, values);
  Dataset data = packer.finish(storage_for(task.request.bins), train.layout);
  data.values = values.share();
  return data;
}

}  // namespace trainer
