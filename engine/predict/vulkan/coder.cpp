#include "engine/predict/vulkan/coder.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "engine/base/error.h"

namespace trainer::vulkan {
namespace {

constexpr std::size_t kLargestChunkBytes = std::size_t{256} << 20;
// Of the memory limit, for each of a chunk's tensors.
constexpr std::size_t kChunkShare = 8;
// A workgroup that caches more leaves too few others beside it.
constexpr std::size_t kMostCacheBytes = 40 << 10;

// By feature and kind.
using ColumnKey = std::pair<u32, u32>;
struct ColumnUse {
  u32 number = 0;
  std::vector<i64> thresholds;
};

ColumnKey key_of(const Node& node) {
  if (node.categorical()) return {node.feature, kColumnCategorical};
  return {node.feature, node.zero_is_missing ? kColumnZeroIsMissing : kColumnNumeric};
}

i64 threshold_of(const Node& node) { return double_order(std::bit_cast<u64>(node.threshold)); }

std::map<ColumnKey, ColumnUse> find_columns(const Model& model) {
  std::map<ColumnKey, ColumnUse> uses;
  for (const Tree& tree : model.trees) {
    for (const Node& node : tree.nodes) uses[key_of(node)].thresholds.push_back(threshold_of(node));
  }
  if (uses.empty()) uses[{0, kColumnNumeric}] = {};
  u32 number = 0;
  for (auto& [key, use] : uses) {
    use.number = number++;
    std::ranges::sort(use.thresholds);
    use.thresholds.erase(std::unique(use.thresholds.begin(), use.thresholds.end()), use.thresholds.end());
  }
  return uses;
}

u32 numeric_test(const Node& node, const ColumnUse& use) {
  const auto below = std::ranges::lower_bound(use.thresholds, threshold_of(node)) - use.thresholds.begin();
  return static_cast<u32>(below + 1) << kTestFlagBits | (node.missing_left ? 0 : kTestMissingRight);
}

u32 add_categorical_test(const Node& node, std::vector<u32>& words) {
  const auto place = static_cast<u32>(words.size());
  words.push_back(static_cast<u32>(node.left_categories.size()));
  words.insert(words.end(), node.left_categories.begin(), node.left_categories.end());
  return place << kTestFlagBits | kTestCategorical;
}

}  // namespace

void require_fit(bool fits, std::string_view excess) {
  if (!fits) fail(Fault::kDevice, "the model has {} for the vulkan backend; use the cpu backend", excess);
}

Coder::Coder(const compute::Device& device, const Model& model)
    : device_(device), encode_kernel_(device.kernel({"predict/encode"})), splits_(model.trees.size()) {
  const std::map<ColumnKey, ColumnUse> uses = find_columns(model);
  std::vector<i64> thresholds;
  for (const auto& [key, use] : uses) {
    columns_.push_back(
        {key.first, key.second, static_cast<u32>(thresholds.size()), static_cast<u32>(use.thresholds.size())});
    thresholds.insert(thresholds.end(), use.thresholds.begin(), use.thresholds.end());
  }
  std::vector<u32> words;
  for (std::size_t tree = 0; tree < model.trees.size(); ++tree) {
    for (const Node& node : model.trees[tree].nodes) {
      const ColumnUse& use = uses.at(key_of(node));
      splits_[tree].push_back(
          {node.categorical() ? add_categorical_test(node, words) : numeric_test(node, use), use.number});
    }
  }
  require_fit(std::max(thresholds.size(), words.size()) < 1U << (32 - kTestFlagBits), "too many splits");
  require_fit(columns_.size() <= UINT16_MAX * kEncodedColumns, "too many features");
  device_columns_ = compute::upload(device, columns_, "the model");
  thresholds_ = compute::upload(device, thresholds, "the model");
  category_words_ = compute::upload(device, words, "the model");
}

compute::Kernel Coder::kernel(const std::string& shader, u32 constant, const std::string& variant) const {
  const std::size_t cache_bytes = columns_.size() * kPredictThreads * sizeof(u32);
  const bool cached = cache_bytes < std::min<std::size_t>(kMostCacheBytes, device_.info().shared_memory_bytes);
  return device_.kernel(
      {shader, {cached ? static_cast<u32>(columns_.size()) : 0, category_words_.empty() ? 0U : 1U, constant}, variant});
}

CodedChunk Coder::encode(const FeatureRows& rows) const {
  const auto row_count = static_cast<u32>(rows.count);
  const auto column_count = static_cast<u32>(columns_.size());
  const compute::Buffer values = compute::upload(device_, rows.values, "the rows");
  const compute::Tensor<u32> codes(device_, rows.count * column_count, "the rows' codes");
  CodedChunk chunk{.rows = {codes.address(), category_words_.address(), row_count, column_count}, .codes = codes};
  const EncodeParams params{.values = values.address(),
                            .columns = device_columns_.address(),
                            .thresholds = thresholds_.address(),
                            .codes = codes.address(),
                            .zero = std::bit_cast<u64>(kLightGbmZero),
                            .row_count = row_count,
                            .feature_count = static_cast<u32>(rows.width()),
                            .column_count = column_count,
                            .padding = 0};
  compute::Graph graph(device_);
  graph.dispatch("encode", encode_kernel_, params,
                 {chunk.group_count(), (column_count + kEncodedColumns - 1) / kEncodedColumns},
                 {.reads = {values}, .writes = {codes}});
  graph.submit();
  return chunk;
}

void Coder::for_each_chunk(const FeatureRows& rows, std::size_t most_rows, std::size_t result_bytes,
                           const std::function<void(const CodedChunk&)>& task) const {
  const std::size_t tensor_bytes = std::min<std::size_t>(
      {kLargestChunkBytes, device_.info().max_allocation_bytes, device_.memory().limit_bytes / kChunkShare});
  const std::size_t row_bytes = std::max({rows.width() * sizeof(double), result_bytes, std::size_t{1}});
  const std::size_t chunk_rows = std::clamp<std::size_t>(tensor_bytes / row_bytes, 1, most_rows);
  for (std::size_t first = 0; first < rows.count; first += chunk_rows) {
    CodedChunk chunk = encode(rows.slice(first, std::min(rows.count, first + chunk_rows)));
    chunk.first_row = first;
    task(chunk);
  }
}

}  // namespace trainer::vulkan
