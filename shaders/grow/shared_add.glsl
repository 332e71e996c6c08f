#extension GL_EXT_spirv_intrinsics : require
#extension GL_KHR_memory_scope_semantics : require
layout(constant_id = 4) const u32 kMode = 1u;
spirv_instruction(id = 235) u32 atomic_sub(spirv_by_reference u32 target, u32 scope, u32 semantics, u32 value);
u32 results = 0u;
#define SHARED_ADD(target, value)               \
  {                                             \
    if (kMode == 0u)                            \
      atomicAdd(target, value);                 \
    else if (kMode == 1u)                       \
      results |= atomicAdd(target, value);      \
    else                                        \
      atomic_sub(target, 2u, 0u, 0u - (value)); \
  }
void keep_results() {
  if (params.growth == 0UL) U32s(params.leaves).at[0] = results;
}
