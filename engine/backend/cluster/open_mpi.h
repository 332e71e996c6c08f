// The few calls of Open MPI that ranks need. The library is loaded at run time, so the program builds and starts
// without it; its major versions 3 to 5 share this binary interface.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

namespace trainer::cluster {

// Of the ranks that a launcher started. For the thread that made it.
class OpenMpi {
 public:
  using Request = void*;

  // Starts MPI; a kUsage fault if it is not installed.
  OpenMpi();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  // These two only start a transfer.
  [[nodiscard]] Request send(std::string_view bytes, int to, int tag) const;
  [[nodiscard]] Request receive(std::span<char> bytes, int from, int tag) const;
  [[nodiscard]] bool done(std::span<Request> requests) const;

  struct Arrival {
    int from;
    std::size_t size_bytes;
  };
  static constexpr int kAnyRank = -1;
  // The next message, if it has begun to arrive.
  [[nodiscard]] std::optional<Arrival> probe(int from, int tag) const;

  void finalize() const;
  [[noreturn]] void abort(int exit_code) const;

 private:
  struct Status {
    int source;
    int tag;
    int error;
    int cancelled;
    std::size_t size_bytes;
  };

  [[nodiscard]] void* symbol(const char* name) const;
  template <typename... Arguments>
  void call(const char* name, Arguments... arguments) const;

  void* library_;
  void* world_;
  void* byte_type_;
  int (*send_)(const void*, int, void*, int, int, void*, Request*);
  int (*receive_)(void*, int, void*, int, int, void*, Request*);
  int (*test_all_)(int, Request*, int*, Status*);
  int (*probe_)(int, int, void*, int*, Status*);
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace trainer::cluster
