// From files to binned datasets.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "engine/columns/schema.h"
#include "engine/dataset/division.h"
#include "engine/dataset/named_set.h"
#include "engine/params/data_options.h"

namespace trainer {

struct SizeEstimate {
  std::size_t row_count = 0;
  std::size_t feature_count = 0;
};

struct LoadRequest {
  DataOptions data;
  BinOptions bins;
  LabelKind label_kind = LabelKind::kInfer;
  // To continue a model: its features, bins and classes are used instead of new ones.
  const Schema* schema = nullptr;
  // Kept as NamedSet::slices in the validation and test sets.
  std::vector<std::string> slice_columns;
  // If set, the bins are built in a temporary file in this folder, so they need not fit in memory.
  std::string scratch_folder;
  // Called once, on the calling thread, as soon as the start of the training file has been seen.
  std::function<void(SizeEstimate)> on_estimate;
  // Each member gets the same schema and its own training rows. The leader alone gets the other sets.
  Division division;
};

struct JobSets {
  Schema schema;
  NamedSet train;
  std::size_t train_row_count = 0;  // over all members of the division
  // Validation sets, then test sets. Their features have the training set's bins, but a set whose rows break
  // one of its bundles has a Layout of its own, with other cells and columns.
  std::vector<NamedSet> others;
  double read_seconds = 0;
  double bin_seconds = 0;
};

// data.train names text, Parquet or a binned dataset file.
JobSets load_data(const LoadRequest& request);

// The files that `paths` stands for: globs expand in byte order, and one that matches nothing is an error.
std::vector<std::string> expand_paths(const Paths& paths);

}  // namespace trainer
