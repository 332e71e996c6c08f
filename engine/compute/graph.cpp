#include "engine/compute/graph.h"

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <string>
#include <utility>

#include "engine/compute/driver/context.h"
#include "engine/compute/driver/pieces.h"

namespace trainer::compute {
namespace {

constexpr std::uint32_t kMaxGroupsYZ = 65535;
constexpr VkPipelineStageFlags kCompute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
constexpr VkPipelineStageFlags kIndirect = VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT;
constexpr VkPipelineStageFlags kTransfer = VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkPipelineStageFlags kHost = VK_PIPELINE_STAGE_HOST_BIT;

std::atomic<std::uint64_t> last_revision = 0;

// A device may need several microseconds to turn from dispatches to transfers and back, so a kernel does small ones.
constexpr std::size_t kMostKernelTransferBytes = 256 << 10;
constexpr std::uint32_t kWordThreads = 256;

// As in shaders/compute/words.comp.
struct WordParams {
  std::uint64_t source;
  std::uint64_t target;
  std::uint32_t count;
  std::uint32_t word;
};

Step dispatch_step(Step::Kind kind, Kernel kernel, Params params, Access access) {
  Step step{.kind = kind, .access = std::move(access), .kernel = kernel};
  step.set_params(params);
  return step;
}

bool overlap(const std::vector<Buffer>& first, const std::vector<Buffer>& second) {
  for (const Buffer& a : first) {
    for (const Buffer& b : second) {
      if (a.allocation() == b.allocation() &&
          std::max(a.offset_bytes(), b.offset_bytes()) <
              std::min(a.offset_bytes() + a.size_bytes(), b.offset_bytes() + b.size_bytes())) {
        return true;
      }
    }
  }
  return false;
}

bool conflicts(const Phase& phase, const Access& next) {
  return std::any_of(phase.steps.begin(),
                     phase.steps.end() - static_cast<std::ptrdiff_t>(std::min(next.beside, phase.steps.size())),
                     [&](const auto& step) {
                       return overlap(step->access.writes, next.reads) || overlap(step->access.writes, next.writes) ||
                              overlap(step->access.reads, next.writes);
                     });
}

bool suits_a_kernel(const Buffer& source, const Buffer& target) {
  return target.size_bytes() <= kMostKernelTransferBytes &&
         (source.address() | target.address() | target.size_bytes()) % 4 == 0;
}

void move_words(Graph& graph, const Device& device, std::string_view name, const Buffer& source, const Buffer& target,
                std::uint32_t word) {
  const WordParams params{source.address(), target.address(), static_cast<std::uint32_t>(target.size_bytes() / 4),
                          word};
  graph.dispatch(name, device.kernel({"compute/words", {kWordThreads}}), params,
                 {(params.count + kWordThreads - 1) / kWordThreads}, {{source}, {target}});
}

// Makes what the stages `before` wrote visible to the stages `after`, and with it all that earlier barriers covered.
void record_barrier(const Context& context, VkCommandBuffer commands, VkPipelineStageFlags before,
                    VkPipelineStageFlags after) {
  VkMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER};
  if ((before & kCompute) != 0) barrier.srcAccessMask |= VK_ACCESS_SHADER_WRITE_BIT;
  if ((before & kTransfer) != 0) barrier.srcAccessMask |= VK_ACCESS_TRANSFER_WRITE_BIT;
  if ((after & kCompute) != 0) barrier.dstAccessMask |= VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
  if ((after & kTransfer) != 0) barrier.dstAccessMask |= VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  if ((after & kIndirect) != 0) barrier.dstAccessMask |= VK_ACCESS_INDIRECT_COMMAND_READ_BIT;
  if ((after & kHost) != 0) barrier.dstAccessMask |= VK_ACCESS_HOST_READ_BIT;
  context.gpu.api().vkCmdPipelineBarrier(commands, before, after, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

void record_step(const Context& context, VkCommandBuffer commands, const Step& step) {
  const VolkDeviceTable& api = context.gpu.api();
  if (step.kernel != nullptr) {
    api.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, step.kernel->handle.get());
    api.vkCmdPushConstants(commands, context.pipelines.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0, step.param_bytes,
                           step.params.data());
  }
  const std::vector<Buffer>& reads = step.access.reads;
  const std::vector<Buffer>& writes = step.access.writes;
  switch (step.kind) {
    case Step::Kind::kDispatch:
      api.vkCmdDispatch(commands, step.groups.x, step.groups.y, step.groups.z);
      break;
    case Step::Kind::kDispatchIndirect:
      api.vkCmdDispatchIndirect(commands, handle_of(reads.back()), offset_of(reads.back()));
      break;
    case Step::Kind::kFill:
      api.vkCmdFillBuffer(commands, handle_of(writes[0]), offset_of(writes[0]), (writes[0].size_bytes() + 3) / 4 * 4,
                          step.word);
      break;
    case Step::Kind::kCopy:
      record_copy(context.gpu, commands, reads[0], writes[0]);
      break;
  }
}

}  // namespace

class Graph::State {
 public:
  explicit State(Device device) : device_(std::move(device)), context_(device_.context()) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { forget_recordings(); }

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] std::size_t phase_count() const { return phases_.size(); }
  [[nodiscard]] std::uint64_t revision() const { return revision_; }

  void add(std::string_view name, VkPipelineStageFlags stages, Step step) {
    std::ranges::for_each(step.access.reads, [&](const Buffer& buffer) { check_owner(buffer); });
    std::ranges::for_each(step.access.writes, [&](const Buffer& buffer) { check_owner(buffer); });
    forget_recordings();
    if (phases_.empty() || context_.profiler || conflicts(phases_.back(), step.access)) phases_.emplace_back();
    phases_.back().stages |= stages;
    step.work_bytes = work_bytes(step.access);
    phases_.back().steps.push_back(std::make_shared<Step>(std::move(step)));
    if (context_.profiler) names_.emplace_back(name);
  }

  void add_beside(const State& other, std::size_t first) {
    forget_recordings();
    if (context_.profiler) first = phases_.size();
    phases_.resize(std::max(phases_.size(), first + other.phases_.size()));
    for (const Phase& added : other.phases_) {
      Phase& phase = phases_[first++];
      phase.stages |= added.stages;
      phase.steps.insert(phase.steps.end(), added.steps.begin(), added.steps.end());
    }
    names_.insert(names_.end(), other.names_.begin(), other.names_.end());
  }

  void clear() {
    forget_recordings();
    phases_.clear();
    names_.clear();
  }

  Ticket submit(Ticket copy) {
    if (phases_.empty()) return context_.queue.last();
    if (pieces_.empty()) {
      std::vector<Piece> pieces = cut_by_work(phases_, device_.info().submission_bytes);
      stacked_params_ = stack_steps(device_, pieces);
      pieces_ = std::move(pieces);
      if (context_.profiler) timestamps_ = context_.profiler->make_timestamps(phases_.size());
    }
    Ticket ticket = 0;
    for (Piece& piece : pieces_) {
      ticket = context_.queue.submit(idle_recording(piece), {&context_.copy_queue(), std::exchange(copy, 0)});
    }
    if (context_.profiler) {
      device_.wait(ticket);
      context_.profiler->collect(timestamps_.get(), names_);
    }
    return ticket;
  }

 private:
  void check_owner(const Buffer& buffer) const {
    if (!buffer.empty() && &buffer.allocation()->device.context() != &context_) {
      throw std::logic_error("a step uses a tensor of another device");
    }
  }

  Recording& idle_recording(Piece& piece) {
    for (Recording& recording : piece.recordings) {
      if (context_.queue.done(recording.last_use)) return recording;
    }
    return piece.recordings.emplace_back(
        context_.queue.record([&](VkCommandBuffer commands) { record(commands, piece); }));
  }

  void record(VkCommandBuffer commands, const Piece& piece) const {
    const VolkDeviceTable& api = context_.gpu.api();
    std::uint32_t stamps = piece.first_phase == 0 ? 0 : piece.first_phase + 1;
    const auto stamp = [&] {
      api.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps_.get(), stamps++);
    };
    if (context_.profiler && piece.first_phase == 0) {
      api.vkCmdResetQueryPool(commands, timestamps_.get(), 0, phases_.size() + 1);
      stamp();
    }
    VkPipelineStageFlags before = kCompute | kTransfer;  // of any earlier submission
    for (const Phase& phase : piece.phases) {
      record_barrier(context_, commands, before, phase.stages);
      for (const auto& step : phase.steps) record_step(context_, commands, *step);
      if (context_.profiler) stamp();
      before = phase.stages;
    }
    record_barrier(context_, commands, before, kHost);
  }

  void forget_recordings() {
    for (const Piece& piece : pieces_) {
      for (const Recording& recording : piece.recordings) context_.queue.recycle(recording);
    }
    pieces_.clear();
    revision_ = ++last_revision;
  }

  Device device_;
  Context& context_;
  std::vector<Phase> phases_;  // when profiling, one step each
  std::vector<Piece> pieces_;  // from the first submission on
  Buffer stacked_params_;
  std::uint64_t revision_ = ++last_revision;
  std::vector<std::string> names_;  // when profiling
  Owned<VkQueryPool> timestamps_;
};

Graph::Graph(const Device& device) : state_(std::make_unique<State>(device)) {}
Graph::Graph(Graph&&) noexcept = default;
Graph& Graph::operator=(Graph&&) noexcept = default;
Graph::~Graph() = default;

void Graph::dispatch(std::string_view name, Kernel kernel, Params params, Groups groups, Access access) {
  const std::uint32_t most_x = kernel->is_stacked ? kMaxGroupsYZ : state_->device().info().max_workgroups;
  if (groups.x > most_x || std::max(groups.y, groups.z) > kMaxGroupsYZ) {
    throw std::logic_error("the step '" + std::string(name) + "' has more workgroups than the device allows");
  }
  if (std::min({groups.x, groups.y, groups.z}) == 0) return;
  Step step = dispatch_step(Step::Kind::kDispatch, kernel, params, std::move(access));
  step.groups = groups;
  state_->add(name, kCompute, std::move(step));
}

void Graph::dispatch_indirect(std::string_view name, Kernel kernel, Params params, const Buffer& groups,
                              Access access) {
  access.reads.push_back(groups.slice_bytes(0, sizeof(Groups)));
  state_->add(name, kCompute | kIndirect,
              dispatch_step(Step::Kind::kDispatchIndirect, kernel, params, std::move(access)));
}

void Graph::fill(std::string_view name, const Buffer& target, std::uint32_t word) {
  if (target.empty()) return;
  const std::size_t end = target.offset_bytes() + target.size_bytes();
  if (target.offset_bytes() % 4 != 0 || (end % 4 != 0 && end != target.allocation()->size_bytes)) {
    throw std::logic_error("the step '" + std::string(name) + "' fills part of a word");
  }
  if (suits_a_kernel({}, target)) return move_words(*this, state_->device(), name, {}, target, word);
  state_->add(name, kTransfer, {.kind = Step::Kind::kFill, .access = {.writes = {target}}, .word = word});
}

void Graph::copy(std::string_view name, const Buffer& source, const Buffer& target) {
  if (source.size_bytes() != target.size_bytes() || overlap({source}, {target})) {
    throw std::logic_error("the step '" + std::string(name) + "' copies between ranges that overlap or differ in size");
  }
  if (target.empty()) return;
  if (suits_a_kernel(source, target)) return move_words(*this, state_->device(), name, source, target, 0);
  state_->add(name, kTransfer, {.kind = Step::Kind::kCopy, .access = {.reads = {source}, .writes = {target}}});
}

void Graph::add_beside(const Graph& other, std::size_t first) { state_->add_beside(*other.state_, first); }

void Graph::clear() { state_->clear(); }

Ticket Graph::submit(Ticket copy) { return state_->submit(copy); }

void Graph::run() { state_->device().wait(submit()); }

std::size_t Graph::barrier_count() const { return std::max<std::size_t>(state_->phase_count(), 1) - 1; }

std::uint64_t Graph::revision() const { return state_->revision(); }

}  // namespace trainer::compute
