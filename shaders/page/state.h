// What the kernels for paged rows are told. engine/backend/vulkan/pages.h explains pages.
#ifndef SHADERS_PAGE_STATE_H
#define SHADERS_PAGE_STATE_H

#include "shaders/common/layout.h"

SHARED_BEGIN

SHARED_CONST u32 kPageThreads = 256u;
SHARED_CONST u32 kPageTurns = 8u;  // rows an invocation of mark.comp and list.comp
// A plane holds rows in runs of this many. Its word w of a run has the rows w, w + 32, w + 64 and w + 96.
SHARED_CONST u32 kRunRows = 128u;

// Where a column lies in a packed page: | plane: 16 | shift: 8 | mask: 8 |. The columns that pad a tile are 0.
SHARED_FN u32 make_field(u32 plane, u32 shift, u32 bits) { return (plane << 16) | (shift << 8) | ((1u << bits) - 1u); }
SHARED_FN u32 field_plane(u32 field) { return field >> 16; }
SHARED_FN u32 field_shift(u32 field) { return (field >> 8) & 255u; }
SHARED_FN u32 field_mask(u32 field) { return field & 255u; }

struct UnpackParams {
  u64 packed;  // u32 [plane][plane_words]
  u64 fields;  // u32 [row_bytes]
  u64 bins;
  u32 row_count;
  u32 row_bytes;
  u32 plane_words;
  u32 padding;
};

// The nodes that one pass can sum. A row's *mark* is the place of its node among them, or kNoMark.
SHARED_CONST u32 kMostMarks = 1024u;
SHARED_CONST u32 kNoMark = 0xffffu;

// A split on the way to such a node. A link is a fork, or ~mark.
struct Fork {
  u32 column;  // these two are a Route
  u32 test;
  i32 left;
  i32 right;
  u32 feature;
  u32 choice;
  u64 left_bins;  // the address of a categorical split's bit set
};
SHARED_SIZE(Fork, 32)

struct PagePass {
  u64 forks;
  u64 roots;   // i32 [tree]: links
  u64 marks;   // u16 [tree][row of the page]
  u64 counts;  // u32 [mark]: rows of the page; zero between pages
  u32 mark_count;
  u32 padding[3];
};
SHARED_SIZE(PagePass, 48)

SHARED_END

#endif
