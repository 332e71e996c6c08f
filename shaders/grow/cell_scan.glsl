// Running sums of kScannedCells cells in shared memory. The including shader defines that constant, a multiple of 16.
//
// Sixteen invocations each take a run of the cells. That is less work than a scan by all, and assumes nothing about
// subgroups.
#ifndef SHADERS_GROW_CELL_SCAN_GLSL
#define SHADERS_GROW_CELL_SCAN_GLSL

const u32 kScanRuns = 16u;
const u32 kRunCells = kScannedCells / kScanRuns;
// The places from here on are the including shader's own.
const u32 kFirstMark = kScannedCells + kScanRuns + 1u;
const u32 kMarkCount = 4u;

shared uvec4 scanned[kFirstMark + kMarkCount];
shared uvec4 run_totals[kScanRuns];

// One spare place after each run keeps the runs on different banks.
u32 scan_place(u32 index) { return index + index / kRunCells; }

void put_cell(u32 index, Cell cell) { scanned[scan_place(index)] = words_of(cell); }

// After scan_cells, for an index up to kScannedCells.
Cell sum_before(u32 index) { return cell_from(scanned[scan_place(index)]); }

// The sums start from `start`. All invocations call it together.
void scan_cells(Cell start) {
  u32 run = gl_LocalInvocationID.x;
  u32 first = run * (kRunCells + 1u);
  barrier();  // the cells, before runs are added up
  if (run < kScanRuns) {
    Cell total = empty_cell();
    [[unroll]] for (u32 i = 0u; i < kRunCells; ++i) total = cell_plus(total, cell_from(scanned[first + i]));
    run_totals[run] = words_of(total);
  }
  barrier();  // the runs' totals, before later runs start from them
  if (run < kScanRuns) {
    [[unroll]] for (u32 i = 0u; i + 1u < kScanRuns; ++i) {
      if (i < run) start = cell_plus(start, cell_from(run_totals[i]));
    }
    [[unroll]] for (u32 i = 0u; i < kRunCells; ++i) {
      Cell cell = cell_from(scanned[first + i]);
      scanned[first + i] = words_of(start);
      start = cell_plus(start, cell);
    }
    if (run + 1u == kScanRuns) scanned[scan_place(kScannedCells)] = words_of(start);
  }
  barrier();  // the running sums, before they are read
}

#endif
