#include "engine/model/formats/source_support.h"

#include <utf8proc.h>

#include <cstdlib>
#include <memory>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/columns/cell_parser.h"
#include "engine/columns/derivation.h"
#include "engine/columns/memory_part.h"
#include "engine/columns/table_notation.h"
#include "engine/model/signature.h"

namespace trainer {

std::vector<bool> needed_features(const Model& model) {
  std::vector<bool> needed(model.schema.features.size());
  for (const Tree& tree : model.trees) {
    for (const Node& node : tree.nodes) needed[node.feature] = true;
  }
  for (std::size_t feature = 0; feature < needed.size(); ++feature) {
    if (!needed[feature]) continue;
    for (const u32 input : input_features(model.schema.features[feature])) needed[input] = true;
  }
  return needed;
}

std::map<std::string, u32> numbered_spellings(std::span<const std::string> texts) {
  std::map<std::string, u32> numbers;
  for (u32 place = 0; place < texts.size(); ++place) {
    const std::string& text = texts[place];
    if (text.find('\0') != std::string::npos) continue;
    numbers.emplace(text, place + 1);
    if (is_ascii(text)) continue;
    const std::unique_ptr<void, decltype(&std::free)> decomposed(
        utf8proc_NFD(reinterpret_cast<const utf8proc_uint8_t*>(text.c_str())), std::free);
    const auto* const spelling = static_cast<const char*>(decomposed.get());
    if (spelling != nullptr && normal_form(spelling) == text) numbers.emplace(spelling, place + 1);
  }
  return numbers;
}

std::map<std::string, u32> respelt_categories(std::span<const std::string> categories) {
  std::map<std::string, u32> bins;
  for (u32 place = 0; place < categories.size(); ++place) {
    const std::string& text = categories[place];
    const Decimal decimal = text.find(',') == std::string::npos ? Decimal::kPoint : Decimal::kComma;
    if (!parse_plain_number(text, decimal == Decimal::kPoint ? '.' : ',')) continue;
    const auto [entry, added] = bins.emplace(canonical_category(text, decimal), place + 1);
    if (!added) entry->second = kNone;
  }
  std::erase_if(bins, [](const auto& entry) { return entry.second == kNone; });
  return bins;
}

// They are those of the library's own row of cells.
std::map<std::string, CellRules> cell_rules(const Schema& schema, std::string_view language) {
  const auto row = std::make_shared<PassingRow>();
  for (const std::string& column : input_columns(schema)) row->table.columns.push_back({column, {}});
  const std::unique_ptr<TablePart> part = passing_row(row, {}).openers.front()({}, Reading::kOnce);
  prepare_part(*part, &schema);
  std::map<std::string, CellRules> rules;
  for (u32 column = 0; column < row->table.columns.size(); ++column) {
    const std::string& name = row->table.columns[column].name;
    const ColumnPrior& prior = part->prior(column);
    if (const Notation& notation = prior.notation; !notation.date_pattern.empty() || !notation.time_zone.empty()) {
      fail(Fault::kUsage,
           "{} cannot carry data.{}, by which {} is read; libtrainer and trainer predict can, or train on times "
           "written as 2024-03-05 14:07:09+01:00",
           language, notation.time_zone.empty() ? "date_format" : "time_zone", in_quotes(name));
    }
    rules[name] = {prior.notation, reading_of_lone_mark('.', part->heading(), prior),
                   reading_of_lone_mark(',', part->heading(), prior), prior.plain_limit};
  }
  return rules;
}

std::vector<double> missing_values(const Schema& schema) {
  std::vector<double> values;
  for (const std::string& spelling : schema.missing) {
    if (const auto value = parse_number(normal_form(spelling), Decimal::kUnknown)) values.push_back(*value);
  }
  return values;
}

}  // namespace trainer
