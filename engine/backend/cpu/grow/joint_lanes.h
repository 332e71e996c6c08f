// A second copy of a tile's rows, in which lanes with few codes share a byte: 6 codes and 40 make one lane of 240.
// Counting takes an addition for each lane of each row, so for many rows it pays to count these and then sum them
// apart.
#pragma once

#include <memory>
#include <vector>

#include "engine/backend/cpu/grow/count.h"

namespace trainer::cpu {

class JointLanes {
 public:
  // Null where too few lanes would be saved.
  static std::shared_ptr<const JointLanes> of(const Dataset& set, const Panel& tile);

  [[nodiscard]] bool suits(u32 lane_mask, std::span<const u32> rows) const;
  // As count_rows on the tile. The counters must be zero.
  void count(PackedRows chunk, std::span<const u32> upcoming_rows, u64* counters) const;

 private:
  // A lane of the tile, as a digit of a joint code.
  struct Digit {
    u32 lane;
    u32 first_code;
    u32 code_count;
  };
  struct Joint {
    std::vector<Digit> digits;  // the highest first
    u32 code_count = 1;
  };

  void choose_joints(const Layout& layout, const Panel& tile);
  void fill(const Panel& tile, std::size_t row_count);
  void sum_apart(u64* counters) const;

  u32 kept_lanes_ = 0;  // these first ones are as in the tile, and the joints follow
  std::vector<Joint> joints_;
  u32 tile_mask_ = 0;
  std::size_t least_rows_ = 0;
  bool shares_lines_ = false;  // whether the tile's rows hold other tiles too
  Buffer<u8> codes_;
  Panel view_;  // of codes_
};

}  // namespace trainer::cpu
