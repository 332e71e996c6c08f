// Completes a pending addition and writes the softmax gradients. One invocation per row.
// Twin: softmax_gradients in engine/cpu/score/gradients.cpp
#version 460
#extension GL_GOOGLE_include_directive : require
#include "shaders/score/score.glsl"

#include "shaders/score/emit.glsl"

// Returns the row's best score.
i64 update_scores(u32 row) {
  i64 best = -kScoreLimit;
  for (u32 tree = 0u; tree < params.tree_count; ++tree) {
    u32 index = tree * params.row_count + row;
    i64 score = I64s(params.scores).at[index];
    if (params.addition.values != 0UL) {
      score = saturated(score + leaf_value(params.addition, tree, index));
      I64s(params.scores).at[index] = score;
    }
    best = max(best, score);
  }
  return best;
}

u64 odds_of(ObjectiveRules rules, u32 tree, u32 row, i64 best) {
  return softmax_odds(rules, I64s(params.scores).at[tree * params.row_count + row], best,
                      softmax_bits(params.tree_count));
}

void main() {
  ObjectiveRules rules = RulesAt(params.rules).at[0];
  u32 row = own_index();
  u32 own_trees = row < params.row_count ? params.tree_count : 0u;
  i64 best = own_trees != 0u ? update_scores(row) : i64(0);
  u32 own_class = own_trees != 0u ? u32(label_at(params.labels, params.byte_labels, row)) : 0u;
  u64 sum = 0UL;
  for (u32 tree = 0u; tree < own_trees; ++tree) sum += odds_of(rules, tree, row, best);
  u32 scale = softmax_scale(sum);

  for (u32 first = 0u; first < params.tree_count; first += kLargestTrees) {
    clear_largest();
    for (u32 tree = first; tree < min(first + kLargestTrees, own_trees); ++tree) {
      GradientPair pair =
          softmax_gradient(odds_of(rules, tree, row, best), sum, scale, rules.hessian_factor, tree == own_class);
      note_largest(tree - first, emit(pair, tree, row, false));
    }
    publish_largest(first);
  }
}
