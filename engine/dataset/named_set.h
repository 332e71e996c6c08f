// A dataset with what the host needs to split and report it, and the ways of splitting it.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "engine/columns/side_scorer.h"
#include "engine/dataset/dataset.h"

namespace trainer {

// A column's text for each row, for checks made per value of that column.
struct Slice {
  std::string column;
  std::vector<std::string> values;  // in byte order; "" stands for missing
  SharedArray<u32> value_of_row;
};

struct NamedSet {
  std::string name;
  bool is_test = false;
  Dataset data;
  SharedArray<double> times;  // with data.time
  std::vector<Slice> slices;
  SideScores side_scores;
  // Each row's place among the rows of its files, dropped ones counted. Empty when no row was dropped or moved.
  SharedArray<u32> file_rows;

  [[nodiscard]] u32 file_row(std::size_t row) const {
    return file_rows.empty() ? static_cast<u32>(row) : file_rows[row];
  }
};

// The given rows, which must ascend. They share the layout and are numbered afresh, in file order.
Dataset take_rows(const Dataset& data, std::span<const u32> rows);
NamedSet take_rows(const NamedSet& table, std::span<const u32> rows, const std::string& scratch_folder = {});

// A fold below fold_count for each row. Groups stay whole. With times, folds ascend in time; otherwise they are
// drawn under `seed`, and in proportion within each label if `stratified`. A group that spans a cut in time gets kNone
// and must not be used. If most held-out rows are in such groups, that is a kUsage fault.
std::vector<u32> assign_folds(const NamedSet& table, u32 fold_count, bool stratified, i64 seed);

// 1 for each row of the `share` that is held out, chosen as folds are: the latest rows, if there are times.
// 0 for each row that trains, and more than 1 for one that does neither.
std::vector<u8> choose_held_out(const NamedSet& table, double share, bool stratified, i64 seed);

// The same as lists: the rows that train, and those held out. A kData fault, which names `key`, if one is empty.
std::array<std::vector<u32>, 2> hold_out_rows(const NamedSet& table, double share, bool stratified, i64 seed,
                                              const std::string& key);

// Each number's place among them all, which must differ.
std::vector<u32> places_in_order(std::span<const u32> numbers);

// A hash of everything in `data` that shapes a model. However the rows are divided and stored, the parts' hashes add
// up to that of the whole.
u64 fingerprint(const Dataset& data);

}  // namespace trainer
