// Completes a pending addition and writes the softmax gradients. One invocation per row.
// Twin: softmax_gradients in engine/backend/cpu/score/gradients.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#define LARGEST_OUTPUTS kHeldClasses
#include "shaders/score/emit.glsl"

// The number of classes, or 1 if there are too many to hold: each loop then reads the scores again.
layout(constant_id = 1) const u32 kHeld = 1u;
const bool kHolds = kHeld > 1u;
i64 held[kHeld];  // first scores, and then odds

u32 class_count() { return kHolds ? kHeld : params.output_count; }

i64 new_score(u32 output_number, u32 row) {
  u32 index = output_number * params.row_count + row;
  i64 score = I64s(params.scores).at[index];
  return params.addition.values != 0UL ? saturated(score + leaf_value(params.addition, output_number, index)) : score;
}

u64 odds_of(i64 score, i64 best) {
  return softmax_odds(RulesAt(params.rules).at[0], score, best, softmax_bits(class_count()));
}

// Stores nothing, so that its loads are all in flight at once.
i64 best_score(u32 row) {
  i64 best = -kScoreLimit;
  [[unroll]] for (u32 output_number = 0u; output_number < class_count(); ++output_number) {
    held[output_number % kHeld] = new_score(output_number, row);
    best = max(best, held[output_number % kHeld]);
  }
  return best;
}

u64 store_scores_and_sum_odds(u32 row, i64 best) {
  u64 sum = 0UL;
  [[unroll]] for (u32 output_number = 0u; output_number < class_count(); ++output_number) {
    i64 score = kHolds ? held[output_number] : new_score(output_number, row);
    if (params.addition.values != 0UL) I64s(params.scores).at[output_number * params.row_count + row] = score;
    held[output_number % kHeld] = i64(odds_of(score, best));
    sum += u64(held[output_number % kHeld]);
  }
  return sum;
}

void main() {
  u32 row = own_index();
  bool has_row = row < params.row_count;
  u32 own_class = has_row ? u32(label_at(params.labels, params.byte_labels, row)) : 0u;
  i64 best = has_row ? best_score(row) : i64(0);
  u64 sum = has_row ? store_scores_and_sum_odds(row, best) : 0UL;
  u32 scale = softmax_scale(sum);
  u32 factor = RulesAt(params.rules).at[0].hessian_factor;

  [[unroll]] for (u32 first = 0u; first < class_count(); first += kHeldClasses) {
    if (first != 0u) barrier();  // the last turn's reads of the maxima, before they are cleared
    clear_largest();
    if (has_row) {
      [[unroll]] for (u32 output_number = first; output_number < min(first + kHeldClasses, class_count());
                      ++output_number) {
        u64 odds = kHolds ? u64(held[output_number])
                          : odds_of(I64s(params.scores).at[output_number * params.row_count + row], best);
        note_largest(output_number - first, emit(softmax_gradient(odds, sum, scale, factor, output_number == own_class),
                                                 output_number, row, false));
      }
    }
    publish_largest(first);
  }
}
