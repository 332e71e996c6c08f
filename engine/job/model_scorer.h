// Scores a table's rows with a model that the job has read, such as a baseline, as the job reads them for itself.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/columns/feature_reader.h"
#include "engine/columns/side_scorer.h"
#include "engine/predict/cpu/predictor.h"

namespace trainer {

// A hash of all in the first `tree_count` trees that a raw score depends on.
u64 hash_trees(const Model& model, std::size_t tree_count);

// On the CPU, as training needs the device. Only the columns that its trees use need be there.
class ModelScorer final : public SideScorer {
 public:
  struct Options {
    std::string name;  // for messages, as "the baseline old.bin"
    bool adds_init_score = false;
    std::function<bool(const std::string& set)> wants;
  };

  ModelScorer(const Model& model, Options options);

  [[nodiscard]] u64 key() const override { return key_; }
  [[nodiscard]] std::size_t width() const override { return model_.base_scores.size(); }
  [[nodiscard]] bool wants(const std::string& set) const override { return options_.wants(set); }
  void bind(TablePart& part) override;
  void score(const ColumnBatch& batch, std::span<double> scores) const override;

 private:
  struct Binding {
    std::vector<u32> features;
    u32 init_score = kNone;
    std::vector<std::string> more_missing;  // the model's spellings that the part was not opened with
  };

  void blame(const std::function<void()>& step) const;

  Options options_;
  u64 key_;
  Model model_;
  std::vector<u32> used_;
  FeatureReader reader_;
  Predictor predictor_;
  std::map<const TablePart*, Binding> bindings_;
};

}  // namespace trainer
