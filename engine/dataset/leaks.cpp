#include "engine/dataset/leaks.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"
#include "shaders/common/random.h"

namespace trainer {
namespace {

constexpr std::size_t kLeastRows = 100;
constexpr std::size_t kMostRows = 4096;
constexpr std::size_t kMostCells = std::size_t{1} << 21;
// With fewer rows a bin, or fewer outside the commonest class, a feature may fit the label by chance.
constexpr std::size_t kLeastRowsPerBin = 3;
constexpr double kLeastMinority = 10;
// A feature leaks if the best guess for each bin leaves less than this share of the error of one guess for all.
constexpr double kLeakBelow = 0.002;

struct LabelledRow {
  u32 row;
  double label;
};

// The labels that share a bin. They must be added in ascending order.
class LabelSpread {
 public:
  void add(double label) {
    run_ = count_ > 0 && label == last_ ? run_ + 1 : 1;
    longest_run_ = max(longest_run_, run_);
    last_ = label;
    const double step = label - mean_;
    mean_ += step / ++count_;
    squares_ += step * (label - mean_);
  }

  [[nodiscard]] bool empty() const { return count_ == 0; }
  [[nodiscard]] double minority() const { return count_ - longest_run_; }
  [[nodiscard]] double error(bool classes) const { return classes ? minority() : squares_; }

 private:
  double count_ = 0;
  double last_ = 0;
  double run_ = 0;
  double longest_run_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

// Ascending by label.
std::vector<LabelledRow> draw_rows(const Dataset& data) {
  const std::size_t affordable = std::clamp(kMostCells / data.layout->features.size(), kLeastRows, kMostRows);
  std::vector<LabelledRow> rows(min(data.row_count, affordable));
  for (u32 i = 0; i < rows.size(); ++i) {
    const u32 row = shuffled(kDrawBinSample, i, static_cast<u32>(data.row_count));
    rows[i] = {row, data.labels[row]};
  }
  std::ranges::sort(rows, {}, &LabelledRow::label);
  return rows;
}

bool leaks(const Dataset& data, u32 feature, const std::vector<LabelledRow>& rows, bool classes, double plain_error) {
  std::vector<LabelSpread> bins(data.layout->features[feature].bin_count);
  for (const LabelledRow row : rows) bins[data.bin(row.row, feature)].add(row.label);
  std::erase_if(bins, [](const LabelSpread& bin) { return bin.empty(); });
  double error = 0;
  for (const LabelSpread& bin : bins) error += bin.error(classes);
  return bins.size() * kLeastRowsPerBin <= rows.size() && error < kLeakBelow * plain_error;
}

}  // namespace

void warn_of_leaks(const Schema& schema, const Dataset& train) {
  // A lone feature is all there is to learn from.
  if (train.row_count < kLeastRows || schema.features.size() < 2) return;
  const std::vector<LabelledRow> rows = draw_rows(train);
  LabelSpread all;
  for (const LabelledRow row : rows) all.add(row.label);
  if (all.minority() < kLeastMinority) return;

  const bool classes = !schema.classes.empty();
  std::vector<std::string> names(schema.features.size());
  parallel_for(names.size(), [&](std::size_t i) {
    if (leaks(train, static_cast<u32>(i), rows, classes, all.error(classes))) names[i] = schema.features[i].name;
  });
  std::erase(names, std::string());
  if (names.empty()) return;
  warn(Fault::kData,
       "the label {} can be read from a single feature: {}; if that is not known when predicting, list it in "
       "data.ignore",
       in_quotes(schema.label), quoted_list(names));
}

}  // namespace trainer
