#include "engine/job/unseen.h"

#include <cmath>
#include <set>
#include <vector>

#include "engine/base/log.h"
#include "engine/model/importance.h"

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

void warn_of_drift(const Model& model, std::span<const FeatureCounts> counts, u64 row_count) {
  if (!model.imported_from.empty()) return;
  const std::vector<Importance> importances = feature_importances(model);
  std::set<std::string_view> checked;  // the parts of a date share a column
  for (std::size_t number = 0; number < counts.size(); ++number) {
    const Feature& feature = model.schema.features[number];
    if (importances[number].split_count == 0 || !checked.insert(feature.column).second) continue;
    const auto check = [&](u64 cell_count, double training_share, std::string_view what) {
      if (!far_above(cell_count, row_count, training_share)) return;
      warn(Fault::kData, "column \"{}\" {} in {:.1f}% of the rows, against {:.1f}% in training", feature.column, what,
           100 * static_cast<double>(cell_count) / static_cast<double>(row_count), 100 * training_share);
    };
    check(counts[number].missing, feature.summary.missing_share, "is missing");
    check(counts[number].unseen, feature.summary.rare_share, "has a rare or unseen category");
  }
}

}  // namespace trainer
