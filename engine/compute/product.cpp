#include "engine/compute/product.h"

#include <stdexcept>

#include "shaders/compute/product.h"

namespace trainer::compute {

void add_product(const Device& device, Graph& graph, std::string_view name, const MatrixProduct& product) {
  // Longer runs add to memory less often, so they are as long as leaves a large GPU enough of them.
  constexpr u64 kWantedRuns = 512;
  constexpr u64 kLeastRunRows = 256;
  const auto parts = [](u64 count, u64 size) { return static_cast<u32>((count + size - 1) / size); };
  const u64 row_count = product.left.size() / product.left_width;
  const u64 group_size = wide_product(product.left_width, product.right_width);
  if (product.right.size() != row_count * product.right_width || product.sums.size() % group_size != 0 ||
      (!product.groups.empty() && product.groups.size() != row_count) ||
      row_count > u64{kMostProductRows} * min(device.info().max_workgroups, 1U << 16)) {
    throw std::logic_error("the matrices of a product do not fit each other, or one dispatch");
  }
  const auto run_rows = static_cast<u32>(std::clamp<u64>(row_count / kWantedRuns, kLeastRunRows, kMostProductRows));
  const ProductParams params{.left = product.left.address(),
                             .right = product.right.address(),
                             .groups = product.groups.address(),
                             .sums = product.sums.address(),
                             .row_count = static_cast<u32>(row_count),
                             .rows_per_workgroup = run_rows,
                             .group_count = static_cast<u32>(product.sums.size() / group_size),
                             .left_width = product.left_width,
                             .right_width = product.right_width,
                             .lower_only = product.lower_only ? 1U : 0U};
  graph.dispatch(
      name, device.kernel({"compute/product", {}, device.info().int64_atomics ? "INT64_ATOMICS" : ""}), params,
      {parts(row_count, run_rows), parts(product.right_width, kProductSide), parts(product.left_width, kProductSide)},
      {.reads = {product.left, product.right, product.groups},
       .writes = {product.sums},
       .more_work_bytes = row_count * group_size});
}

}  // namespace trainer::compute
