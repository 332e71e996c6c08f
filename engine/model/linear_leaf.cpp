#include "engine/model/linear_leaf.h"

#include <algorithm>
#include <cmath>

#include "engine/base/bytes.h"

namespace trainer {

double LinearLeaf::value(std::span<const double> row, double fallback) const {
  double sum = constant;
  for (const LinearTerm& term : terms) {
    if (std::isnan(row[term.feature])) return fallback;
    sum += term.slope * std::clamp(row[term.feature], term.low, term.high);
  }
  return sum;
}

void LinearLeaf::rescale(double factor, double offset) {
  constant = offset + constant * factor;
  for (LinearTerm& term : terms) term.slope *= factor;
}

bool LinearLeaf::is_sound(std::size_t feature_count) const {
  return std::isfinite(constant) && std::ranges::all_of(terms, [&](const LinearTerm& term) {
           return term.feature < feature_count && std::isfinite(term.slope) && std::isfinite(term.low) &&
                  std::isfinite(term.high) && term.low <= term.high;
         });
}

void write_linear_leaves(ByteWriter& writer, std::span<const LinearLeaf> leaves) {
  static_assert(sizeof(LinearTerm) == 32);
  writer.put_count(leaves.size());
  for (const LinearLeaf& leaf : leaves) {
    writer.put(leaf.constant);
    writer.put_array(leaf.terms);
  }
}

std::vector<LinearLeaf> read_linear_leaves(ByteReader& reader, std::size_t leaf_count) {
  std::vector<LinearLeaf> leaves(reader.get_count(sizeof(double) + sizeof(u64)));
  reader.require(leaves.empty() || leaves.size() == leaf_count, "a tree's linear leaves");
  for (LinearLeaf& leaf : leaves) {
    leaf.constant = reader.get<double>();
    leaf.terms = reader.get_array<LinearTerm>();
  }
  return leaves;
}

}  // namespace trainer
