// Completes a pending addition and writes the softmax gradients, with a shared tree's projection. One invocation per
// row. Twin: softmax_gradients in engine/backend/cpu/score/gradients.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#define LARGEST_OUTPUTS kHeldClasses
#include "shaders/score/emit.glsl"

#include "shaders/score/projection.glsl"

// The number of classes, or 1 if there are too many to hold: each pass then loads the scores again, a run at a time.
layout(constant_id = 1) const u32 kHeld = 1u;
layout(constant_id = 2) const bool kProjects = false;
const bool kHolds = kHeld > 1u;
const u32 kRun = kHolds ? kHeld : kLoadedOutputs;
i64 held[kRun];  // first scores, and then odds

u32 class_count() { return kHolds ? kHeld : params.output_count; }

// Stores nothing, so that its loads are all in flight at once. Past the last class it loads that one again.
void load_scores(u32 first, u32 row, bool adds) {
  [[unroll]] for (u32 slot = 0u; slot < kRun; ++slot) {
    u32 output_number = min(first + slot, class_count() - 1u);
    u32 index = output_number * params.row_count + row;
    held[slot] = I64s(params.scores).at[index];
    if (adds) held[slot] = saturated(held[slot] + leaf_value(params.addition, output_number, index));
  }
}

void turn_to_odds(i64 best) {
  ObjectiveRules rules = RulesAt(params.rules).at[0];
  [[unroll]] for (u32 slot = 0u; slot < kRun; ++slot) held[slot] =
      i64(softmax_odds(rules, held[slot], best, softmax_bits(class_count())));
}

i64 add_and_find_best(u32 row) {
  bool adds = params.addition.values != 0UL;
  i64 best = -kScoreLimit;
  for (u32 first = 0u; first < class_count(); first += kRun) {
    if (adds) {
      load_scores(first, row, true);
    } else {
      load_scores(first, row, false);
    }
    [[unroll]] for (u32 slot = 0u; slot < kRun; ++slot) {
      best = max(best, held[slot]);
      if (adds && first + slot < class_count())
        I64s(params.scores).at[(first + slot) * params.row_count + row] = held[slot];
    }
  }
  return best;
}

u64 sum_odds(u32 row, i64 best) {
  u64 sum = 0UL;
  for (u32 first = 0u; first < class_count(); first += kRun) {
    if (!kHolds) load_scores(first, row, false);
    turn_to_odds(best);
    [[unroll]] for (u32 slot = 0u; slot < kRun; ++slot) sum += first + slot < class_count() ? u64(held[slot]) : 0UL;
  }
  return sum;
}

void main() {
  u32 row = own_index();
  bool has_row = row < params.row_count;
  u32 own_class = has_row ? u32(label_at(params.labels, params.byte_labels, row)) : 0u;
  i64 best = has_row ? add_and_find_best(row) : i64(0);
  u64 sum = has_row ? sum_odds(row, best) : 0UL;
  u32 scale = softmax_scale(sum);
  u32 factor = RulesAt(params.rules).at[0].hessian_factor;

  for (u32 first = 0u; first < class_count(); first += kRun) {
    if (first != 0u) barrier();  // the last turn's reads of the maxima, before they are cleared
    clear_largest();
    if (has_row) {
      if (!kHolds) {
        load_scores(first, row, false);
        turn_to_odds(best);
      }
      [[unroll]] for (u32 slot = 0u; slot < kRun; ++slot) {
        if (first + slot >= class_count()) break;
        GradientPair pair = softmax_gradient(u64(held[slot]), sum, scale, factor, first + slot == own_class);
        pair = weighted_and_bagged(pair, first + slot, row, false);
        note_largest(slot, store_pair(pair, first + slot, row));
        if (kProjects) project(pair, first + slot);
      }
    }
    publish_largest(first);
  }
  if (!kProjects) return;
  barrier();  // as in the loop
  store_projection(row);
}
