#include "engine/objective/linear_setup.h"

#include <cmath>
#include <limits>

#include "engine/objective/numbers.h"
#include "engine/objective/over_rows.h"

namespace trainer {
namespace {

struct Extent {
  double low = std::numeric_limits<double>::max();
  double high = std::numeric_limits<double>::lowest();
};

Extent joined_extent(Extent a, Extent b) { return {min(a.low, b.low), max(a.high, b.high)}; }

// Of each feature's finite values.
std::vector<Extent> find_extents(const Dataset& train, std::size_t feature_count, Team& team) {
  const auto of_range = [&](std::size_t begin, std::size_t end) {
    std::vector<Extent> extents(feature_count);
    for (std::size_t row = begin; row < end; ++row) {
      for (std::size_t feature = 0; feature < feature_count; ++feature) {
        // Adding 0 turns -0 into 0, so that the order of rows cannot choose between them.
        const double value = train.values[row * feature_count + feature] + 0.0;
        if (std::isfinite(value)) extents[feature] = joined_extent(extents[feature], {value, value});
      }
    }
    return extents;
  };
  const auto join = [](std::vector<Extent> a, const std::vector<Extent>& b) {
    std::ranges::transform(a, b, a.begin(), joined_extent);
    return a;
  };
  return team.combine(reduce_ranges<std::vector<Extent>>(train.row_count, join, of_range), joined_extent);
}

// Codes count from the middle bin edge, so that neither an offset nor an outlier costs the other rows digits.
FeatureCoding coding_of(const Feature& feature, Extent extent) {
  constexpr double kFar = 0x1p1020;
  constexpr i32 kWidestCodeExponent = 100;
  if (extent.low >= extent.high) return {};
  const double range = extent.high - extent.low;
  FeatureCoding coding{.low = std::clamp(extent.low - range, -kFar, kFar),
                       .high = std::clamp(extent.high + range, -kFar, kFar)};
  const double middle = feature.edges.empty() ? extent.low : feature.edges[feature.edges.size() / 2];
  coding.centre = std::clamp(middle, coding.low, coding.high);
  coding.exponent = max(exponent_of(coding.high - coding.low) - kWidestCodeExponent, -1022);
  return coding;
}

i32 code_of(const FeatureCoding& coding, double value) {
  if (std::isnan(value)) return kMissingCode;
  const double offset = (std::clamp(value, coding.low, coding.high) - coding.centre) * power_of_two(-coding.exponent);
  if (std::abs(offset) < std::numeric_limits<float>::min()) return 0;
  const auto size = std::bit_cast<i32>(static_cast<float>(std::abs(offset)));
  return offset < 0 ? -size : size;
}

std::vector<std::vector<i32>> encode_values(const Schema& schema, std::span<const FeatureCoding> codings,
                                            const Dataset& data) {
  constexpr std::size_t kCachedRows = 512;
  std::vector<std::vector<i32>> codes(codings.size());
  parallel_for(codes.size(), [&](std::size_t feature) {
    if (!schema.features[feature].categorical()) codes[feature].resize(data.row_count);
  });
  parallel_ranges(data.row_count, kCachedRows, [&](std::size_t begin, std::size_t end) {
    for (std::size_t feature = 0; feature < codes.size(); ++feature) {
      for (std::size_t row = begin; row < min(end, codes[feature].size()); ++row)
        codes[feature][row] = code_of(codings[feature], data.values[row * codes.size() + feature]);
    }
  });
  return codes;
}

}  // namespace

LinearSetup plan_linear_setup(const Schema& schema, std::span<const Dataset> sets, u32 longest_path, Team& team) {
  const auto numeric =
      static_cast<u32>(std::ranges::count_if(schema.features, [](const Feature& one) { return !one.categorical(); }));
  LinearSetup setup;
  setup.width = max(1U, min({numeric, longest_path, kMostTerms}));
  for (const Extent extent : find_extents(sets.front(), schema.features.size(), team))
    setup.codings.push_back(coding_of(schema.features[setup.codings.size()], extent));
  for (const Dataset& data : sets) setup.codes.push_back(encode_values(schema, setup.codings, data));
  return setup;
}

void join_boxes(u32 width, std::span<u32> boxes, std::span<const u32> more) {
  const u32 words = box_words(width);
  for (std::size_t first = 0; first < more.size(); first += words) {
    const std::span<u32> box = boxes.subspan(first % boxes.size(), words);
    box[0] += more[first];
    for (u32 word = 1; word < words; ++word) box[word] = max(box[word], more[first + word]);
  }
}

void join_boxes(u32 width, std::span<u32> boxes, Team& team) {
  if (team.size() == 1) return;
  const std::vector<u32> all = team.concatenate(std::vector(boxes.begin(), boxes.end()));
  std::ranges::fill(boxes, 0);
  join_boxes(width, boxes, all);
}

}  // namespace trainer
