// Turns features' bins, given a piece of rows at a time and from several threads, into a Dataset's storage.
//
// A *direct* feature has columns to itself and is written straight into them. The others are *listed* as
// entries until every row has been seen, because only then can they be bundled.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "engine/base/file.h"
#include "engine/base/large_array.h"
#include "engine/dataset/bins/bundles.h"

namespace trainer {

class Packer {
 public:
  // Of `features`, only the bins matter, not the cells and columns.
  Packer(std::vector<FeatureLayout> features, std::vector<u32> direct, std::size_t row_count, std::size_t piece_count,
         std::string scratch_folder = {});

  // The features to make direct so that a set can share `layout`.
  static std::vector<u32> direct_features(const Layout& layout);

  // Within a piece, features must come in order. The second form gives bins for `rows` only; the other
  // rows, up to row_count, are in absent_bin. Rows count from first_row.
  void put(std::size_t piece, std::size_t first_row, u32 feature, std::span<const u16> bins);
  void put(std::size_t piece, std::size_t first_row, u32 feature, std::span<const u16> bins, std::span<const u32> rows,
           std::size_t row_count, u16 absent_bin);

  // With a scratch folder, this moves the piece's entries out of memory.
  void end_piece(std::size_t piece);

  // Records that a feature turned out to need a missing bin. False if its columns had no room for that
  // bin, in which case the rows must be packed afresh.
  bool add_missing_bin(u32 feature);

  // Takes the layout `like`, if given, unless the rows break one of its bundles.
  Dataset finish(const StorageOptions& options, const std::shared_ptr<const Layout>& like = nullptr);

 private:
  struct Run {
    u32 feature;
    u32 end;  // in the piece's entries
  };
  struct Listing {
    std::vector<Run> runs;
    std::vector<BinEntry> entries;
    std::size_t spill_offset = 0;
    std::span<const BinEntry> stored;  // by finish(): the entries, wherever they are

    void end_run(u32 feature);
    template <typename Visit>
    void for_each_run(Visit visit) const;
  };

  struct Spill {
    std::unique_ptr<File> file;
    std::mutex mutex;
    SharedArray<char> mapped;
  };

  [[nodiscard]] std::shared_ptr<const Layout> choose_layout(const StorageOptions& options,
                                                            const std::shared_ptr<const Layout>& like) const;
  void find_listings();
  void widen_rows(std::size_t row_bytes);
  void store_listed(const Layout& layout, Dataset& data);

  std::vector<u32> direct_;
  Layout staged_;  // places the direct features
  std::size_t row_count_;
  std::string scratch_folder_;
  std::size_t row_bytes_;
  LargeArray<u8> bins_;
  std::vector<Listing> listings_;  // [piece]
  std::unique_ptr<Spill> spill_;   // with a scratch folder
};

}  // namespace trainer
