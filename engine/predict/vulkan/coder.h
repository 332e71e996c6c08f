// Turns rows into codes on a device, and splits into tests on those codes. shaders/predict/tables.h defines both.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "engine/compute/graph.h"
#include "engine/model/model.h"
#include "shaders/predict/tables.h"

namespace trainer::vulkan {

// The kernels' tables are indexed in 32 bits. Fails with a kDevice fault unless the model `fits`.
void require_fit(bool fits, std::string_view excess);

struct CodedSplit {
  u32 test = 0;
  u32 column = 0;
};

// Some consecutive rows, encoded.
struct CodedChunk {
  std::size_t first_row = 0;
  CodedRows rows{};
  compute::Buffer codes;

  [[nodiscard]] u32 group_count() const { return (rows.row_count + kPredictThreads - 1) / kPredictThreads; }
};

class Coder {
 public:
  Coder(const compute::Device& device, const Model& model);

  // At least one.
  [[nodiscard]] const std::vector<CodedColumn>& columns() const { return columns_; }
  [[nodiscard]] CodedSplit split(std::size_t tree, std::size_t node) const { return splits_[tree][node]; }

  // A kernel that includes codes.glsl, and has one constant of its own.
  [[nodiscard]] compute::Kernel kernel(const std::string& shader, u32 constant, const std::string& variant = {}) const;

  // Encodes `rows` in chunks of up to `most_rows`, which leave room for a tensor of `result_bytes` a row.
  void for_each_chunk(const FeatureRows& rows, std::size_t most_rows, std::size_t result_bytes,
                      const std::function<void(const CodedChunk&)>& task) const;

 private:
  [[nodiscard]] CodedChunk encode(const FeatureRows& rows) const;

  compute::Device device_;
  compute::Kernel encode_kernel_;
  std::vector<CodedColumn> columns_;
  std::vector<std::vector<CodedSplit>> splits_;  // [tree][node]
  compute::Buffer device_columns_;
  compute::Buffer thresholds_;
  compute::Buffer category_words_;
};

}  // namespace trainer::vulkan
