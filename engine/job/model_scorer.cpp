#include "engine/job/model_scorer.h"

#include <algorithm>
#include <utility>

#include "engine/base/bytes.h"
#include "engine/base/checksum.h"
#include "engine/base/text.h"
#include "engine/columns/cells.h"
#include "engine/columns/outcomes.h"
#include "engine/columns/table_notation.h"
#include "engine/model/model_file.h"
#include "engine/model/sparse_features.h"

namespace trainer {
namespace {

// Another batch, in which the cells that have one of these spellings, or its value, are empty.
class BlankedBatch final : public ColumnBatch {
 public:
  BlankedBatch(const ColumnBatch& whole, const std::vector<std::string>& missing)
      : ColumnBatch(whole.part()), whole_(whole), missing_(missing) {}

  [[nodiscard]] std::size_t row_count() const override { return whole_.row_count(); }
  [[nodiscard]] std::string place(std::size_t row) const override { return whole_.place(row); }

 private:
  [[nodiscard]] ColumnCells own_column(u32 column) const override {
    CellBuffer spelt;
    const ColumnCells cells = as_text(whole_.column(column), spelt);
    const Decimal decimal = part().column_style(column).decimal;
    blanked_.clear();
    for (std::size_t i = 0; i < cells.count; ++i) {
      const std::string text = normal_form(cells[i]);
      const std::optional<double> number = parse_number(text, decimal);
      const auto matches = [&](const std::string& spelling) {
        return spelling == text || (number && number == parse_number(spelling, Decimal::kUnknown));
      };
      blanked_.add_text(std::ranges::any_of(missing_, matches) ? "" : cells[i]);
    }
    ColumnCells result = blanked_.cells();
    result.sparse = cells.sparse;
    result.rows = cells.rows;
    return result;
  }

  const ColumnBatch& whole_;
  const std::vector<std::string>& missing_;
  mutable CellBuffer blanked_;
};

Model ready_to_score(Model model) {
  const auto is_zero = [](const std::string& spelling) { return parse_number(spelling, Decimal::kUnknown) == 0.0; };
  if (std::ranges::none_of(model.schema.missing, is_zero)) return model;
  for (Feature& feature : model.schema.features) feature.absent_is_missing = true;
  return model;
}

}  // namespace

u64 hash_trees(const Model& model, std::size_t tree_count) {
  Model bare;
  bare.base_scores = model.base_scores;
  bare.trees.assign(model.trees.begin(), model.trees.begin() + static_cast<std::ptrdiff_t>(tree_count));
  return checksum(encode_model(bare));
}

ModelScorer::ModelScorer(const Model& model, Options options)
    : options_(std::move(options)),
      key_(checksum(options_.adds_init_score ? options_.name : "", hash_trees(model, model.trees.size()))),
      model_(ready_to_score(model)),
      used_(used_features(model_)),
      reader_(model_.schema.features),
      predictor_(model_) {}

void ModelScorer::blame(const std::function<void()>& step) const {
  try {
    step();
  } catch (const Error& error) {
    fail(error.fault(), "{} cannot score {}", options_.name, error.what());
  }
}

void ModelScorer::bind(TablePart& part) {
  const Schema& schema = model_.schema;
  prepare_part_also_for(part, schema);
  Binding& binding = bindings_[&part] = {};
  blame([&] {
    std::vector<u32> dates;
    binding.features.resize(schema.features.size(), kNone);
    for (const u32 number : used_) {
      binding.features[number] = part.find_column(schema.features[number].column, Role::kFeature);
      if (cell_type(schema.features[number]) == CellType::kDate) dates.push_back(binding.features[number]);
    }
    if (options_.adds_init_score && !schema.init_score.empty()) {
      binding.init_score = part.find_column(schema.init_score, offset_role(schema));
    }
    part.settle_dates(dates);
  });
  for (const std::string& spelling : schema.missing) {
    if (!part.is_declared_missing(normal_form(spelling))) binding.more_missing.push_back(normal_form(spelling));
  }
}

void ModelScorer::score(const ColumnBatch& batch, std::span<double> scores) const {
  const Binding& binding = bindings_.at(&batch.part());
  const BlankedBatch blanked(batch, binding.more_missing);
  std::vector<FeatureColumn> columns(binding.features.size());
  std::vector<double> init_scores(binding.init_score == kNone ? 0 : batch.row_count());
  // As if no row counted: whether an exposure of 0 is a fault is for the job's own reading to say.
  const std::vector<double> ignored(init_scores.size());
  blame([&] {
    reader_.read_some(used_, binding.more_missing.empty() ? batch : blanked, binding.features,
                      [&](const FeatureValues& read) { columns[read.feature] = FeatureColumn(read); });
    if (!init_scores.empty()) read_offsets(batch, binding.init_score, offset_role(model_.schema), ignored, init_scores);
  });
  predictor_.raw_scores({.values = {}, .count = batch.row_count(), .columns = columns.data()}, scores);
  for (std::size_t place = 0; !init_scores.empty() && place < scores.size(); ++place) {
    scores[place] += init_scores[place / width()];
  }
}

}  // namespace trainer
