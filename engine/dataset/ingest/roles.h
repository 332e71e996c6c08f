// Reads the columns that are not features (label, weight, group, init_score, time and slices), and from them
// decides which rows are kept and in what order.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/large_array.h"
#include "engine/columns/source.h"
#include "engine/dataset/ingest/classes.h"
#include "engine/dataset/ingest/collected.h"
#include "engine/dataset/ingest/totals.h"
#include "engine/dataset/load.h"

namespace trainer {

// Names the schema's columns of these roles, as `source` spells them.
void bind_roles(ColumnSource& source, const DataOptions& data, Schema& schema);

class RoleReader {
 public:
  // For a training set, finish() sets schema.classes unless request.schema fixes them; other labels must fit them.
  // `source`, `request` and `schema` must outlive the reader.
  RoleReader(ColumnSource& source, const LoadRequest& request, Schema& schema, bool is_training,
             const std::vector<std::string>& slice_columns);

  // Whether finish() is likely to keep fewer rows than the source has.
  [[nodiscard]] bool may_drop_rows() const { return weight_ || request_.data.drop_unlabelled || named_totals_.certain; }

  // To be called with every piece of a scan of all rows.
  void read(const Piece& piece);
  // Where each member of a team has read its own stretch: gives the leader all of them, so that it can finish.
  void collect();
  // A table without bins.
  NamedSet finish();

 private:
  struct Numbers {
    SourceColumn column;
    Role role;
    CellType type;
    LargeArray<double> values;

    void read(const Piece& piece) const;
  };
  struct Texts {
    SourceColumn column;
    TextColumn<u32> values;
  };

  [[nodiscard]] std::optional<Numbers> open_numbers(const std::string& name, Role role);
  [[nodiscard]] LabelKind label_kind() const;
  void read_several_labels(const Piece& piece);
  [[nodiscard]] RowList choose_rows();
  [[nodiscard]] LabelRequest label_request() const;
  [[nodiscard]] std::vector<std::string> reread_long_labels();
  void settle_classes(std::vector<std::string> names);
  [[nodiscard]] NamedSet all_rows();

  ColumnSource& source_;
  const LoadRequest& request_;
  Schema& schema_;
  bool learns_classes_;
  Numbers label_;
  std::optional<ClassFinder> known_classes_;
  std::optional<TextColumn<double>> class_names_;  // shares label_.values
  std::optional<Numbers> weight_;
  std::optional<Numbers> init_score_;
  std::optional<Numbers> time_;
  std::vector<SourceColumn> more_label_columns_;
  LargeArray<double> more_labels_;  // as in a Dataset
  std::optional<SourceColumn> event_;
  std::optional<Texts> group_;
  std::vector<Texts> slices_;
  std::vector<std::string> slice_names_;
  Totals named_totals_;
};

}  // namespace trainer
