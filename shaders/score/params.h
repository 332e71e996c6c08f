// The push constants of the scoring shaders. Each dispatch covers one block of rows. Every u64 here is a device
// address, 0 where the array is absent, and arrays over rows count from the block's first.
#ifndef SHADERS_SCORE_PARAMS_H
#define SHADERS_SCORE_PARAMS_H

#include "shaders/common/losses.h"
#include "shaders/common/sampling.h"

SHARED_BEGIN

SHARED_CONST u32 kScoreThreads = 256u;
// Shaders that stream rows, or end in a sum over the workgroup, give each invocation several.
SHARED_CONST u32 kRowsPerThread = 4u;
SHARED_CONST u32 kTileRows = kScoreThreads * kRowsPerThread;

// All that differs from round to round, so that no graph is recorded twice. The leaf values follow it.
struct RoundInputs {
  Bag bag;
  Bag minor_bag;   // GOSS
  u64 draw_key;    // XE-NDCG
  u64 mean_count;  // random forest mode: additions so far, this one included
};
SHARED_SIZE(RoundInputs, 48)

// What a tree adds to the scores.
struct Addition {
  u64 leaves;  // u16 [output][row]
  u64 values;  // i64 [output][leaf_stride]; 0: nothing to add
  u32 leaf_stride;
  u32 shared_rows;  // if all outputs have the first one's leaves, the row count; else 0
};

struct AddParams {
  u64 inputs;  // RoundInputs
  u64 scores;  // i64 [output][row]
  u64 starts;  // likewise; random forest mode only
  Addition addition;
  u32 row_count;
  u32 padding;
};
SHARED_SIZE(AddParams, 56)

// For every shader that writes gradients.
struct GradientParams {
  u64 rules;   // ObjectiveRules
  u64 inputs;  // RoundInputs
  u64 scores;
  u64 labels;     // u8 or i64 [row]
  u64 weights;    // stored values [output * weight_stride + row]
  u64 gradients;  // GradientPair [output][row]
  u64 largest;    // GradientPair [output]; 0 when GOSS follows
  u64 row_numbers;
  u64 more;  // the shader's own arrays: a QueryArrays, ProjectionArrays or GossArrays, or cox's array by period
  Addition addition;
  u32 row_count;
  u32 first_number;
  u32 output_count;
  u32 byte_labels;
  u32 weight_stride;
  u32 stage;  // for shaders that run several times
};
SHARED_SIZE(GradientParams, 120)

SHARED_CONST u32 kRiskRows = 8u * kScoreThreads;

struct ProjectionArrays {
  u64 factors;    // i64 [output]: signed stored values
  u64 displaced;  // GradientPair [row]: where the first output's go
};

SHARED_CONST u32 kOutputSumRows = 32u * kScoreThreads;

struct OutputSumParams {
  u64 gradients;
  u64 displaced;
  u64 largest;  // GradientPair [output], over the team
  u64 leaves;
  u64 sums;      // i64 [output][max_leaves][2]
  u64 all_rows;  // over the team
  u32 row_count;
  u32 max_leaves;
};

// Tables by leaf are laid out as shaders/common/linear.h says.
struct LinearParams {
  u64 codes;   // u64 [feature]: the address of its i32 [row]
  u64 leaves;  // u16 [row]
  u64 terms;   // u32 [leaf][width]
  u64 gradients;
  u64 boxes;
  u64 left;   // i32 [row - first_row][width + 2]
  u64 right;  // i32 [row - first_row][width + 1]
  u64 values;
  u64 scores;
  u32 first_row;
  u32 row_count;
  u32 workgroup_rows;
  u32 width;
  u32 max_leaves;
  u32 padding;
};
SHARED_SIZE(LinearParams, 96)

struct GossArrays {
  u64 importances;  // u32 [row]
  u64 threshold;    // Selection
  u32 amplifier;
  u32 padding;
};

// A block's queries. A *place* is a position in the block once each query is ordered by score.
struct QueryArrays {
  u64 starts;     // u32 [query + 1]
  u64 of_row;     // u32 [row]; a place has the query of the row with its number
  u64 grades;     // u32 [row]
  u64 sums;       // [query]: for pairs the sum of their sizes, and then pull_scale; ListSums for lists
  u64 keys;       // from here on pairs only. u64 [place]
  u64 rows;       // u32 [place]
  u64 discounts;  // u32 [place in the query]
  u64 gradients;  // i64 [place]: sums of pulls, and zero between rounds
  u64 hessians;   // likewise
  u32 truncation;
  u32 count;
};

// A workgroup of pairs.comp takes this many of each query's top places.
SHARED_CONST u32 kUpperPlaces = 128u;
// softmax.comp keeps a row's scores in registers if it has no more than this.
SHARED_CONST u32 kHeldClasses = 16u;
// A loop over many outputs loads this many at a time, so that it waits for memory once for all of them.
SHARED_CONST u32 kLoadedOutputs = 8u;
// lists.comp runs once for each sum of ListSums that needs the ones before, and once more for the gradients.
SHARED_CONST u32 kListStages = 5u;

struct KeyParams {
  u64 gradients;
  u64 labels;  // i64 [row], for keys of residuals; 0 for GOSS's importances
  u64 scores;
  u64 keys;  // u32 [row]
  u32 row_count;
  u32 output_count;
};

SHARED_CONST u32 kSelectRows = 16u * kScoreThreads;

struct SelectParams {
  u64 keys;        // u32 [row]
  u64 groups;      // u16 [row]
  u64 weights;     // u32 [row]
  u64 selections;  // Selection [group]
  u64 counts;      // u64 [group][digit]
  u32 count;       // rows, or for select_digit.comp groups
  u32 shift;
  u32 digit_bits;
  u32 share;
};

struct OrderParams {
  u64 scores;  // 0: order_keys.comp takes the rows' queries as keys
  u64 starts;
  u64 of_row;
  u64 keys;  // u64 [place]
  u64 rows;  // u32 [place]
  u32 row_count;
  u32 has_rows;  // order_keys.comp: `rows` holds an order already
};

SHARED_CONST u32 kSortBits = 8u;
SHARED_CONST u32 kSegmentRows = 8u * kScoreThreads;

// A workgroup takes a *segment* of rows, and consecutive segments form a *band*.
struct SortParams {
  u64 keys;
  u64 rows;
  u64 sorted_keys;
  u64 sorted_rows;
  u64 segment_counts;  // u32 [segment][digit]
  u64 band_counts;     // u32 [band][digit]
  u32 row_count;
  u32 shift;
  u32 band_segments;
  u32 band_count;
};

// A block in order, with the running sums of its rows' marks.
struct MarkedOrder {
  u64 keys;    // u64 [place]
  u64 hits;    // u64 [place], that place included
  u64 misses;  // likewise
  u32 row_count;
  u32 padding;
};

struct MarkParams {
  MarkedOrder order;
  u64 rows;
  u64 marks;      // Mark [row]
  u64 tile_sums;  // MarkSums [tile]
  u32 stage;
  u32 padding;
};

struct TieParams {
  u64 orders;  // MarkedOrder [block]
  u64 total;   // i64 [kLimbCount]
  u64 starts;  // these four are for metrics within queries
  u64 of_row;
  u64 discounts;  // as in MetricSetup
  u64 factors;
  u32 block;
  u32 block_count;
  u32 metric;
  u32 at;
  i32 shift;
  u32 padding;
};

struct LossParams {
  LossRules rules;
  u64 scores;
  u64 labels;
  u64 weights;
  u64 total;
  u32 row_count;
  u32 output_count;
  u32 byte_labels;
  u32 workgroup_rows;
};
SHARED_SIZE(LossParams, 96)

struct CoxLossParams {
  MarkedOrder low;  // the running sums of limbs 0 and 1
  MarkedOrder high;
  u64 low_marks;  // Mark [row]
  u64 high_marks;
  u64 scores;
  u64 weights;
  u64 events;  // RiskOrder::event_weights in stage 0, and RiskOrder::tied_events in stage 1
  u64 total;
  u32 count;  // of rows or places
  u32 stage;
};
SHARED_SIZE(CoxLossParams, 120)

SHARED_END

#endif
