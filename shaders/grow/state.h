// What the growth kernels keep in device memory; the host sizes it and reads the outcome.
//
// A tree grows in waves. Each wave partitions the rows of some nodes, builds the histograms of their
// children and searches those for splits; select.comp then decides what the next wave expands.
//
// On a small table a wave's steps cost more than its rows. There a histogram does not wait for the partition: it
// *sifts* the child's rows out of its parent's.
#ifndef SHADERS_GROW_STATE_H
#define SHADERS_GROW_STATE_H

#include "shaders/common/categorical.h"

SHARED_BEGIN

// A node whose best split is known, or about to be.
struct GrowthNode {
  NodeState state;
  Cell left;
  Real gain;
  u64 slot;  // the address of its histogram; 0 once given up
  u32 feature;
  u32 choice;
  u32 parent;    // kNone for the root
  u32 side;      // 0: the parent's left child
  u32 origin;    // the nearest ancestor that has this node on its right, which names its leaf; or kNone
  u32 position;  // in the tree's lineup
  u64 padding;
};
SHARED_SIZE(GrowthNode, 128)

// An element of a tree's lineup: the known splits, in the order that best-first growth would take them.
struct KnownSplit {
  u64 priority;
  u32 node;
  u32 waiting_rows;  // its row count while its children are still to be searched, otherwise 0
};
SHARED_SIZE(KnownSplit, 16)

SHARED_CONST u32 kChildBuilt = 1u;        // its histogram comes from its rows, not from subtraction
SHARED_CONST u32 kChildAccumulates = 2u;  // several workgroups add to that histogram, so it is cleared first
SHARED_CONST u32 kChildSearched = 4u;
SHARED_CONST u32 kChildMayGrow = 8u;  // a later wave may expand it, and will then need its rows and histogram
SHARED_CONST u32 kChildSifted = 16u;

// One side of an expansion. Children 2i and 2i + 1 of a wave are siblings; the root's sibling has no flags.
struct WaveChild {
  u64 slot;
  u64 sums;  // where its rows are summed: its slot, or a tray if it is sifted and accumulates
  u32 node;
  u32 flags;
  u32 parent;
  u32 tree;
  u32 depth;
  u32 feature;  // the parent's split..
  u32 choice;
  u32 route_column;  // ..and the same as a Route of route.glsl
  u32 route_test;
  u32 best_screen;  // float bits, at or below the best score found so far
  u32 finalist_count;
  u32 padding;
};
SHARED_SIZE(WaveChild, 64)

// What the selection needs to know of a searched child, worked out while the child is summed.
struct ChildFacts {
  Real own_score;
  u64 path;
  u64 base_priority;  // that of a split with no gain
  u32 row_count;
  u32 first_position;  // in the lineup, just after its parent
};
SHARED_SIZE(ChildFacts, 32)

struct GroupCounts {
  u32 x;
  u32 y;
  u32 z;
  u32 padding;
};

// The size of a wave, which serves as indirect arguments. Waves count work items in `y`, and for the searches children
// in `x`; the host sets the rest. A small wave is dispatched at its greatest size instead, which starts sooner, so
// every kernel checks its count.
struct WaveSize {
  GroupCounts partition_groups;
  GroupCounts histogram_groups;
  GroupCounts sparse_groups;
  GroupCounts search_groups;
  GroupCounts category_groups;
};
SHARED_SIZE(WaveSize, 80)

// Numeric features are searched in *pieces*: runs of cells that hold whole features, or part of one long feature.
SHARED_CONST u32 kPieceCells = 256u;
SHARED_CONST u32 kGroupFeatures = 128u;
SHARED_CONST u32 kNoOwner = 255u;

// What one workgroup searches: some pieces, and the run of Growth::search_order that lies in them. A long feature has
// a group to itself.
struct SearchGroup {
  u32 first_piece;
  u32 piece_count;
  u32 first_feature;
  u32 feature_count;
  u32 first_cell;  // of its first piece
};

// Sums of this many rows' narrow values fit 32 bits.
SHARED_CONST u32 kMaxHistogramRows = 65536u;

struct TreeState {
  TreeRules rules;
  Cell total;
  Real last_least_gain;  // of the previous round's tree, in stored units; 0 if it had leaves to spare
  u64 partitioned_rows;  // this and the next three describe the work done
  u64 histogram_rows;
  u32 expansions;
  u32 waves;
  u32 finished;
  u32 split_count;  // once finished, the number of branches
  u32 free_node_count;
  u32 free_slot_count;
  u32 first_child;  // this tree's part of the current wave
  u32 child_count;
  u32 next_round;
  u32 padding;
};
SHARED_SIZE(TreeState, 192)

// As Branch and BranchFacts on the host.
struct DeviceBranch {
  u32 feature;
  u32 choice;
  i32 left;
  i32 right;
  Cell left_sums;
  Real gain;
  u64 padding;
};
SHARED_SIZE(DeviceBranch, 48)

// Each work item of a histogram pays for adding its sums to device memory, so items are large once the device
// has one on every compute unit. Counts are per tree and wave.
struct ItemPlan {
  u32 least_rows;
  u32 filling_count;
  u32 large_rows;
  u32 most_count;
};

SHARED_FN u32 histogram_item_rows(ItemPlan plan, u32 wave_rows) {
  u32 filling_rows = min(wave_rows / plan.filling_count + 1u, plan.large_rows);
  return min(max(max(plan.least_rows, filling_rows), wave_rows / plan.most_count + 1u), kMaxHistogramRows);
}

// Addresses and sizes that stay fixed for a run. Nodes are numbered across the round's trees. Arrays that
// start with [parity] alternate, because one wave's selection reads its own while it writes the next one's.
struct Growth {
  GrowthRules rules;

  u64 feature_rules;   // FeatureRules [feature]
  u64 search_order;    // u32: the numeric features by SearchGroup, then the categorical ones
  u64 search_groups;   // SearchGroup [numeric_groups]
  u64 piece_starts;    // u32 [piece]: its first cell
  u64 piece_owners;    // u8 [piece][kPieceCells]: each cell's feature, counted in the group, or kNoOwner
  u64 category_index;  // u32 [feature]: its place among the categorical features
  u64 slots;           // u64 [tree][slot_count]: addresses of Cell [cell_count]
  u64 trays;           // Cell [tree][tray_count][cell_count], cleared beside each selection

  u64 censuses;     // Census [tree]
  u64 fine_totals;  // Cell [tree]
  u64 root_counts;  // u32 [block][tree]
  u64 nodes;        // GrowthNode [node]
  u64 node_bins;    // u32 [node][category_words]
  u64 ranges;       // uvec2 [block][node]: its entries, within its tree's, in the buffer of its depth's parity
  u64 lineups;      // KnownSplit [parity][tree][max_leaves]
  u64 free_nodes;   // u32 [tree][node_capacity]
  u64 free_slots;   // u64 [tree][slot_count]

  u64 wave_sizes;       // WaveSize [parity]
  u64 children;         // WaveChild [parity][tree_count * 2 * wave_size]
  u64 child_facts;      // ChildFacts [child]
  u64 partition_items;  // uvec2: a child, and part | part count << 16 of its parent's rows
  u64 histogram_items;  // likewise, of its own rows unless it is sifted
  u64 finalists;        // Split [child][numeric_groups + category_count]
  u64 finalist_bins;    // u32 [child][category_count][category_words]

  u64 trees;        // TreeState [tree]
  u64 branches;     // DeviceBranch [tree][max_leaves]
  u64 branch_bins;  // u32 [tree][max_leaves][category_words]
  u64 leaf_sums;    // i64 [tree][max_leaves][2]

  u32 tree_count;
  u32 block_count;
  u32 cell_count;
  u32 column_count;
  u32 numeric_count;
  u32 numeric_groups;
  u32 category_count;
  u32 category_words;  // a multiple of 4
  u32 node_capacity;
  u32 slot_count;
  u32 kept_slots;      // waiting nodes past this many give up their histograms
  u32 wave_size;       // expansions per tree and wave, at most
  u32 partition_rows;  // per work item
  ItemPlan histogram_items_plan;
  u32 always_accumulates;  // several blocks, or sparse rows, add to each histogram
  u32 doubt_sixteenths;    // a gain below this share of last_least_gain is doubtful
  u32 doubt_rows;          // a doubtful node with more rows is held back while others wait
  u32 expands_all;         // a wave has room for every waiting node, and none is held back
  u32 tray_count;          // 0 unless children are sifted
  u32 limits_features;     // some node may not try every threshold of every feature
  u32 padding;
};
SHARED_CONST u32 kGrowthBytes = 480u;
SHARED_SIZE(Growth, kGrowthBytes)

// In place of a round's number: TreeState::next_round.
SHARED_CONST u32 kNextRound = kNone;

// The push constants of every growth kernel: the run, and one block of one set.
struct GrowParams {
  u64 growth;
  u64 features;  // FeatureLayout [feature], of this set
  u64 columns;   // Column [column]
  u64 bins;
  u64 column_bins;  // u8 [column][row_count rounded up to 4], or 0 where memory is short
  u64 sparse_starts;
  u64 sparse_cells;
  u64 row_numbers;
  u64 leaves;
  u64 gradients;
  u64 largest;
  u64 entries[2];  // uvec2 [tree][row]: a row of the block and its narrow or fine pair
  u32 row_count;
  u32 row_bytes;
  u32 first_number;
  u32 block;
  u32 step;            // the round for the root's kernels; the wave's parity for the others
  u32 rows_per_group;  // place.comp
};
SHARED_SIZE(GrowParams, 128)

SHARED_END

#endif
