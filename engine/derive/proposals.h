// Which derived features are worth a trial: by the columns alone, and by what a first model used and missed.
#pragma once

#include <vector>

#include "engine/derive/deriver.h"
#include "engine/model/model.h"

namespace trainer {

// A model's errors on rows that it was not grown on.
struct HeldOutErrors {
  std::vector<u32> places;
  std::vector<double> errors;  // [row][output]
};

class Proposer {
 public:
  // `barred` features are input to nothing. `pool` must outlive the proposer.
  Proposer(Pool& pool, std::vector<u32> barred);

  // Whether most training rows have a level to themselves, so that a statistic would be a table of their labels.
  bool is_nearly_unique(std::span<const u32> keys);
  // Adds the statistic, which takes the place of a large category's own splits.
  void add_statistic(FeaturePlan& plan, std::vector<u32> keys) const;

  // The categories with many levels.
  std::vector<u32> large_categories();
  // Those whose levels are phrases.
  [[nodiscard]] std::vector<u32> wordy_categories() const;
  // Whole-number columns and pairs within whose levels the errors agree, the clearest first; and pairs of large
  // categories, whose held-out rows share a level too seldom to tell.
  std::vector<std::vector<u32>> promising_pairs(const Model& model, const HeldOutErrors& errors);
  // These pairs with a third key, where the errors agree.
  std::vector<std::vector<u32>> agreeing_triples(const Model& model, const HeldOutErrors& errors,
                                                 std::span<const std::vector<u32>> pairs);
  // Sums and differences along which the model's trees build staircases, and a linear score.
  [[nodiscard]] std::vector<Derivable> oblique_features(const Model& model, std::size_t most) const;

 private:
  [[nodiscard]] bool is_open(u32 feature) const;
  // By falling gain, their own and that of what is derived from them.
  [[nodiscard]] std::vector<u32> most_used(const Model& model) const;
  std::vector<u32> keys_of(const Model& model);
  std::vector<std::vector<u32>> agreeing(std::vector<std::vector<u32>> candidates, const HeldOutErrors& errors,
                                         std::size_t most, double least_agreement);

  Pool& pool_;
  std::vector<u32> barred_;
};

}  // namespace trainer
