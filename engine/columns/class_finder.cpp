#include "engine/columns/class_finder.h"

#include <limits>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace trainer {
namespace {

std::string loose_form(const std::string& text) {
  const auto number = parse_number(text, Decimal::kPoint);
  return number ? number_text(*number) : folded_name(text);
}

}  // namespace

ClassFinder::ClassFinder(std::vector<std::string> classes) : classes_(std::move(classes)) {
  for (u32 number = 0; number < classes_.size(); ++number) {
    exact_.emplace(classes_[number], number);
    const auto [entry, added] = loose_.emplace(loose_form(classes_[number]), number);
    if (!added) entry->second = kNone;
  }
}

u32 ClassFinder::find(const std::string& text) const {
  if (const auto exact = exact_.find(text); exact != exact_.end()) return exact->second;
  const auto loose = loose_.find(loose_form(text));
  return loose == loose_.end() ? kNone : loose->second;
}

void ClassFinder::read(const ColumnBatch& batch, u32 column, std::span<double> labels) const {
  const CodedTexts texts = read_texts(batch, column);
  std::vector<double> label_of_code;
  for (const std::string& text : texts.values) {
    const u32 number = text.empty() ? kNone : find(text);
    if (number == kNone && !is_missing_number(text)) {
      fail(Fault::kData, "{}: the label {} is {}, which training did not see; the classes are {}{}",
           batch.place(texts.first_row_with(label_of_code.size())), in_quotes(batch.part().column_name(column)),
           in_quotes(text), quoted_list(classes_),
           classes_.front() == "0" ? "; those of an imported model get their names from trainer import --classes" : "");
    }
    label_of_code.push_back(number == kNone ? std::numeric_limits<double>::quiet_NaN() : number);
  }
  std::ranges::transform(texts.codes, labels.begin(), [&](u32 code) { return label_of_code[code]; });
}

}  // namespace trainer
