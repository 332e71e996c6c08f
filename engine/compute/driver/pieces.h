// A graph's steps, and how they become submissions.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "engine/compute/driver/queue.h"
#include "engine/compute/graph.h"

namespace trainer::compute {

using ParamBytes = std::array<std::byte, kMaxParamBytes>;

struct Step {
  enum class Kind { kDispatch, kDispatchIndirect, kFill, kCopy };

  Kind kind;
  Access access;  // a transfer's ranges are the only ones; an indirect dispatch's counts are its last read
  Kernel kernel = nullptr;
  Groups groups{};
  std::uint32_t word = 0;
  std::uint32_t param_bytes = 0;
  ParamBytes params{};
  std::uint64_t work_bytes = 0;

  void set_params(Params given) {
    param_bytes = given.bytes().size();
    std::ranges::copy(given.bytes(), params.begin());
  }
};

// Steps with no barrier between them.
struct Phase {
  std::vector<std::shared_ptr<const Step>> steps;
  VkPipelineStageFlags stages = 0;
};

// One submission.
struct Piece {
  std::size_t first_phase = 0;
  std::vector<Phase> phases{};
  // A command buffer may be in flight only once, so a piece keeps as many as it has needed at one time.
  std::vector<Recording> recordings{};
};

std::uint64_t work_bytes(const Access& access);

std::vector<Piece> cut_by_work(const std::vector<Phase>& phases, std::uint64_t most_bytes);

// Replaces the steps of stacked kernels, and returns the parameters that the new ones read.
Buffer stack_steps(const Device& device, std::vector<Piece>& pieces);

}  // namespace trainer::compute
