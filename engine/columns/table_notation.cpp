#include "engine/columns/table_notation.h"

#include <algorithm>
#include <cmath>

#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/columns/cell_parser.h"

namespace trainer {
namespace {

// A cell that shows the other mark after so many is an error.
constexpr std::size_t kMostRowsAhead = 200'000;

ValueSize size_of_values(const Feature& feature) {
  const FeatureSummary& summary = feature.summary;
  // An imported model has no summary.
  if (summary.min == 0 && summary.max == 0) return ValueSize::kUnknown;
  if (std::max(-summary.min, summary.max) < 1000) return ValueSize::kBelowThousand;
  // Edges lie halfway between values.
  const bool whole = summary.min == std::floor(summary.min) && summary.max == std::floor(summary.max) &&
                     std::ranges::all_of(feature.edges, [](double edge) { return 2 * edge == std::floor(2 * edge); });
  return whole ? ValueSize::kWholeThousands : ValueSize::kThousands;
}

void add_priors(TablePart& part, const Schema& model) {
  std::vector<bool> taken;  // by an earlier model
  for (u32 column = 0; column < part.heading().columns.size(); ++column) taken.push_back(part.prior(column).of_model);
  const auto prior_for = [&](const std::string& name) -> ColumnPrior* {
    const auto column = name.empty() ? std::nullopt : part.look_up(name, Role::kMentioned);
    if (!column || taken[*column]) return nullptr;
    ColumnPrior& prior = part.revise_prior(*column);
    prior.of_model = true;
    return &prior;
  };
  for (const auto& [name, notation] : model.notations) {
    if (ColumnPrior* const prior = prior_for(name)) prior->notation = notation;
  }
  for (const std::string* name : {&model.label, &model.weight, &model.init_score}) prior_for(*name);
  for (const std::string& name : model.more_labels) prior_for(name);
  for (const Feature& feature : model.features) {
    ColumnPrior* const prior =
        feature.categorical() || feature.name != feature.column ? nullptr : prior_for(feature.column);
    if (prior == nullptr) continue;
    prior->size = size_of_values(feature);
    // 5% may stand for 0.05 or for 5.
    prior->takes_percents = prior->size != ValueSize::kUnknown && std::abs(feature.summary.mean) <= 1;
    if (prior->notation.unit == "%")
      prior->plain_limit = std::max({1.0, -2 * feature.summary.min, 2 * feature.summary.max});
  }
}

// Whether the model could read the first of the rows that were taken for a legend.
bool legend_is_data(const TablePart& part, const Schema& model) {
  const std::vector<std::string>& cells = part.heading().legend;
  const auto reads = [&](const std::string& name, CellType type) {
    const auto column = name.empty() ? std::nullopt : part.look_up(name, Role::kMentioned);
    return !column || *column >= cells.size() || CellParser(part, *column, type).parse(cells[*column]).has_value();
  };
  return cells.size() == part.heading().columns.size() &&
         (!model.classes.empty() || reads(model.label, CellType::kNumber)) &&
         std::ranges::all_of(model.features, [&](const Feature& feature) {
           if (feature.date_part != DatePart::kNotDate) return reads(feature.column, CellType::kDate);
           return feature.categorical() || feature.name != feature.column || reads(feature.column, CellType::kNumber);
         });
}

bool is_worth_looking_ahead(const TablePart& part, u32 column) {
  const ColumnStyle& style = part.column_style(column);
  if (style.decimal_is_settled || style.ambiguous_mark == 0) return false;
  const ColumnPrior& prior = part.prior(column);
  if (prior.of_model) return reading_of_lone_mark(style.ambiguous_mark, part.heading(), prior) == Decimal::kUnknown;
  return style.decimal == Decimal::kUnknown ||
         (style.ambiguous_mark == ',' && part.heading().decimal == Decimal::kUnknown);
}

void settle_decimal(ColumnStyle& style, Decimal decimal) {
  style.decimal = decimal;
  style.decimal_is_settled = true;
  style.decimal_is_notable = style.decimal_is_notable || style.ambiguous_mark != 0;
}

void look_ahead_for_decimals(TablePart& part) {
  std::vector<u32> open;
  for (u32 column = 0; column < part.heading().columns.size(); ++column) {
    if (is_worth_looking_ahead(part, column)) open.push_back(column);
  }
  if (open.empty()) return;
  std::size_t row_count = 0;
  part.look_ahead([&](const ColumnBatch& batch) {
    std::erase_if(open, [&](u32 column) {
      const ColumnCells cells = batch.column(column);
      MarkEvidence seen;
      for (std::size_t i = 0; i < cells.count; ++i) seen.add(trim(cells[i]));
      if (seen.decimal() == Decimal::kUnknown) return false;
      settle_decimal(part.revise().columns[column], seen.decimal());
      return true;
    });
    row_count += batch.row_count();
    return !open.empty() && row_count < kMostRowsAhead;
  });
}

}  // namespace

void prepare_part_also_for(TablePart& part, const Schema& model) {
  if (!part.heading().indexed) add_priors(part, model);
}

void prepare_part(TablePart& part, const Schema* model) {
  if (part.heading().indexed) return;
  if (model != nullptr) add_priors(part, *model);
  if (!part.heading().legend.empty()) {
    if (model != nullptr && legend_is_data(part, *model)) {
      part.keep_legend();
    } else {
      info("{}: skipped {}, which holds no data", part.name(), part.heading().legend_place);
    }
  }
  look_ahead_for_decimals(part);
}

void TableNotation::learn(const TablePart& part) {
  const Heading& heading = part.heading();
  if (heading.date_order != DateOrder::kUnknown) date_orders_.insert(heading.date_order);
  for (const ColumnStyle& column : heading.columns) {
    if (!column.decimal_is_settled || column.likely_type != CellType::kNumber) continue;
    decimals_[{heading.delimiter, folded_name(column.name)}].insert(column.decimal);
    decimals_[{heading.delimiter, ""}].insert(column.decimal);
  }
}

void TableNotation::lend_decimals(TablePart& part) const {
  Heading& heading = part.revise();
  const auto all = decimals_.find({heading.delimiter, ""});
  if (all == decimals_.end() || heading.indexed) return;
  const bool shows_none = heading.decimal == Decimal::kUnknown && !heading.mixes_decimals;
  if (shows_none) {
    heading.mixes_decimals = all->second.size() > 1;
    heading.decimal = heading.mixes_decimals ? Decimal::kUnknown : *all->second.begin();
  }
  for (ColumnStyle& column : heading.columns) {
    if (column.decimal_is_settled || column.typed || column.likely_type != CellType::kNumber) continue;
    const auto shown = decimals_.find({heading.delimiter, folded_name(column.name)});
    if (shown == decimals_.end()) {
      if (shows_none) column.decimal = heading.decimal;
    } else if (shown->second.size() == 1 &&
               (heading.decimal == Decimal::kUnknown || shown->second.contains(heading.decimal))) {
      settle_decimal(column, *shown->second.begin());
    } else if (shows_none || shown->second.size() == 1) {
      // The parts disagree, so each cell must speak for itself.
      column.decimal = Decimal::kUnknown;
      column.decimal_is_settled = true;
    }
  }
}

void TableNotation::lend_date_order(TablePart& part) const {
  if (part.heading().date_order != DateOrder::kUnknown || date_orders_.size() != 1) return;
  part.revise().date_order = *date_orders_.begin();
  part.revise().has_ambiguous_dates = false;
}

}  // namespace trainer
