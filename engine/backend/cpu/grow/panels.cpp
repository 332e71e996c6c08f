#include "engine/backend/cpu/grow/panels.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "engine/backend/cpu/grow/joint_lanes.h"
#include "engine/base/parallel.h"
#include "shaders/common/split.h"

namespace trainer::cpu {
namespace {

struct Lane {
  u32 column = 0;
  std::vector<u32> features;
  bool is_plain = false;
  u32 code_count = 0;
  std::array<u8, kCodes> code_of_byte{};
};

void choose_codes(const Layout& layout, Lane& lane) {
  const FeatureLayout& feature = layout.features[lane.features.front()];
  lane.is_plain = lane.features.size() == 1 && feature.categorical == 0 && value_bin_count(feature) < kCodes;
  const Column column = layout.columns[lane.column];
  lane.code_count = 1 + (lane.is_plain ? value_bin_count(feature) : column.cell_count);
  for (u32 byte = 0; byte <= column.cell_count; ++byte) {
    const u32 bin = bin_of_cell(feature, byte == 0 ? kNone : column.first_cell + byte - 1);
    const u32 plain_code = bin == feature.missing_bin ? 0 : bin + 1;
    lane.code_of_byte[byte] = static_cast<u8>(lane.is_plain ? plain_code : byte);
  }
}

// A lane of its own costs a numeric feature an addition for each row, and spares it a search with no vectors.
bool leaves_its_bundle(const FeatureLayout& feature, std::size_t row_count) {
  constexpr u32 kLeastBins = 32;
  constexpr std::size_t kMostRowsPerBin = 500;
  return feature.categorical == 0 && feature.bin_count >= kLeastBins &&
         row_count <= feature.bin_count * kMostRowsPerBin;
}

// Plain lanes first, and lanes of like size together, since half a tile costs as much as its largest lane.
std::vector<Lane> sorted_lanes(const Dataset& set, PanelForm form) {
  const Layout& layout = *set.layout;
  std::vector<Lane> lanes(layout.columns.size());
  for (u32 number = 0; number < layout.features.size(); ++number) {
    const FeatureLayout& feature = layout.features[number];
    if (feature.column_count != 1) continue;
    const bool is_apart = form == PanelForm::kTiles && leaves_its_bundle(feature, set.row_count);
    Lane& lane = is_apart ? lanes.emplace_back() : lanes[feature.first_column];
    lane.column = feature.first_column;
    lane.features.push_back(number);
  }
  std::erase_if(lanes, [](const Lane& lane) { return lane.features.empty(); });
  for (Lane& lane : lanes) choose_codes(layout, lane);
  std::ranges::stable_sort(lanes, {},
                           [](const Lane& lane) { return (lane.is_plain ? 1 : 2) * kCodes - lane.code_count; });
  return lanes;
}

void add_members(const Layout& layout, const Lane& lane, u32 index, Panel& panel) {
  for (const u32 number : lane.features) {
    panel.members.push_back(
        {number, index, 1 + layout.features[number].first_cell - layout.columns[lane.column].first_cell});
  }
}

Panel make_tile(const Layout& layout, std::span<const Lane> lanes) {
  Panel tile;
  tile.codes_per_row = static_cast<double>(lanes.size());
  for (const Lane& lane : lanes) add_members(layout, lane, tile.add_lane(lane.code_count, lane.is_plain), tile);
  return tile;
}

std::size_t strip_stride(std::size_t lane_count) { return std::bit_ceil(round_up(lane_count, kLanes)); }

void fill_strips(const Dataset& set, std::span<const Lane> lanes, u8* strips) {
  constexpr std::size_t kTaskRows = 4096;
  constexpr std::size_t kCachedRows = 128;
  const std::size_t row_bytes = set.layout->row_bytes();
  parallel_ranges(set.row_count, kTaskRows, [&](std::size_t first_row, std::size_t end_row) {
    for (std::size_t begin = first_row; begin < end_row; begin += kCachedRows) {
      const std::size_t end = min(end_row, begin + kCachedRows);
      for (std::size_t index = 0; index < lanes.size(); ++index) {
        const std::size_t first_lane = index - index % kCacheLineBytes;
        const std::size_t stride = strip_stride(min(kCacheLineBytes, lanes.size() - first_lane));
        const u8* from = &set.bins[lanes[index].column];
        const u8* code_of_byte = lanes[index].code_of_byte.data();
        u8* __restrict to = strips + first_lane * set.row_count + (index - first_lane);
        for (std::size_t row = begin; row < end; ++row) to[row * stride] = code_of_byte[from[row * row_bytes]];
      }
    }
  });
}

void add_tiles(const Dataset& set, Panels& panels) {
  const std::vector<Lane> lanes = sorted_lanes(set, PanelForm::kTiles);
  if (lanes.empty()) return;
  const std::size_t last_strip = (lanes.size() - 1) / kCacheLineBytes * kCacheLineBytes;
  panels.strips = Buffer<u8>((last_strip + strip_stride(lanes.size() - last_strip)) * set.row_count);
  fill_strips(set, lanes, panels.strips.data());
  for (std::size_t first = 0; first < lanes.size(); first += kLanes) {
    const std::size_t first_lane = first - first % kCacheLineBytes;
    const std::size_t strip_lanes = min(kCacheLineBytes, lanes.size() - first_lane);
    Panel tile = make_tile(*set.layout, std::span(lanes).subspan(first, min(kLanes, lanes.size() - first)));
    tile.codes = panels.strips.data() + first_lane * set.row_count + (first - first_lane);
    tile.stride = strip_stride(strip_lanes);
    tile.strip_end = divide_up(first_lane + strip_lanes, kLanes);
    tile.joint_lanes = JointLanes::of(set, tile);
    panels.list.push_back(std::move(tile));
  }
}

Panel& add_alone(std::vector<Panel>& list, Panel::Kind kind, u32 code_count) {
  Panel& panel = list.emplace_back();
  panel.kind = kind;
  panel.code_count = code_count;
  panel.strip_end = list.size();
  return panel;
}

void add_columns(const Dataset& set, std::vector<Panel>& list) {
  const Layout& layout = *set.layout;
  for (const Lane& lane : sorted_lanes(set, PanelForm::kColumns)) {
    add_members(layout, lane, 0, add_alone(list, Panel::Kind::kColumn, 1 + layout.columns[lane.column].cell_count));
  }
}

void add_others(const Dataset& set, std::vector<Panel>& list) {
  const Layout& layout = *set.layout;
  std::vector<Panel::Member> sparse;
  for (u32 number = 0; number < layout.features.size(); ++number) {
    const FeatureLayout& feature = layout.features[number];
    if (feature.column_count > 1) {
      add_alone(list, Panel::Kind::kColumn, feature.bin_count).members = {{number, 0, 1}};
    } else if (feature.column_count == 0 && feature.bin_count > 1) {
      sparse.push_back({number, 0, feature.first_cell - layout.first_sparse_cell});
    }
  }
  if (sparse.empty()) return;
  Panel& panel = add_alone(list, Panel::Kind::kSparse, layout.cell_count - layout.first_sparse_cell);
  panel.members = std::move(sparse);
  panel.codes_per_row += static_cast<double>(set.sparse_starts.back() - set.sparse_starts.front()) /
                         static_cast<double>(max<std::size_t>(1, set.row_count));
}

}  // namespace

u32 Panel::add_lane(u32 lane_codes, bool is_plain) {
  const auto lane = static_cast<u32>(code_counts.size());
  code_counts.push_back(lane_codes);
  plain_lane_count += is_plain ? 1 : 0;
  shape.half_codes[lane / kHalfLanes] = max(shape.codes_beside(lane), lane_codes);
  code_count = shape.half_codes[0] + shape.half_codes[1];
  return lane;
}

Panels::Panels(const Dataset& set, PanelForm form) {
  form == PanelForm::kTiles ? add_tiles(set, *this) : add_columns(set, list);
  add_others(set, list);
  for (Panel& panel : list) {
    panel.offset_bytes = histogram_bytes;
    histogram_bytes += panel.size_bytes();
    codes_per_row += panel.codes_per_row;
  }
}

}  // namespace trainer::cpu
