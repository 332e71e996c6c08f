#include "engine/backend/cpu/grow/joint_lanes.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/base/parallel.h"

namespace trainer::cpu {
namespace {

constexpr u32 kMostDigitCodes = 64;
constexpr std::size_t kLeastSavedLanes = 2;
// Summing a joint code apart costs about as much as this many additions of a row.
constexpr std::size_t kCodeCost = 4;
// Rows that are further apart than this cost a cache line each, which the tile shares with its neighbours.
constexpr std::size_t kMostRowSpacing = 4;

}  // namespace

std::shared_ptr<const JointLanes> JointLanes::of(const Dataset& set, const Panel& tile) {
  auto lanes = std::make_shared<JointLanes>();
  lanes->choose_joints(*set.layout, tile);
  const std::size_t saved = tile.code_counts.size() - lanes->kept_lanes_ - lanes->joints_.size();
  if (saved < kLeastSavedLanes) return nullptr;
  for (const Joint& joint : lanes->joints_) lanes->least_rows_ += joint.code_count * kCodeCost / saved;
  if (lanes->least_rows_ > set.row_count) return nullptr;
  lanes->tile_mask_ = (1U << tile.code_counts.size()) - 1;
  lanes->shares_lines_ = tile.stride > kLanes;
  lanes->fill(tile, set.row_count);
  return lanes;
}

// From the largest down, each lane takes the first joint with room for it.
void JointLanes::choose_joints(const Layout& layout, const Panel& tile) {
  std::vector<Digit> digits;
  for (u32 lane = 0; lane < tile.code_counts.size(); ++lane) {
    const bool lacks_missing =
        lane < tile.plain_lane_count && layout.features[tile.members[lane].feature].missing_bin == kNone;
    const Digit digit{lane, lacks_missing ? 1U : 0U, tile.code_counts[lane] - (lacks_missing ? 1 : 0)};
    if (digits.empty() && digit.code_count > kMostDigitCodes) {
      ++kept_lanes_;
    } else {
      digits.push_back(digit);
    }
  }
  std::ranges::stable_sort(digits, std::greater(), &Digit::code_count);
  for (const Digit& digit : digits) {
    auto joint =
        std::ranges::find_if(joints_, [&](const Joint& one) { return one.code_count * digit.code_count <= kCodes; });
    if (joint == joints_.end()) joint = joints_.emplace(joint);
    joint->digits.push_back(digit);
    joint->code_count *= digit.code_count;
  }
}

void JointLanes::fill(const Panel& tile, std::size_t row_count) {
  constexpr std::size_t kTaskRows = 4096;
  codes_ = Buffer<u8>(row_count * kLanes);
  view_.codes = codes_.data();
  view_.stride = kLanes;
  parallel_ranges(row_count, kTaskRows, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      const u8* from = tile.codes + row * tile.stride;
      u8* to = std::copy_n(from, kLanes, &codes_[row * kLanes]) - kLanes + kept_lanes_;
      for (const Joint& joint : joints_) {
        u32 code = 0;
        for (const Digit& digit : joint.digits) code = code * digit.code_count + from[digit.lane] - digit.first_code;
        *to++ = static_cast<u8>(code);
      }
    }
  });
}

bool JointLanes::suits(u32 lane_mask, std::span<const u32> rows) const {
  return lane_mask == tile_mask_ && rows.size() >= least_rows_ &&
         (!shares_lines_ || rows.back() - rows.front() < kMostRowSpacing * rows.size());
}

void JointLanes::count(PackedRows chunk, std::span<const u32> upcoming_rows, u64* counters) const {
  count_rows(view_, (1U << (kept_lanes_ + joints_.size())) - 1, chunk, {&view_, upcoming_rows}, counters);
  sum_apart(counters);
}

// Each digit in turn takes the sums of its runs of codes, and leaves the sums across them to the lower digits.
void JointLanes::sum_apart(u64* counters) const {
  std::array<std::array<u64, kCodes>, kLanes> taken;
  for (std::size_t index = 0; index < joints_.size(); ++index) {
    u64* own = counters + counter_at(0, kept_lanes_ + index);
#pragma GCC unroll 4
    for (std::size_t code = 0, end = joints_[index].code_count; code < end; ++code)
      taken[index][code] = std::exchange(own[code * kHalfLanes], 0);
  }
  for (std::size_t index = 0; index < joints_.size(); ++index) {
    u64* sums = taken[index].data();
    std::size_t run = joints_[index].code_count;
    for (const Digit digit : joints_[index].digits) {
      run /= digit.code_count;
      u64* own = counters + counter_at(digit.first_code, digit.lane);
      for (std::size_t low = 0; low < run; ++low) {
        u64 across = 0;
#pragma GCC unroll 2
        for (std::size_t code = 0; code < digit.code_count; ++code) {
          const u64 sum = sums[code * run + low];
          own[code * kHalfLanes] += sum;
          across += sum;
        }
        sums[low] = across;
      }
    }
  }
}

}  // namespace trainer::cpu
