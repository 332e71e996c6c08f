// Scores one row at a time, with the digits of Model::raw_scores.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "engine/model/model.h"

namespace trainer {

// Keeps a reference to the model. Any number of threads may call it at once, and it starts none.
class RowPredictor {
 public:
  explicit RowPredictor(const Model& model);

  // Fills one score for each output, before any init_score and transform.
  void raw_scores(std::span<const double> row, std::span<double> scores) const;

 private:
  // The splits on one feature. A numeric one has a mask for each bin that its thresholds make, and then one for a
  // missing value; a categorical one has a mask for each category's number.
  struct Group {
    u32 feature = 0;
    bool categorical = false;
    bool zero_is_missing = false;
    std::size_t first_mask = 0;
    std::size_t mask_count = 0;
    std::vector<double> thresholds;  // ascending

    [[nodiscard]] std::size_t mask_of(double value) const;
  };
  struct alignas(64) Line {
    std::array<u64, 8> words;
  };
  // Of one tree: where its bits start in a mask, and its leaves in `values_`.
  struct Start {
    u32 byte;
    u32 leaf;
  };

  std::vector<u32> make_groups();
  void add_tree(const Tree& tree, u32 first_byte, std::span<const u32> group_of);
  void rule_out(std::size_t mask, std::size_t first_bit, std::size_t end_bit);
  template <typename Sum>
  void add_leaves(const u8* open, std::span<double> scores) const;

  const Model& model_;
  std::vector<Group> groups_;
  std::size_t lines_per_mask_ = 0;
  std::vector<Line> masks_;  // empty where they would be too large, and rows walk the trees instead
  std::vector<Start> starts_;
  std::vector<double> values_;  // each tree's leaves, from left to right
};

}  // namespace trainer
