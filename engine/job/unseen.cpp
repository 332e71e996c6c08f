#include "engine/job/unseen.h"

#include <cmath>
#include <set>
#include <vector>

#include "engine/base/log.h"
#include "engine/model/importance.h"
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
  if (!model.imported_from.empty()) return;
  const std::vector<Importance> importances = feature_importances(model);
  for (u32 number = 0; number < importances.size(); ++number) {
    if (importances[number].split_count == 0) continue;
    used_.push_back(number);
    const Feature& feature = model.schema.features[number];
    if (feature.categorical() || moves_with_time(model.schema, feature)) continue;
    ranges_.push_back({number, feature.summary.min, feature.summary.max});
  }
  outside_.resize(ranges_.size());
}

void DriftWatch::add(const FeatureRows& rows) {
  constexpr std::size_t kWatchedRows = 1024;
  row_count_ += rows.count;
  if (rows.count == 0) return;
  const auto count_outside = [&, width = rows.width()](std::size_t begin, std::size_t end) {
    std::vector<u64> counts(ranges_.size());
    for (std::size_t row = begin; row < end; ++row) {
      for (std::size_t place = 0; place < ranges_.size(); ++place) {
        const auto& [feature, low, high] = ranges_[place];
        const double value = rows.values[row * width + feature];
        // The range is that of the finite values.
        if ((value < low || value > high) && std::isfinite(value)) ++counts[place];
      }
    }
    return counts;
  };
  outside_ = AddEach()(outside_, reduce_ranges<std::vector<u64>>(rows.count, AddEach(), count_outside, kWatchedRows));
}

void DriftWatch::warn_of(std::span<const FeatureCounts> counts) const {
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
