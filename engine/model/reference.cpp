#include "engine/model/reference.h"

#include <algorithm>
#include <cmath>

#include "engine/base/bytes.h"

namespace trainer {

std::size_t Reference::band_of(double score) const {
  return std::ranges::lower_bound(score_edges, score) - score_edges.begin();
}

void write_reference(ByteWriter& writer, const Reference& reference) {
  for (const std::vector<u32>& counts : reference.bin_counts) writer.put_array(counts);
  writer.put(reference.rows_per_group);
  writer.put_array(reference.score_edges);
  writer.put_array(reference.score_counts);
}

Reference read_reference(ByteReader& reader, const Schema& schema) {
  Reference reference;
  for (const Feature& feature : schema.features) {
    const std::vector<u32>& counts = reference.bin_counts.emplace_back(reader.get_array<u32>());
    reader.require(counts.empty() || counts.size() == feature.bin_count(), "a feature lacks a count for each bin");
  }
  reference.rows_per_group = reader.get<u32>();
  reference.score_edges = reader.get_array<double>();
  reference.score_counts = reader.get_array<u32>();
  const std::vector<double>& edges = reference.score_edges;
  reader.require(reference.rows_per_group > 0 && std::ranges::is_sorted(edges) &&
                     std::ranges::none_of(edges, [](double edge) { return std::isnan(edge); }) &&
                     (reference.score_counts.empty() || reference.score_counts.size() == edges.size() + 1),
                 "the counts of the predictions are not sound");
  return reference;
}

}  // namespace trainer
