// Answers every distinct question that a model's splits ask, for a block of rows, one bit a row.
//
// Trees repeat their questions: a trained model has at most one for each bin edge and missing direction.
// A row is looked up once among its feature's thresholds, and one sweep then answers all of them.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "engine/columns/bin_finder.h"
#include "engine/model/model.h"

namespace trainer {

inline constexpr std::size_t kBlockRows = 512;

// Row r of the block is bit r % 64 of word r / 64.
struct alignas(64) RowSet {
  std::array<u64, kBlockRows / 64> words{};
};

class Conditions {
 public:
  explicit Conditions(const Model& model);

  [[nodiscard]] std::size_t set_count() const { return set_count_; }
  // Which set holds the rows that go right at this node, should they reach it.
  [[nodiscard]] u32 set_of(std::size_t tree, std::size_t node) const { return node_sets_[tree][node]; }

  // Takes up to kBlockRows rows, and fills set_count() sets. Bits past the last row mean nothing.
  void answer(const FeatureRows& rows, std::span<RowSet> sets) const;

 private:
  // Its sets: one for each bin that the cuts make, then the missing rows. Cut k's answer replaces bin k + 1.
  struct NumericGroup {
    u32 feature = 0;
    bool zero_is_missing = false;
    u32 first_set = 0;
    std::vector<double> thresholds;  // by cut, ascending; two cuts may differ in missing_left alone
    std::vector<u8> missing_left;    // by cut
    BinFinder finder{{}, 1};
  };
  // Its sets: one for each of category_count categories, one for all later categories, then the answers.
  struct CategoricalGroup {
    u32 feature = 0;
    u32 first_set = 0;
    u32 category_count = 0;
    std::vector<std::vector<u32>> left_categories;  // by question
  };
  struct Use {
    const Node* node;
    u32* set;
  };

  void add_numeric_group(std::span<const Use> uses);
  void add_categorical_group(std::span<const Use> uses);
  static void place_rows(const NumericGroup& group, const FeatureRows& rows, RowSet* sets);
  static void place_entries(const NumericGroup& group, const FeatureRows& rows, RowSet* sets);
  static void answer_group(const NumericGroup& group, const FeatureRows& rows, RowSet* sets);
  static void answer_group(const CategoricalGroup& group, const FeatureRows& rows, RowSet* sets);

  std::vector<NumericGroup> numeric_;
  std::vector<CategoricalGroup> categorical_;
  std::vector<std::vector<u32>> node_sets_;  // [tree][node]
  u32 set_count_ = 0;
};

}  // namespace trainer
