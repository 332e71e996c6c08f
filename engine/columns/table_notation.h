// Settles what the first rows of a part leave open about its cells: by a model, by later rows, and by the other parts.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "engine/columns/part.h"
#include "engine/columns/schema.h"

namespace trainer {

// To be called once, before any row is read. `model` is null in training.
void prepare_part(TablePart& part, const Schema* model);
// For a further model that reads the part. It settles only the columns that no other model has.
void prepare_part_also_for(TablePart& part, const Schema& model);

// What the parts of a table show.
class TableNotation {
 public:
  void learn(const TablePart& part);
  // Settles what `part` leaves open, where those that were learnt agree.
  void lend_decimals(TablePart& part) const;
  void lend_date_order(TablePart& part) const;

 private:
  // By delimiter, which tells one exporter from another, and by column; the empty name stands for all.
  std::map<std::pair<char, std::string>, std::set<Decimal>> decimals_;
  std::set<DateOrder> date_orders_;
};

}  // namespace trainer
