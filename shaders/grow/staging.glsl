// Brings 256 bins of two siblings' histograms into shared memory, where each lane of a sibling's team reads
// its kLaneBins. Device memory is read and written by neighbouring invocations at neighbouring cells.
#ifndef SHADERS_GROW_STAGING_GLSL
#define SHADERS_GROW_STAGING_GLSL

#include "shaders/grow/finalists.glsl"

const u32 kStagedBins = kTeamLanes * kLaneBins;
// One spare cell after each lane's keeps the lanes on different banks.
const u32 kLaneStride = kLaneBins + 1u;
const u32 kTeamStride = kTeamLanes * kLaneStride;

shared uvec4 staged[2u * kTeamStride];
shared uvec4 lane_sums[4u * kTeamLanes];

// The four bins that an invocation moves: `first`, `first + stride`, .., staged from `place` on.
struct Carriage {
  u32 first;
  u32 stride;
  u32 place;
};

// Stages the default bin, and bins past the last, as empty. With `stores`, the subtraction is kept; an
// invocation that stages the same bins again then reads its own writes.
void stage_bins(Subtraction pair, bool stores, FeatureLayout feature, Carriage carriage) {
  u32 cells[4];
  uvec4 built[4];
  uvec4 derived[4];
  [[unroll]] for (u32 i = 0u; i < 4u; ++i) {
    u32 bin = carriage.first + i * carriage.stride;
    cells[i] = bin < feature.bin_count && bin != feature.default_bin ? cell_of_bin(feature, bin) : kNone;
    built[i] = uvec4(0u);
    derived[i] = uvec4(0u);
    if (cells[i] != kNone) built[i] = Uvec4s(pair.built).at[cells[i]];
    if (cells[i] != kNone && pair.derived != 0UL) derived[i] = Uvec4s(pair.derived).at[cells[i]];
  }
  [[unroll]] for (u32 i = 0u; i < 4u; ++i) {
    if (pair.subtracts) derived[i] = words_of(cell_minus(cell_from(derived[i]), cell_from(built[i])));
    if (pair.subtracts && stores && cells[i] != kNone) Uvec4s(pair.derived).at[cells[i]] = derived[i];
    u32 place = carriage.place + i * carriage.stride;
    staged[pair.built_side * kTeamStride + place + place / kLaneBins] = built[i];
    staged[(1u - pair.built_side) * kTeamStride + place + place / kLaneBins] = derived[i];
  }
  barrier();  // the staged bins, before lanes read them
}

Cell lane_bin(u32 index) { return cell_from(staged[gl_LocalInvocationID.x * kLaneStride + index]); }
void set_lane_bin(u32 index, Cell sums) { staged[gl_LocalInvocationID.x * kLaneStride + index] = words_of(sums); }

Cell team_bin(u32 index) {
  return cell_from(staged[gl_LocalInvocationID.x / kTeamLanes * kTeamStride + index + index / kLaneBins]);
}

Cell lane_total() {
  Cell sums = lane_bin(0u);
  [[unroll]] for (u32 i = 1u; i < kLaneBins; ++i) sums = cell_plus(sums, lane_bin(i));
  return sums;
}

// Returns the sum over the lanes before this one, and turns `sums` into the sum over the team.
Cell scan_team(inout Cell sums) {
  Cell running = sums;
  u32 me = gl_LocalInvocationID.x;
  [[unroll]] for (u32 step = 0u; step < 5u; ++step) {
    u32 mine = (step & 1u) * kThreads + me;
    lane_sums[mine] = words_of(running);
    barrier();  // this step's sums, before neighbours read them
    if (me % kTeamLanes >= (1u << step)) running = cell_plus(running, cell_from(lane_sums[mine - (1u << step)]));
  }
  lane_sums[kThreads + me] = words_of(running);
  barrier();  // the last lane's sum, before all read it
  Cell before = cell_minus(running, sums);
  sums = cell_from(lane_sums[kThreads + (me | (kTeamLanes - 1u))]);
  return before;
}

#endif
