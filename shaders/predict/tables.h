// What the prediction kernels read.
//
// A row first becomes one 32-bit code for each column, a column being one way that the model reads a feature.
// A category's code is its number. A number's code is 1 plus the count of the column's thresholds below it, or 0
// if it is missing. Every split is then a test on one code.
#ifndef SHADERS_PREDICT_TABLES_H
#define SHADERS_PREDICT_TABLES_H

#include "shaders/predict/doubles.h"

SHARED_BEGIN

SHARED_CONST u32 kPredictThreads = 256u;
// Columns that one invocation encodes.
SHARED_CONST u32 kEncodedColumns = 16u;

SHARED_CONST u32 kColumnNumeric = 0u;
SHARED_CONST u32 kColumnZeroIsMissing = 1u;
SHARED_CONST u32 kColumnCategorical = 2u;

struct CodedColumn {
  u32 feature;
  u32 kind;
  u32 first_threshold;
  u32 threshold_count;
};
SHARED_SIZE(CodedColumn, 16)

// A test is one word: these flags, and above them the highest code that goes left. For a categorical test, above
// them is a place in the category words, which holds the length of the bit set that follows it.
SHARED_CONST u32 kTestMissingRight = 1u;
SHARED_CONST u32 kTestCategorical = 2u;
SHARED_CONST u32 kTestLeftIsLeaf = 4u;  // the walk alone uses these two
SHARED_CONST u32 kTestRightIsLeaf = 8u;
SHARED_CONST u32 kTestFlagBits = 4u;

struct EncodeParams {
  u64 values;      // double[row][feature]
  u64 columns;     // CodedColumn[column]
  u64 thresholds;  // double_order of each, ascending within a column
  u64 codes;       // u32[column][row]
  u64 zero;        // the bits of the largest number that counts as zero
  u32 row_count;
  u32 feature_count;
  u32 column_count;
  u32 padding;
};

struct CodedRows {
  u64 codes;
  u64 category_words;
  u32 row_count;
  u32 column_count;
};

// What a walk does with the leaf that it reaches.
SHARED_CONST u32 kWalkAddsIntegers = 0u;
SHARED_CONST u32 kWalkAddsDoubles = 1u;
SHARED_CONST u32 kWalkAddsFloats = 2u;
SHARED_CONST u32 kWalkFindsLeaves = 3u;

// A tree is a run of 64-bit slots, breadth first. A leaf's slot is its value. A node's is its test in the low word,
// and in the high word its column above child_bits bits that give its left child's place in the tree. The right
// child follows the left.
struct WalkParams {
  CodedRows rows;
  u64 slots;
  u64 roots;         // u32[round][class]: each tree's first slot
  u64 leaf_numbers;  // u32[slot]
  u64 results;       // sums, as u64[row][class]; or leaves, as u32[row][tree]
  u32 child_bits;
  u32 class_count;
  u32 tree_count;
  u32 first_round;
  u32 end_round;
  u32 part_rounds;  // workgroups along z each take this many of them
};

// TreeSHAP runs a list of steps along the trees' edges, for kShapPoints points of the quadrature at a time.
// engine/predict/shap_paths.h has the method.
SHARED_CONST u32 kShapPoints = 4u;
SHARED_CONST u32 kStepDescend = 0u;  // down an edge that ends at a node
SHARED_CONST u32 kStepClimb = 1u;    // back up that edge
SHARED_CONST u32 kStepLeaf = 2u;     // down and up an edge that ends at a leaf

// How a row stands to an edge. For each of these the edge has a ratio and a credit at every point.
SHARED_CONST u32 kLeftEarlier = 0u;  // it fails an earlier edge on the same feature
SHARED_CONST u32 kLeavesHere = 1u;
SHARED_CONST u32 kPasses = 2u;
SHARED_CONST u32 kStandingCount = 3u;

struct ShapStep {
  u32 test;
  u32 column;
  u32 edge;   // its factors' place
  u32 shape;  // a byte each, from the lowest: the kind of step, whether it goes right, depth, earlier_depth
};
SHARED_SIZE(ShapStep, 16)

// Each of the kShapLanes lanes runs its own slices of the steps, and has its own credits.
SHARED_CONST u32 kShapLanes = 16u;

struct ExplainParams {
  CodedRows rows;
  u64 steps;
  u64 slice_starts;  // u32[lane + 1]
  u64 factors;       // real[edge][standing][ratio, credit][point]; a leaf's ratio is multiplied by its value
  u64 credits;       // real[lane][column][row]
};

struct MergeParams {
  u64 credits;
  u32 count;  // in one lane
  u32 padding;
};

SHARED_END

#endif
