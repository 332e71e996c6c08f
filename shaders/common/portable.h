// The vocabulary of this folder, whose headers compile as both GLSL and C++.
// Code here passes by value, casts as `u64(x)`, and has no unsigned-to-signed surprises: no oversized
// shifts, no signed overflow, no `%` of negative numbers. GLSL has no `#pragma once`, hence the guards.
#ifndef SHADERS_COMMON_PORTABLE_H
#define SHADERS_COMMON_PORTABLE_H

#ifdef __cplusplus

#include <algorithm>
#include <bit>
#include <cstdint>

#define SHARED_BEGIN namespace trainer {
#define SHARED_END }
#define SHARED_FN [[gnu::always_inline]] inline
#define SHARED_CONST inline constexpr
#define SHARED_SIZE(Type, bytes) static_assert(sizeof(Type) == (bytes));

namespace trainer {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using i32 = std::int32_t;
using u32 = std::uint32_t;
using i64 = std::int64_t;
using u64 = std::uint64_t;
using std::max;
using std::min;

// Position of the highest set bit; -1 for zero.
SHARED_FN i32 top_bit(u32 value) { return 31 - std::countl_zero(value); }
SHARED_FN i32 top_bit(u64 value) { return 63 - std::countl_zero(value); }
SHARED_FN u64 wide_product(u32 a, u32 b) { return u64(a) * b; }

}  // namespace trainer

#else

#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

#define SHARED_BEGIN
#define SHARED_END
#define SHARED_FN
#define SHARED_CONST const
#define SHARED_SIZE(Type, bytes)

#define i32 int
#define u32 uint
#define i64 int64_t
#define u64 uint64_t

i32 top_bit(u32 value) { return findMSB(value); }
i32 top_bit(u64 value) { return max(findMSB(u32(value >> 32)) | 32, findMSB(u32(value))); }
u64 wide_product(u32 a, u32 b) { return u64(a) * u64(b); }

#endif

SHARED_BEGIN

SHARED_FN u64 magnitude(i64 value) { return u64(value < 0 ? -value : value); }

SHARED_END

#endif
