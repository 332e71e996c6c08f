// The members of a team, MPI ranks or the threads of several devices, each hold some of the training rows. All must
// make the same calls in the same order, and each call waits for all of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace trainer {

class Team {
 public:
  virtual ~Team() = default;

  // The team of a job that has one member.
  static Team& alone();

  [[nodiscard]] virtual std::size_t rank() const = 0;
  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] bool leads() const { return rank() == 0; }

  // Sends parts[m] to member m, and returns what each member sent to this one, valid until the next call. This
  // member's own part is not copied. Every other call is built on this one.
  virtual std::vector<std::string_view> exchange(std::span<const std::string_view> parts) = 0;

  // Every member's bytes, by rank; valid as those of exchange.
  std::vector<std::string_view> gather(std::string_view own);
  // The leader's bytes.
  std::string broadcast(std::string_view own);
  // Word by word and in place. Sums wrap, so they serve for signed numbers too.
  void sum(std::span<std::uint64_t> words);
  std::uint64_t total(std::uint64_t own);
  bool any(bool own) { return total(own ? 1 : 0) != 0; }
  void wait_for_all() { gather({}); }

  // Every member's values, one member after another.
  template <typename T>
  std::vector<T> concatenate(std::vector<T> own) {
    if (size() == 1) return own;
    std::vector<T> all;
    for (const std::string_view part : gather(bytes_of<T>(own))) append_values(part, all);
    return all;
  }

  // Folds the members' values, of which each has as many, place by place in the order of ranks.
  template <typename T, typename Combine>
  std::vector<T> combine(const std::vector<T>& own, const Combine& combined) {
    std::vector<T> all = concatenate(own);
    for (std::size_t index = own.size(); index < all.size(); ++index) {
      all[index % own.size()] = combined(all[index % own.size()], all[index]);
    }
    all.resize(own.size());
    return all;
  }

  template <typename T>
  static std::string_view bytes_of(std::span<const T> values) {
    static_assert(std::is_trivially_copyable_v<T>);
    return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
  }

  template <typename T>
  static void append_values(std::string_view bytes, std::vector<T>& values) {
    if (bytes.empty()) return;
    const std::size_t first = values.size();
    values.resize(first + bytes.size() / sizeof(T));
    std::memcpy(static_cast<void*>(&values[first]), bytes.data(), bytes.size());
  }
};

}  // namespace trainer
