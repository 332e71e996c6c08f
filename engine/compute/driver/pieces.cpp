#include "engine/compute/driver/pieces.h"

#include <map>
#include <utility>

#include "engine/compute/driver/pipelines.h"

namespace trainer::compute {
namespace {

// Steps of one kernel and size.
struct Stack {
  std::shared_ptr<Step> step;  // that stands for them
  std::vector<ParamBytes> params;
};

std::vector<Stack> take_stacks(Phase& phase) {
  std::vector<Stack> stacks;
  for (std::shared_ptr<const Step>& step : std::exchange(phase.steps, {})) {
    if (step->kernel == nullptr || !step->kernel->is_stacked) {
      phase.steps.push_back(std::move(step));
      continue;
    }
    auto stack = std::ranges::find_if(stacks, [&](const Stack& other) {
      const Groups& groups = other.step->groups;
      return other.step->kernel == step->kernel && groups.y == step->groups.x && groups.z == step->groups.y;
    });
    if (stack == stacks.end()) {
      const Step empty{Step::Kind::kDispatch, {}, step->kernel, {0, step->groups.x, step->groups.y}};
      stack = stacks.insert(stack, {std::make_shared<Step>(empty), {}});
      phase.steps.push_back(stack->step);
    }
    ++stack->step->groups.x;
    stack->params.push_back(step->params);
  }
  return stacks;
}

}  // namespace

std::uint64_t work_bytes(const Access& access) {
  constexpr std::uint64_t kBusCost = 16;
  std::uint64_t bytes = access.more_work_bytes;
  for (const std::vector<Buffer>* buffers : {&access.reads, &access.writes}) {
    for (const Buffer& buffer : *buffers) bytes += buffer.size_bytes() * (buffer.streamed() ? kBusCost : 1);
  }
  return bytes;
}

std::vector<Piece> cut_by_work(const std::vector<Phase>& phases, std::uint64_t most_bytes) {
  std::vector<Piece> pieces;
  std::uint64_t piece_bytes = 0;
  for (std::size_t phase = 0; phase < phases.size(); ++phase) {
    for (const auto& step : phases[phase].steps) {
      const std::uint64_t bytes = step->work_bytes;
      const bool is_cut = pieces.empty() || piece_bytes + bytes > most_bytes;
      if (is_cut) pieces.push_back({.first_phase = phase});
      if (is_cut || step == phases[phase].steps.front()) pieces.back().phases.push_back({{}, phases[phase].stages});
      pieces.back().phases.back().steps.push_back(step);
      piece_bytes = (is_cut ? 0 : piece_bytes) + bytes;
    }
  }
  return pieces;
}

Buffer stack_steps(const Device& device, std::vector<Piece>& pieces) {
  std::vector<ParamBytes> table;
  std::map<std::vector<ParamBytes>, std::size_t> places;  // in the table
  std::vector<std::pair<Step*, std::size_t>> readers;
  for (Piece& piece : pieces) {
    for (Phase& phase : piece.phases) {
      for (const Stack& stack : take_stacks(phase)) {
        const auto [place, is_new] = places.try_emplace(stack.params, table.size());
        if (is_new) table.insert(table.end(), stack.params.begin(), stack.params.end());
        readers.emplace_back(stack.step.get(), place->second);
      }
    }
  }
  Buffer params = upload(device, table, "the steps' parameters");
  for (const auto& [step, place] : readers) step->set_params(params.address() + place * sizeof(ParamBytes));
  return params;
}

}  // namespace trainer::compute
