#include "engine/predict/vulkan/explainer.h"

#include <algorithm>
#include <bit>

#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/predict/cpu/explainer.h"
#include "engine/predict/vulkan/shap_program.h"

namespace trainer::vulkan {
namespace {

// In kShapLanes lanes, these fill the largest GPUs twice over.
constexpr std::size_t kMostExplainedRows = 32768;
constexpr std::size_t kRowsPerTask = 1024;

}  // namespace

Explainer::Explainer(const compute::Device& device, const Model& model, const Coder& coder)
    : device_(device), model_(model), coder_(coder) {
  const ShapPaths paths(model);
  const ShapProgram program(model, paths, coder);
  biases_ = paths.biases;
  slice_counts_ = program.slice_counts;
  steps_ = compute::upload(device, program.steps, "the model's paths");
  slice_starts_ = compute::upload(device, program.slice_starts, "the model's paths");
  if (device.info().float64) {
    factors_ = compute::upload(device, program.factors, "the model's paths");
  } else {
    info("{} has no float64, so contributions are good to about five digits of a row's largest", device.info().name);
    const std::vector<float> narrow(program.factors.begin(), program.factors.end());
    factors_ = compute::upload(device, narrow, "the model's paths");
  }
  const std::string variant = device.info().float64 ? "FLOAT64" : "";
  explain_kernel_ = coder.kernel("predict/explain", std::bit_ceil(max(paths.depth + 1, 16U)), variant);
  merge_kernel_ = device.kernel({"predict/merge", {}, variant});
}

void Explainer::run_slices(const CodedChunk& chunk, u32 first_slice, u32 slice_count,
                           const compute::Buffer& credits) const {
  credits.fill(0);
  for (u32 slice = first_slice; slice < first_slice + slice_count; slice += kShapLanes) {
    const ExplainParams params{.rows = chunk.rows,
                               .steps = steps_.address(),
                               .slice_starts = slice_starts_.slice(slice, kShapLanes + 1).address(),
                               .factors = factors_.address(),
                               .credits = credits.address()};
    compute::Graph graph(device_);
    graph.dispatch("explain", explain_kernel_, params, {chunk.group_count(), kShapLanes},
                   {.reads = {chunk.codes}, .writes = {credits}});
    graph.submit();
  }
  const MergeParams params{credits.address(), chunk.rows.row_count * chunk.rows.column_count, 0};
  compute::Graph graph(device_);
  graph.dispatch("merge", merge_kernel_, params, {(params.count + kPredictThreads - 1) / kPredictThreads},
                 {.writes = {credits}});
  graph.submit();
}

template <typename Real>
void Explainer::explain_chunk(const CodedChunk& chunk, std::span<double> contributions) const {
  const std::vector<CodedColumn>& columns = coder_.columns();
  const std::size_t row_count = chunk.rows.row_count;
  const std::size_t feature_count = model_.schema.features.size();
  const compute::Tensor<Real> lanes(device_, kShapLanes * columns.size() * row_count, "the contributions");
  u32 first_slice = 0;
  for (std::size_t class_number = 0; class_number < model_.output_count; ++class_number) {
    run_slices(chunk, first_slice, slice_counts_[class_number], lanes);
    first_slice += slice_counts_[class_number];
    const std::vector<Real> credits = lanes.prefix(columns.size() * row_count).read();
    parallel_ranges(row_count, kRowsPerTask, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row) {
        double* output = &contributions[row * contribution_count(model_) + class_number * (feature_count + 1)];
        std::fill_n(output, feature_count, 0.0);
        for (std::size_t column = 0; column < columns.size(); ++column) {
          output[columns[column].feature] += credits[column * row_count + row] / model_.divisor();
        }
        output[feature_count] = biases_[class_number];
      }
    });
  }
}

void Explainer::explain(const FeatureRows& rows, std::span<double> contributions) const {
  const std::size_t credit_bytes = kShapLanes * coder_.columns().size() * sizeof(double);
  coder_.for_each_chunk(rows, kMostExplainedRows, credit_bytes, [&](const CodedChunk& chunk) {
    const std::span<double> rest = contributions.subspan(chunk.first_row * contribution_count(model_));
    if (device_.info().float64) {
      explain_chunk<double>(chunk, rest);
    } else {
      explain_chunk<float>(chunk, rest);
    }
  });
}

}  // namespace trainer::vulkan
