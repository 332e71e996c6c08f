// An upper bound on a numeric split's score, in floats. kScreenMargin covers its rounding.
#ifndef SHADERS_GROW_SCREEN_GLSL
#define SHADERS_GROW_SCREEN_GLSL

#include "shaders/grow/growth.glsl"

// What screens need of a node and its tree. Most nodes have few enough rows that their sums fit 32 bits,
// and need no unpacking; there this form does a quarter of the work.
struct SmallScreen {
  ivec3 total;  // gradient, hessian, count
  ivec2 least;  // hessian, count
  i32 lambda_l1;
  float lambda_l2;
};

const float kPenaltyScale = float(1 << kPenaltyBits);

bool is_small(Cell total, u32 fine) { return fine == 0u && count_of(total) <= kMaxHistogramRows; }

ivec3 small_sums(Cell cell) { return ivec3(u32(cell.first), u32(cell.second), u32(cell.second >> 32)); }

i32 saturated(i64 value) { return i32(min(value, i64(0x7fffffff))); }

// Rounding lambda_l1 down can only raise the bound.
SmallScreen small_screen(TreeRules rules, Cell total) {
  return SmallScreen(small_sums(total), ivec2(saturated(rules.min_hessian), saturated(i64(u64(rules.min_rows)))),
                     saturated(rules.lambda_l1 >> kPenaltyBits), float(rules.lambda_l2) / kPenaltyScale);
}

// Both screens are negative if a side is too small.
float screen_small(SmallScreen node, ivec3 left) {
  ivec3 right = node.total - left;
  vec2 pull = vec2(max(abs(ivec2(left.x, right.x)) - node.lambda_l1, 0));
  vec2 sides = pull * pull / (vec2(max(ivec2(left.y, right.y), 1)) + node.lambda_l2);
  float bound = (sides.x + sides.y) * kPenaltyScale;
  return all(greaterThanEqual(min(left.yz, right.yz), node.least)) ? bound : -1.0;
}

float screen_side(TreeRules rules, Sums sums) {
  float pull = float(shrunk_gradient(rules, sums));
  return pull * pull / float(padded_hessian(sums, rules.lambda_l2));
}

float screen_large(TreeRules rules, Cell total, Cell left_cell) {
  Sums left = sums_of(left_cell);
  Sums right = sums_of(cell_minus(total, left_cell));
  if (!is_large_enough(rules, left) || !is_large_enough(rules, right)) return -1.0;
  return screen_side(rules, left) + screen_side(rules, right);
}

#endif
