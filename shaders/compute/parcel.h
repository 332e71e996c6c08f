// What ferry.comp is told to copy.
#ifndef SHADERS_COMPUTE_PARCEL_H
#define SHADERS_COMPUTE_PARCEL_H

#include "shaders/common/portable.h"

SHARED_BEGIN

SHARED_CONST u32 kFerryThreads = 256u;
SHARED_CONST u32 kFerryTurns = 8u;
SHARED_CONST u32 kParcelWords = kFerryThreads * kFerryTurns;

struct Parcel {
  u64 source;
  u64 target;
  u32 word_count;  // at most kParcelWords
  u32 clears;      // whether the source is left zero
  u64 padding;
};
SHARED_SIZE(Parcel, 32)

struct Manifest {
  u64 parcels;
  u32 count;
  u32 padding;
};
SHARED_SIZE(Manifest, 16)

SHARED_END

#endif
