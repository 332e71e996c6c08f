// Turns SIGINT and SIGTERM into a request that the boosting loop reads between rounds.
#pragma once

#include <csignal>
#include <stdexcept>
#include <string>

namespace trainer {

// The program prints the message and exits with 128 + signal().
class Interrupted : public std::runtime_error {
 public:
  Interrupted(int signal, const std::string& message) : std::runtime_error(message), signal_(signal) {}
  [[nodiscard]] int signal() const { return signal_; }

 private:
  int signal_;
};

// Catches both signals while it lives, unless the process was started ignoring them.
class SignalWatch {
 public:
  SignalWatch();
  ~SignalWatch();
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;

  // The signal that the latest watch caught, or 0.
  [[nodiscard]] static int caught();

 private:
  struct sigaction earlier_interrupt_ {};
  struct sigaction earlier_terminate_ {};
};

const char* signal_name(int signal);

}  // namespace trainer
