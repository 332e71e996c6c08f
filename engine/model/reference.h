// How the training rows and the model's predictions were distributed: what drift is measured against. It holds
// counts, never rows.
#pragma once

#include <vector>

#include "engine/columns/schema.h"

namespace trainer {

// Empty in imported models, and in those of format 1.
struct Reference {
  std::vector<std::vector<u32>>
      bin_counts{};        // [feature][bin], over a sample; empty for a feature that was not counted
  u32 rows_per_group = 1;  // rows of one group are alike, and count for less than as many others

  // Band b holds score_edges[b - 1] < value <= score_edges[b], of what Model::leading_score gives. Without counts,
  // the prediction has no reference.
  std::vector<double> score_edges{};
  std::vector<u32> score_counts{};

  [[nodiscard]] bool empty() const { return bin_counts.empty(); }
  [[nodiscard]] std::size_t band_of(double score) const;
};

void write_reference(ByteWriter& writer, const Reference& reference);
Reference read_reference(ByteReader& reader, const Schema& schema);

}  // namespace trainer
