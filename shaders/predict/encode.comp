// Turns feature values into codes. One invocation per row (x) and kEncodedColumns columns (y).
// In:  values, columns, thresholds.
// Out: codes, fully overwritten.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/prelude.glsl"

#include "shaders/predict/tables.h"

layout(local_size_x = kPredictThreads) in;
PARAMS(EncodeParams);

u32 count_below(CodedColumn column, i64 order) {
  u32 low = 0u;
  u32 high = column.threshold_count;
  while (low < high) {
    u32 middle = (low + high) >> 1;
    bool below = ConstI64s(params.thresholds).at[column.first_threshold + middle] < order;
    low = below ? middle + 1u : low;
    high = below ? high : middle;
  }
  return low;
}

u32 encode(CodedColumn column, u64 value) {
  if (double_is_nan(value)) return 0u;
  if (column.kind == kColumnCategorical) return double_to_u32(value);
  if (column.kind == kColumnZeroIsMissing && (value & ~kDoubleSign) <= params.zero) return 0u;
  return count_below(column, double_order(value)) + 1u;
}

void main() {
  u32 row = gl_GlobalInvocationID.x;
  if (row >= params.row_count) return;
  u32 first = gl_WorkGroupID.y * kEncodedColumns;
  for (u32 number = first; number < min(first + kEncodedColumns, params.column_count); ++number) {
    uvec4 words = ConstUvec4s(params.columns).at[number];
    CodedColumn column = CodedColumn(words.x, words.y, words.z, words.w);
    u64 value = ConstU64s(params.values).at[row * params.feature_count + column.feature];
    U32s(params.codes).at[number * params.row_count + row] = encode(column, value);
  }
}
