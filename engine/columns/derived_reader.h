// Computes derived features from batches of columns, for FeatureReader.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "engine/columns/category_finder.h"
#include "engine/columns/cells.h"
#include "engine/columns/derivation.h"
#include "engine/columns/place_finder.h"

namespace trainer {

class DerivedReader {
 public:
  // `features` must outlive the reader.
  explicit DerivedReader(std::span<const Feature> features);

  // The work on one batch, of which features with the same table, vocabulary or column share what they can.
  class Rows {
   public:
    Rows(const DerivedReader& reader, const ColumnBatch& batch, std::span<const u32> columns)
        : reader_(reader), batch_(batch), columns_(columns) {}

    // Takes each plain numeric feature, as parse_cells gives it. Rows without a cell hold `absent`.
    void note(u32 feature, std::span<const double> values, double absent);
    // One value for each row.
    void read(u32 feature, std::vector<double>& values);
    // Of the feature's column, which is read once.
    const CodedTexts& texts_of(u32 feature);

   private:
    const std::vector<u32>& levels_in(const Levels& key);
    const std::vector<u32>& entries_in(const LevelTable& table);
    const std::vector<std::vector<u32>>& terms_of(u32 feature);

    const DerivedReader& reader_;
    const ColumnBatch& batch_;
    std::span<const u32> columns_;
    std::map<u32, std::vector<double>> numbers_;  // by feature
    std::map<u32, CodedTexts> texts_;             // by column
    std::map<const Levels*, std::vector<u32>> levels_;
    std::map<const LevelTable*, std::vector<u32>> entries_;
    std::map<std::pair<u32, const Vocabulary*>, std::vector<std::vector<u32>>> terms_;  // [code of the text]
  };

 private:
  std::span<const Feature> features_;
  std::vector<bool> is_input_;
  std::map<const Levels*, CategoryFinder> texts_;
  std::map<const Levels*, PlaceFinder> numbers_;
  std::map<const LevelTable*, PlaceFinder> entries_;
  std::map<const Vocabulary*, PlaceFinder> terms_;
};

}  // namespace trainer
