#include "engine/base/team.h"

#include <algorithm>
#include <functional>

namespace trainer {
namespace {

// Up to this many words, one exchange in which every member adds everything beats two in which each adds a part.
constexpr std::size_t kFewWords = 1024;

class Alone final : public Team {
 public:
  [[nodiscard]] std::size_t rank() const override { return 0; }
  [[nodiscard]] std::size_t size() const override { return 1; }
  std::vector<std::string_view> exchange(std::span<const std::string_view> parts) override { return {parts.front()}; }
};

std::vector<std::uint64_t> add_parts(std::span<const std::string_view> parts) {
  std::vector<std::uint64_t> sums(parts.front().size() / sizeof(std::uint64_t));
  std::vector<std::uint64_t> words;
  for (const std::string_view part : parts) {
    words.clear();
    Team::append_values(part, words);
    std::ranges::transform(sums, words, sums.begin(), std::plus<>());
  }
  return sums;
}

}  // namespace

Team& Team::alone() {
  static Alone team;
  return team;
}

std::vector<std::string_view> Team::gather(std::string_view own) { return exchange(std::vector(size(), own)); }

std::string Team::broadcast(std::string_view own) { return std::string(gather(leads() ? own : "").front()); }

void Team::sum(std::span<std::uint64_t> words) {
  if (size() == 1) return;
  if (words.size() <= kFewWords) {
    std::ranges::copy(add_parts(gather(bytes_of<std::uint64_t>(words))), words.begin());
    return;
  }
  std::vector<std::string_view> parts;
  for (std::size_t member = 0; member < size(); ++member) {
    const std::size_t first = words.size() * member / size();
    parts.push_back(bytes_of<std::uint64_t>(words.subspan(first, words.size() * (member + 1) / size() - first)));
  }
  std::ranges::copy(concatenate(add_parts(exchange(parts))), words.begin());
}

std::uint64_t Team::total(std::uint64_t own) {
  sum({&own, 1});
  return own;
}

}  // namespace trainer
