// Class labels: which classes there are, and in what order.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/columns/class_finder.h"

namespace trainer {

// The names of classes yet to be learnt: as read_texts gives them, with a missing label empty.
CodedTexts read_class_names(const ColumnBatch& batch, u32 column);

// The label column, for messages, and what the config asks of it.
struct LabelRequest {
  std::string file;
  std::string column;
  LabelKind kind = LabelKind::kInfer;
  std::string positive;
  bool declared = false;  // in data.categorical, which vouches for every class
};

// For each name, the place of the class that it means: kNone for NULL and the like, and the commonest of the spellings
// that differ only in case or spacing. Either slip would add a class.
std::vector<u32> classes_meant(const std::vector<std::string>& names, std::span<const std::size_t> counts);
// Applies that to `labels`, which are places in `names`, unless the label is declared. kNone becomes NaN.
void mend_class_slips(std::span<double> labels, const std::vector<std::string>& names, const LabelRequest& request);

// Whether these numbers may be classes that have lost digits.
bool are_few_long_wholes(std::span<const double> labels);

// Both turn `labels` into class numbers and return the classes. NaN stays and is not counted.
// The first takes places in `names`. The second takes numbers, and leaves them if they are not classes.
std::vector<std::string> learn_classes(std::span<double> labels, const std::vector<std::string>& names,
                                       const LabelRequest& request);
std::vector<std::string> infer_classes(std::span<double> labels, const LabelRequest& request);

}  // namespace trainer
