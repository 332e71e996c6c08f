// A stable sort of rows by 64-bit keys, on all threads.
#pragma once

#include <vector>

#include "shaders/common/portable.h"

namespace trainer {

struct KeyedRow {
  u64 key;
  u32 row;
};

// `spare` is scratch space; passing the same one again saves allocating it.
void radix_sort(std::vector<KeyedRow>& rows, std::vector<KeyedRow>& spare);

}  // namespace trainer
