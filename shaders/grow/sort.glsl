// A workgroup's bitonic sort of shared memory. The including shader defines the two functions declared here.
#ifndef SHADERS_GROW_SORT_GLSL
#define SHADERS_GROW_SORT_GLSL

#include "shaders/grow/growth.glsl"

bool sorts_before(u32 a, u32 b);
void swap_sorted(u32 a, u32 b);

u32 sort_size(u32 count) { return 2u << top_bit(max(count, 2u) - 1u); }

// Sorts the first sort_size(count) elements. All invocations call it together.
void sort_shared(u32 count) {
  u32 size = sort_size(count);
  for (u32 run = 2u; run <= size; run *= 2u) {
    for (u32 gap = run / 2u; gap > 0u; gap /= 2u) {
      barrier();  // the elements or the previous swaps, before these comparisons
      for (u32 i = gl_LocalInvocationID.x; i < size / 2u; i += kThreads) {
        u32 low = 2u * i - (i & (gap - 1u));
        if (sorts_before(low + gap, low) == ((low & run) == 0u)) swap_sorted(low, low + gap);
      }
    }
  }
  barrier();  // the sorted elements, before they are read
}

#endif
