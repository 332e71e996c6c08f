#include "engine/job/device_check.h"

#include <array>

#include "engine/backend/cpu/backend.h"
#include "engine/backend/vulkan/backend.h"
#include "engine/backend/vulkan/nonsense.h"
#include "engine/boost/checkpoint.h"

namespace trainer {
namespace {

// Two tiles of columns. The first feature is categorical, the second has missing values, and the rest are fine, coarse
// or in between, so that each way of searching has work.
constexpr u32 kProbeFeatures = 18;
constexpr std::array<u32, 5> kProbeBinCounts = {20, 40, 256, 3, 7};

Schema probe_schema() {
  Schema schema;
  schema.classes = {"0", "1"};
  for (u32 number = 0; number < kProbeFeatures; ++number) {
    Feature& feature = schema.features.emplace_back();
    feature.name = feature.column = std::to_string(number);
    feature.kind = number == 0 ? FeatureKind::kCategorical : FeatureKind::kNumeric;
    feature.has_missing_bin = number == 1;
    const u32 bin_count = kProbeBinCounts.at(min<u32>(number, kProbeBinCounts.size() - 1));
    for (u32 bin = feature.has_missing_bin ? 2 : 1; bin < bin_count; ++bin) {
      feature.categorical() ? feature.categories.push_back(std::to_string(bin)) : feature.edges.push_back(bin);
    }
  }
  return schema;
}

// Bin 0 is the default of each feature, so that a row's byte is its bin.
std::shared_ptr<const Layout> probe_layout(const Schema& schema) {
  auto layout = std::make_shared<Layout>();
  for (const Feature& feature : schema.features) {
    layout->features.push_back({.bin_count = feature.bin_count(),
                                .default_bin = 0,
                                .missing_bin = feature.missing_bin(),
                                .zero_bin = 0,
                                .categorical = feature.categorical() ? 1U : 0U,
                                .first_cell = layout->cell_count,
                                .first_column = static_cast<u32>(layout->columns.size()),
                                .column_count = 1});
    layout->columns.push_back({layout->cell_count, feature.bin_count() - 1});
    layout->cell_count += feature.bin_count() - 1;
  }
  layout->first_sparse_cell = layout->cell_count;
  return layout;
}

Dataset probe_rows(const std::shared_ptr<const Layout>& layout, u32 row_count) {
  std::vector<u8> bins(row_count * layout->row_bytes());
  std::vector<double> labels;
  for (u32 row = 0; row < row_count; ++row) {
    const u64 key = subkey(row_count, row);
    u8* own = &bins[row * layout->row_bytes()];
    for (u32 feature = 0; feature < kProbeFeatures; ++feature) {
      own[feature] = static_cast<u8>(draw_below(key, feature, layout->features[feature].bin_count));
    }
    const int signal = own[0] % 3 * 30 + own[1] * 2 + own[2] / 3 + own[3] * 25 + own[kProbeFeatures - 1] * 10;
    labels.push_back(signal + draw_below(key, kProbeFeatures, 100) > 215 ? 1 : 0);
  }
  Dataset set;
  set.layout = layout;
  set.row_count = row_count;
  set.bins = SharedArray(std::move(bins));
  set.labels = SharedArray(std::move(labels));
  return set;
}

// The trees, and the metric of each round.
std::string train_probe(Backend& backend, const BoostingInput& problem) {
  TrainParams params;
  params.objective = "binary";
  params.num_iterations = 2;
  params.learning_rate = 0.5;
  backend.load(problem.sets);
  Booster booster(backend, params, problem);
  while (!booster.finished()) booster.add_round();
  return encode_checkpoint({}, booster.state());
}

}  // namespace

bool trains_as_the_cpu(const compute::Device& device) {
  const Schema schema = probe_schema();
  const std::shared_ptr<const Layout> layout = probe_layout(schema);
  BoostingInput problem;
  problem.schema = &schema;
  problem.sets = {probe_rows(layout, 6000), probe_rows(layout, 500)};
  problem.set_names = {"train", "valid"};
  const std::string expected = train_probe(*cpu::make_backend(false), problem);
  try {
    return train_probe(*vulkan::make_backend(device), problem) == expected;
  } catch (const vulkan::Nonsense&) {
    return false;
  }
}

}  // namespace trainer
