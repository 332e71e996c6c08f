// A leaf whose value is a linear function of some numeric features.
#pragma once

#include <span>
#include <vector>

#include "shaders/common/portable.h"

namespace trainer {

class ByteReader;
class ByteWriter;

struct LinearTerm {
  u64 feature = 0;
  double slope = 0;
  double low = 0;  // a value beyond these two counts as the nearer
  double high = 0;

  bool operator==(const LinearTerm&) const = default;
};

struct LinearLeaf {
  double constant = 0;
  std::vector<LinearTerm> terms = {};

  // The constant, to which the terms are added in order; `fallback` if the row lacks any of their features.
  [[nodiscard]] double value(std::span<const double> row, double fallback) const;
  // Makes the value `offset` + `factor` times what it was.
  void rescale(double factor, double offset = 0);
  [[nodiscard]] bool is_sound(std::size_t feature_count) const;

  bool operator==(const LinearLeaf&) const = default;
};

void write_linear_leaves(ByteWriter& writer, std::span<const LinearLeaf> leaves);
// None, or `leaf_count` of them.
std::vector<LinearLeaf> read_linear_leaves(ByteReader& reader, std::size_t leaf_count);

}  // namespace trainer
