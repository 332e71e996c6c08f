// Testing a row's codes. The including shader's params have a CodedRows named `rows`, and its x axis is the row.
#ifndef SHADERS_PREDICT_CODES_GLSL
#define SHADERS_PREDICT_CODES_GLSL

// The column count if all of a workgroup's codes fit in shared memory, otherwise 0.
layout(constant_id = 0) const u32 kCachedColumns = 0u;
layout(constant_id = 1) const bool kAnyCategories = true;

// An invocation uses only its own entries, so they need no barrier.
shared u32 cached_codes[kCachedColumns * kPredictThreads + 1u];

u32 load_code(u32 column) {
  return ConstU32s(params.rows.codes).at[column * params.rows.row_count + gl_GlobalInvocationID.x];
}

void cache_codes() {
  for (u32 column = 0u; column < kCachedColumns; ++column) {
    cached_codes[column * kPredictThreads + gl_LocalInvocationID.x] = load_code(column);
  }
}

bool goes_right(u32 test, u32 column) {
  u32 code = kCachedColumns == 0u ? load_code(column) : cached_codes[column * kPredictThreads + gl_LocalInvocationID.x];
  u32 operand = test >> kTestFlagBits;
  bool right = code == 0u ? (test & kTestMissingRight) != 0u : code > operand;
  if (kAnyCategories && (test & kTestCategorical) != 0u) {
    ConstU32s words = ConstU32s(params.rows.category_words);
    u32 word = code >> 5;
    right = word >= words.at[operand] || ((words.at[operand + 1u + word] >> (code & 31u)) & 1u) == 0u;
  }
  return right;
}

#endif
