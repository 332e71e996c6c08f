// The training bins, arranged for histograms. A *panel* is a group of features whose sums are made and searched
// together: a tile (see tile_sums.h), the features of one column of Columns, or all sparse features. A node's histogram
// is its panels' sums, one after another.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "engine/backend/cpu/grow/buffer.h"
#include "engine/backend/cpu/grow/tile_sums.h"
#include "engine/dataset/dataset.h"

namespace trainer::cpu {

// Up to this many tiles lie side by side in a *strip*, whose rows are one cache line each.
constexpr std::size_t kStripTiles = kCacheLineBytes / kLanes;

class JointLanes;

struct Panel {
  enum class Kind { kTile, kColumn, kSparse };

  struct Member {
    u32 feature;
    u32 lane;
    u32 first_code;  // the code of the feature's first cell
  };

  Kind kind = Kind::kTile;
  std::vector<Member> members;
  u32 code_count = 0;  // of both halves of a tile; outside tiles, the sums are one Cell per code
  std::size_t offset_bytes = 0;
  std::size_t strip_end = 0;  // the first panel that does not share this one's cache lines
  double codes_per_row = 1;

  // Tiles only. The first lanes are *plain*: each has one numeric feature, the member of the same index, with code 0
  // for its missing bin and b + 1 for its value bin b. Other lanes keep the bytes of their column.
  const u8* codes = nullptr;  // [row][stride]
  std::size_t stride = 0;
  TileShape shape;
  std::vector<u32> code_counts;  // by lane
  std::size_t plain_lane_count = 0;
  std::shared_ptr<const JointLanes> joint_lanes;  // if it has enough small lanes

  // Returns its index. The caller adds its members.
  u32 add_lane(u32 lane_codes, bool is_plain);

  [[nodiscard]] std::span<const Member> plain_members() const { return std::span(members).first(plain_lane_count); }
  [[nodiscard]] std::size_t size_bytes() const {
    return round_up(code_count * sizeof(Cell) * (kind == Kind::kTile ? kHalfLanes : 1), kCacheLineBytes);
  }
};

// Tiles take the least work. Columns take several times more, but make many small tasks with little to share.
enum class PanelForm { kTiles, kColumns };

struct Panels {
  Panels() = default;
  Panels(const Dataset& set, PanelForm form);

  std::vector<Panel> list;
  std::size_t histogram_bytes = 0;
  double codes_per_row = 0;
  Buffer<u8> strips;
};

}  // namespace trainer::cpu
