// Which columns, and which parts of dates, the keys of [data] let a table give as features.
#pragma once

#include <array>
#include <string>
#include <unordered_set>
#include <vector>

#include "engine/dataset/ingest/sample.h"
#include "engine/dataset/load.h"

namespace trainer {

inline constexpr std::array kDateParts = {DatePart::kInstant, DatePart::kMonth, DatePart::kDay, DatePart::kWeekday,
                                          DatePart::kHour};

using ColumnNames = std::unordered_set<std::string>;

struct NamedPart {
  std::string column;  // as the file spells it
  DatePart part;

  bool operator==(const NamedPart&) const = default;
};

// The columns among `names`, as the file spells them. Parts of dates and derived features are passed over.
ColumnNames bound_names(const ColumnSource& source, const std::vector<std::string>& names);

// Which features data.features, data.ignore and data.text let a column give.
class FeatureChoice {
 public:
  FeatureChoice(const ColumnSource& source, const DataOptions& data);

  // Empty if all are wanted.
  [[nodiscard]] ColumnNames wanted_columns() const;
  [[nodiscard]] const ColumnNames& texts() const { return texts_; }
  [[nodiscard]] bool finds_text() const { return finds_text_; }
  [[nodiscard]] bool takes(const NamedPart& named) const;
  // For a column that holds no dates.
  void require_no_part_of(const std::string& column) const;

 private:
  ColumnNames whole_;
  std::vector<NamedPart> wanted_;
  std::vector<NamedPart> unwanted_;
  ColumnNames texts_;
  bool finds_text_;
};

// In file order, so that the order of data.features changes nothing.
std::vector<SampledColumn> choose_columns(ColumnSource& source, const RowList& sample, const LoadRequest& request,
                                          Schema& schema);

}  // namespace trainer
