// Class labels: which classes there are, in what order, and which one a cell names.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/read/text/cells.h"

namespace trainer {

class ClassFinder {
 public:
  explicit ClassFinder(std::vector<std::string> classes);

  // kNone if there is none. Failing the exact text, another spelling of the number or another case will do.
  [[nodiscard]] u32 find(const std::string& text) const;
  // One class number for each row, NaN where the label is missing. An unknown class is an error.
  void read(const Block& block, u32 column, std::span<double> labels) const;

 private:
  std::vector<std::string> classes_;
  std::unordered_map<std::string, u32> exact_;
  std::unordered_map<std::string, u32> loose_;  // kNone where two classes meet
};

// The names of classes yet to be learnt: as read_texts gives them, with a missing label empty.
CodedTexts read_class_names(const Block& block, u32 column);

// The label column, for messages, and what the config asks of it.
struct LabelRequest {
  std::string file;
  std::string column;
  LabelKind kind = LabelKind::kInfer;
  std::string positive;
  bool declared = false;  // in data.categorical, which vouches for every class
};

// Both turn `labels` into class numbers and return the classes. NaN stays and is not counted.
// The first takes places in `names`. The second takes numbers, and leaves them if they are not classes.
std::vector<std::string> learn_classes(std::span<double> labels, const std::vector<std::string>& names,
                                       const LabelRequest& request);
std::vector<std::string> infer_classes(std::span<double> labels, const LabelRequest& request);

}  // namespace trainer
