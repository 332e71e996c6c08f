// The push constants of the compute layer's test shaders.
#ifndef TESTS_COMPUTE_SHADERS_PARAMS_H
#define TESTS_COMPUTE_SHADERS_PARAMS_H

#include "shaders/common/portable.h"

SHARED_BEGIN

struct MapParams {
  u64 source;
  u64 target;
  u32 count;
  u32 addend;
};

SHARED_END

#endif
