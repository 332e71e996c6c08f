#include "engine/compute/product.h"

#include <catch2/catch.hpp>

#include <cstdlib>
#include <random>

#include "tests/compute/require_device.h"

namespace trainer::compute {
namespace {

struct ProductShape {
  u32 rows;
  u32 left_width;
  u32 right_width;
  u32 groups;  // 0: the rows name none
  bool lower_only = false;
};

void check_product(const Device& device, const ProductShape shape) {
  CAPTURE(shape.rows, shape.left_width, shape.right_width, shape.groups);
  std::mt19937 random(shape.rows);
  // Products pass 2^53, so that no double could hold them, and their sums still fit.
  const auto matrix = [&](u32 width, i32 dropped_bits) {
    std::vector<i32> values(std::size_t{shape.rows} * width);
    for (i32& value : values) value = static_cast<i32>(random()) >> dropped_bits;
    return values;
  };
  const std::vector<i32> left = matrix(shape.left_width, 0);
  const std::vector<i32> right = matrix(shape.right_width, top_bit(shape.rows | 1U) + 1);
  // Half of the rows are in one group, and some in groups that are left out.
  std::vector<u16> groups(shape.groups == 0 ? 0 : shape.rows);
  for (u16& group : groups) group = static_cast<u16>(random() % 2 * (random() % (shape.groups + 2)));

  const u32 group_count = max(shape.groups, 1U);
  std::vector<i64> expected(std::size_t{group_count} * shape.left_width * shape.right_width, -7);
  const MatrixProduct product{.left = upload(device, left, "left"),
                              .right = upload(device, right, "right"),
                              .left_width = shape.left_width,
                              .right_width = shape.right_width,
                              .groups = upload(device, groups, "groups"),
                              .sums = upload(device, expected, "sums"),
                              .lower_only = shape.lower_only};
  for (std::size_t row = 0; row < shape.rows; ++row) {
    const std::size_t group = groups.empty() ? 0 : groups[row];
    for (u32 i = 0; i < shape.left_width && group < group_count; ++i) {
      for (u32 j = 0; j < shape.right_width && (j <= i || !shape.lower_only); ++j) {
        expected[(group * shape.left_width + i) * shape.right_width + j] +=
            i64{left[row * shape.left_width + i]} * right[row * shape.right_width + j];
      }
    }
  }
  Graph graph(device);
  add_product(device, graph, "product", product);
  graph.run();
  CHECK((product.sums.read() == expected));
}

TEST_CASE("a_matrix_product_is_exact_for_any_shape_and_grouping") {
  setenv("TRAINER_VULKAN_BASELINE", GENERATE("0", "1"), 1);
  const Device device(require_device());
  unsetenv("TRAINER_VULKAN_BASELINE");
  for (const ProductShape shape : std::initializer_list<ProductShape>{{0, 3, 2, 4},
                                                                      {1, 1, 1, 0},
                                                                      {15, 16, 16, 0},
                                                                      {257, 17, 35, 3},
                                                                      {3000, 14, 13, 63, true},
                                                                      {700, 40, 20, 2, true},
                                                                      {9000, 2, 3, 5000},
                                                                      {300'001, 2, 1, 9}}) {
    check_product(device, shape);
  }
}

TEST_CASE("a_product_of_matrices_with_different_rows_is_refused") {
  const Device device(require_device());
  Graph graph(device);
  const MatrixProduct product{.left = {device, 4, "left"}, .right = {device, 5, "right"}, .sums = {device, 1, "sums"}};
  CHECK_THROWS_AS(add_product(device, graph, "product", product), std::logic_error);
}

}  // namespace
}  // namespace trainer::compute
