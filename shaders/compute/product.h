// The push constants of product.comp; engine/compute/product.h explains them.
#ifndef SHADERS_COMPUTE_PRODUCT_H
#define SHADERS_COMPUTE_PRODUCT_H

#include "shaders/common/portable.h"

SHARED_BEGIN

// A workgroup makes a square of this side in each group's result, from at most kMostProductRows rows.
SHARED_CONST u32 kProductSide = 16u;
SHARED_CONST u32 kMostProductRows = 4096u;

struct ProductParams {
  u64 left;
  u64 right;
  u64 groups;
  u64 sums;
  u32 row_count;
  u32 rows_per_workgroup;
  u32 group_count;
  u32 left_width;
  u32 right_width;
  u32 lower_only;
};
SHARED_SIZE(ProductParams, 56)

SHARED_END

#endif
