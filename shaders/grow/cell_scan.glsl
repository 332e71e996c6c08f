// Running sums of kScannedCells cells in shared memory. The including shader defines that constant, a multiple of
// kThreads.
//
// Each invocation adds up a run of the cells, and a *crew* of them adds up their runs. It assumes nothing about
// subgroups.
#ifndef SHADERS_GROW_CELL_SCAN_GLSL
#define SHADERS_GROW_CELL_SCAN_GLSL

const u32 kRunCells = kScannedCells / kThreads;
const u32 kCrewSize = kThreads > 128u ? 16u : 8u;
const u32 kCrews = kThreads / kCrewSize;
// The places from here on are the including shader's own.
const u32 kFirstMark = kScannedCells + kScannedCells / 8u + 1u;
const u32 kMarkCount = 4u;

shared uvec4 scanned[kFirstMark + kMarkCount];
shared uvec4 run_totals[kRunCells > 1u ? kThreads + kCrews : 1u];
shared uvec4 crew_totals[kCrews];

// A spare place after every eight keeps neighbouring runs on different banks.
u32 scan_place(u32 index) { return index + index / 8u; }

void put_cell(u32 index, Cell cell) { scanned[scan_place(index)] = words_of(cell); }

// After scan_cells, for an index up to kScannedCells.
Cell sum_before(u32 index) { return cell_from(scanned[scan_place(index)]); }

Cell run_total(u32 crew, u32 run) {
  if (kRunCells > 1u) return cell_from(run_totals[crew * (kCrewSize + 1u) + run]);
  return cell_from(scanned[scan_place(crew * kCrewSize) + scan_place(run)]);
}

// The sums start from `start`. All invocations call it together.
void scan_cells(Cell start) {
  u32 me = gl_LocalInvocationID.x;
  u32 crew = me / kCrewSize;
  if (kRunCells > 1u) barrier();  // the cells, before runs are added up
  Cell total = empty_cell();
  [[unroll]] for (u32 i = 0u; i < kRunCells; ++i) total =
      cell_plus(total, cell_from(scanned[scan_place(me * kRunCells) + i]));
  if (kRunCells > 1u) run_totals[me + crew] = words_of(total);
  barrier();  // the runs' totals, before their crew adds them up
  Cell before = empty_cell();
  [[unroll]] for (u32 i = 0u; i + 1u < kCrewSize; ++i) {
    if (i < me % kCrewSize) before = cell_plus(before, run_total(crew, i));
  }
  if (me % kCrewSize == kCrewSize - 1u) crew_totals[crew] = words_of(cell_plus(before, total));
  barrier();  // the crews' totals, before later crews start from them
  [[unroll]] for (u32 i = 0u; i + 1u < kCrews; ++i) {
    if (i < crew) start = cell_plus(start, cell_from(crew_totals[i]));
  }
  start = cell_plus(start, before);
  [[unroll]] for (u32 i = 0u; i < kRunCells; ++i) {
    Cell cell = cell_from(scanned[scan_place(me * kRunCells) + i]);
    scanned[scan_place(me * kRunCells) + i] = words_of(start);
    start = cell_plus(start, cell);
  }
  if (me + 1u == kThreads) scanned[scan_place(kScannedCells)] = words_of(start);
  barrier();  // the running sums, before they are read
}

#endif
