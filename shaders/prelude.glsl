// What every shader includes first:
//
//   #version 460
//   #extension GL_GOOGLE_include_directive : require
//   #include "shaders/prelude.glsl"
//   // variants: SUBGROUPS SUBGROUPS+INT64_ATOMICS
//   layout(local_size_x_id = 0) in;
//   PARAMS(ScaleParams);
//   void main() { U32s(params.target).at[gl_GlobalInvocationID.x] *= params.factor; }
//
// A shader has no descriptors: its push constants hold device addresses. It is compiled once plain, and once
// for each name on its optional `variants` line, with the parts of that name defined.
#ifndef SHADERS_PRELUDE_GLSL
#define SHADERS_PRELUDE_GLSL

#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_control_flow_attributes : require

// Needs DeviceInfo::subgroup_operations.
#ifdef SUBGROUPS
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
#endif

// Needs DeviceInfo::int64_atomics.
#ifdef INT64_ATOMICS
#extension GL_EXT_shader_atomic_int64 : require
#endif

#include "shaders/common/portable.h"

// clang-format off

// Storage only: load with u32(bytes.at[i]), store with u8(value).
#define u8 uint8_t
#define u16 uint16_t

// A STACKED variant runs several steps in one dispatch (engine/compute/graph.h), so it names its workgroup by GROUP.
#ifdef STACKED
#define PARAMS(Type) \
  CONST_ARRAY(OwnParams, Type, 16); layout(push_constant, scalar) uniform PushConstants { u64 stacked_params; }
#define PARAMS_ADDRESS (stacked_params + 128UL * gl_WorkGroupID.x)
#define params OwnParams(PARAMS_ADDRESS).at[0]
#define GROUP gl_WorkGroupID.yz
#define GROUP_COUNTS gl_NumWorkGroups.yz
#else
#define PARAMS(Type) layout(push_constant, scalar) uniform PushConstants { Type params; }
#define GROUP gl_WorkGroupID.xy
#define GROUP_COUNTS gl_NumWorkGroups.xy
#endif

// Declares `Name`, a pointer to elements laid out as in C++: Name(address).at[index]. Drivers may compute the
// offset in 32 signed bits, so add anything that can pass 2 GiB to the address instead.
#define ARRAY(Name, Type, alignment) \
  layout(buffer_reference, scalar, buffer_reference_align = alignment) buffer Name { Type at[]; }
// For memory that nothing writes during the dispatch, which some devices read through a faster cache.
#define CONST_ARRAY(Name, Type, alignment) \
  layout(buffer_reference, scalar, buffer_reference_align = alignment) restrict readonly buffer Name { Type at[]; }

ARRAY(U8s, u8, 1);        CONST_ARRAY(ConstU8s, u8, 1);
ARRAY(U16s, u16, 2);      CONST_ARRAY(ConstU16s, u16, 2);
ARRAY(U32s, u32, 4);      CONST_ARRAY(ConstU32s, u32, 4);
ARRAY(I32s, i32, 4);      CONST_ARRAY(ConstI32s, i32, 4);
ARRAY(U64s, u64, 8);      CONST_ARRAY(ConstU64s, u64, 8);
ARRAY(I64s, i64, 8);      CONST_ARRAY(ConstI64s, i64, 8);
ARRAY(Uvec2s, uvec2, 8);  CONST_ARRAY(ConstUvec2s, uvec2, 8);
ARRAY(Uvec4s, uvec4, 16); CONST_ARRAY(ConstUvec4s, uvec4, 16);

// clang-format on

// Adds to the 64-bit integer at `address`. Without 64-bit atomics its halves change apart, so the sum may be
// read only after the dispatch.
void atomic_add_64(u64 address, i64 value) {
#ifdef INT64_ATOMICS
  atomicAdd(U64s(address).at[0], u64(value));
#else
  u32 low = u32(u64(value));
  u32 high = u32(u64(value) >> 32);
  if (low != 0u && atomicAdd(U32s(address).at[0], low) > ~low) high += 1u;
  if (high != 0u) atomicAdd(U32s(address).at[1], high);
#endif
}

#endif
