#include "engine/job/unseen.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "engine/base/log.h"
#include "engine/base/words.h"
#include "engine/model/sparse_features.h"
#include "engine/objective/over_rows.h"
#include "engine/report/drift.h"

namespace trainer {
namespace {

constexpr double kTolerance = 0.1;  // a rise of ten points is ordinary
constexpr double kStandardErrors = 3;
constexpr u64 kLeastCells = 5;

// The last two conditions keep chance in a file of a few rows from counting as drift.
bool far_above(u64 cell_count, u64 row_count, double training_share) {
  const double allowed = training_share + kTolerance;
  const auto rows = static_cast<double>(row_count);
  return allowed < 1 && cell_count >= kLeastCells &&
         static_cast<double>(cell_count) > allowed * rows + kStandardErrors * std::sqrt(allowed * (1 - allowed) * rows);
}

}  // namespace

DriftWatch::DriftWatch(const Model& model) : model_(model) {
  for (const u32 number : used_features(model)) {
    const Feature& feature = model.schema.features[number];
    // Its inputs are watched in its place.
    if (feature.derived) continue;
    used_.push_back(number);
    if (!model.imported_from.empty() || feature.categorical() || moves_with_time(model.schema, feature)) continue;
    ranges_.push_back({number, feature.summary.min, feature.summary.max});
  }
  outside_.resize(ranges_.size());
}

void DriftWatch::add(const FeatureRows& rows) {
  constexpr std::size_t kWatchedRows = 1024;
  row_count_ += rows.count;
  if (rows.count == 0) return;
  for (std::size_t place = 0; place < ranges_.size() && rows.columns != nullptr; ++place) {
    const Range& range = ranges_[place];
    const FeatureColumn& column = rows.columns[range.feature];
    outside_[place] += std::ranges::count_if(column.values, [&](double value) { return range.excludes(value); });
    if (range.excludes(column.absent)) outside_[place] += rows.count - column.values.size();
  }
  if (rows.columns != nullptr) return;
  const auto count_outside = [&, width = rows.width()](std::size_t begin, std::size_t end) {
    std::vector<u64> counts(ranges_.size());
    for (std::size_t row = begin; row < end; ++row) {
      for (std::size_t place = 0; place < ranges_.size(); ++place) {
        if (ranges_[place].excludes(rows.values[row * width + ranges_[place].feature])) ++counts[place];
      }
    }
    return counts;
  };
  outside_ = AddEach()(outside_, reduce_ranges<std::vector<u64>>(rows.count, AddEach(), count_outside, kWatchedRows));
}

// It knows nothing of its training rows, so only a table that is not of its kind at all can be told.
void DriftWatch::check_imported(const RowReader& reader) const {
  const std::vector<Feature>& features = model_.schema.features;
  const IndexRange indices = reader.indices_seen();
  if (!used_.empty() && has_word("f0 Column_0", features[used_.front()].column) && indices.lowest > 0 &&
      row_count_ >= kLeastCells && indices.highest == features.size()) {
    fail(Fault::kData,
         "the table's indices run up to {0} and the model's from 0 to {1}, so it counts from 1; import the model with "
         "--features f1,f2,..,f{0}",
         indices.highest, indices.highest - 1);
  }
  for (const u32 number : used_) {
    const u64 unseen = reader.counts()[number].unseen;
    // Most codes are in no split, and the file does not list those.
    if (features[number].match == CategoryMatch::kCode || !far_above(unseen, row_count_, 0.4)) continue;
    warn(Fault::kData, "column \"{}\" has a category that the model does not know in {} of {} rows",
         features[number].column, unseen, row_count_);
  }
}

void DriftWatch::warn_of(const RowReader& reader) const {
  if (!model_.imported_from.empty()) return check_imported(reader);
  const std::vector<FeatureCounts>& counts = reader.counts();
  const auto percent = [&](u64 cell_count) {
    return 100 * static_cast<double>(cell_count) / static_cast<double>(row_count_);
  };
  std::set<std::string_view> checked;  // the parts of a date share a column
  for (const u32 number : used_) {
    const Feature& feature = model_.schema.features[number];
    if (!checked.insert(feature.column).second) continue;
    const auto check = [&](u64 cell_count, double training_share, std::string_view what) {
      if (!far_above(cell_count, row_count_, training_share)) return;
      warn(Fault::kData, "column \"{}\" {} in {:.1f}% of the rows, against {:.1f}% in training", feature.column, what,
           percent(cell_count), 100 * training_share);
    };
    check(counts[number].missing, feature.summary.missing_share, "is missing");
    check(counts[number].unseen, feature.summary.rare_share, "has a rare or unseen category");
  }
  for (std::size_t place = 0; place < ranges_.size(); ++place) {
    const auto& [number, low, high] = ranges_[place];
    if (outside_[place] < kLeastCells || 2 * outside_[place] <= row_count_ - counts[number].missing) continue;
    warn(Fault::kData,
         "column \"{}\" lies outside its training range of {:.6g} to {:.6g} in {:.1f}% of the rows; has its unit "
         "changed?",
         model_.schema.features[number].column, low, high, percent(outside_[place]));
  }
}

}  // namespace trainer
