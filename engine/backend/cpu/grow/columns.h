// A set's bins by feature rather than by row, for sending rows left or right.
#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/backend/cpu/grow/buffer.h"
#include "engine/backend/cpu/grow/row_bits.h"
#include "engine/dataset/dataset.h"
#include "engine/grow/grower.h"

namespace trainer::cpu {

// A split in the terms of one set. A feature's codes are the bytes of its column; if it has several columns or none,
// they are 1 + the cell's place among the feature's, and 0 for the default bin.
struct SplitTest {
  u32 feature = kNone;
  std::vector<u8> goes_left;  // by code, for at least kCodes
  // For a category of several columns: the rows of each level that goes left, and their share of the set's.
  std::vector<std::span<const u32>> left_rows = {};
  double left_share = 1;
};

class Columns {
 public:
  explicit Columns(const Dataset& set);

  [[nodiscard]] SplitTest make_test(u32 feature, u32 choice, std::span<const u32> left_bins) const;

  // Sets each row's flag to 1 for left or 0 for right. `rows` must ascend.
  void mark(const SplitTest& test, std::span<const u32> rows, u8* flags) const;

  // Moves the rows that go left to the result, unless a list of them all would be split faster.
  [[nodiscard]] std::optional<RowBits> take_left(const SplitTest& test, RowBits& rows) const;

  // The codes [row] of a feature in one column, and null for any other. A cache line past the last may be read.
  [[nodiscard]] const u8* byte_codes(u32 feature) const {
    const FeatureLayout& place = layout_->features[feature];
    return place.column_count == 1 ? &bytes_[place.first_column * stride_] : nullptr;
  }

  // Calls use(codes [row]) for a feature that is not sparse.
  template <typename Use>
  void with_codes(u32 feature, const Use& use) const {
    const u8* bytes = byte_codes(feature);
    bytes != nullptr ? use(bytes) : use(long_codes_[feature].data());
  }

 private:
  // A feature's rows, by code and then ascending.
  struct LevelRows {
    std::vector<u32> starts;
    Buffer<u32> rows;
  };

  void list_levels(u32 feature, std::size_t row_count);
  void copy_dense(const Dataset& set);
  void copy_sparse(const Dataset& set);
  void mark_sparse(const SplitTest& test, std::span<const u32> rows, u8* flags) const;

  std::shared_ptr<const Layout> layout_;
  std::size_t stride_;
  Buffer<u8> bytes_;                               // [column][stride_]; unused for features with several columns
  std::vector<Buffer<u16>> long_codes_;            // by feature
  std::unordered_map<u32, LevelRows> level_rows_;  // of the categories with several columns
  std::vector<u64> entry_starts_;                  // by feature: a sparse one's rows outside its default bin, ascending
  Buffer<u32> entry_rows_;
  Buffer<u16> entry_codes_;
};

}  // namespace trainer::cpu
