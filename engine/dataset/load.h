// From tables to binned datasets.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/base/mapped_file.h"
#include "engine/columns/part.h"
#include "engine/columns/schema.h"
#include "engine/dataset/division.h"
#include "engine/dataset/named_set.h"
#include "engine/params/data_options.h"

namespace trainer {

class ColumnSource;

// Gives the parts of one of the job's tables. `missing` holds further spellings of a missing cell.
using TableOpener = std::function<TableParts(const TableSpec&, const std::vector<std::string>& missing)>;

struct LoadRequest {
  DataOptions data;
  TableOpener open_table;
  // If not empty, this binned dataset file stands for data.train.
  std::string binned_path;
  BinOptions bins;
  bool keeps_values = false;  // as Dataset::values
  LabelKind label_kind = LabelKind::kInfer;
  // To continue a model: its features and classes stay. They get new edges, and more categories.
  const Schema* schema = nullptr;
  // Each scores the sets that it wants, into NamedSet::side_scores. A binned dataset has only those that it stored.
  std::vector<SideScorer*> side_scorers;
  // Whether a feature's place must be its index, however many of a sparse table's indices are unused.
  bool keeps_every_index = false;
  // Kept as NamedSet::slices in the validation and test sets.
  std::vector<std::string> slice_columns;
  // For a job that cuts the training table up itself: data.valid_fraction stays in it, it has slices and a validation
  // set's side scores, and JobSets::sources stay open.
  bool keeps_tables = false;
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
  // With keeps_tables, unless the data is binned: the table of the training set, and then of each of the others.
  std::vector<std::shared_ptr<ColumnSource>> sources;
  double read_seconds = 0;
  double bin_seconds = 0;
  std::shared_ptr<const MappedFile> mapped;  // the binned dataset, if the rows lie in one

  // Call it before anything that was learnt from the rows is kept.
  void require_unchanged() const {
    if (mapped) mapped->require_unchanged();
  }
};

JobSets load_data(const LoadRequest& request);

}  // namespace trainer
