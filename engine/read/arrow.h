// Columns from Apache Arrow's C stream interface, by which data frames of any library and language arrive.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/columns/memory_part.h"

// The layouts of these three are fixed by Arrow's specification.
struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

namespace trainer {

// Copies the whole stream, and releases it whatever happens. A column of a type that cannot be read gets a refusal.
// `table` is for messages.
std::vector<MemoryColumn> read_arrow(ArrowArrayStream& stream, const std::string& table);

}  // namespace trainer
