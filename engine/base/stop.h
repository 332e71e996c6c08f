// A request from outside that a job end early and keep what it has.
#pragma once

#include <atomic>
#include <stdexcept>
#include <string>

namespace trainer {

// What a job throws once it has obeyed. The message names the cause, and says what was saved.
class Stopped : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class StopRequest {
 public:
  // Lives through a stage that has work to save and looks for the request. Look once more after it has ended, so that
  // no request is lost.
  class Heeding {
   public:
    explicit Heeding(StopRequest& request) : request_(request) { ++request_.heeding_count_; }
    ~Heeding() { --request_.heeding_count_; }
    Heeding(const Heeding&) = delete;
    Heeding& operator=(const Heeding&) = delete;

   private:
    StopRequest& request_;
  };

  // Safe from any thread and from a signal handler. `cause` completes "stopped by ", and must outlive the job.
  // False if the job is in no stage that heeds it, and so has nothing to lose.
  bool make(const char* cause) {
    cause_ = cause;
    return heeding_count_ > 0;
  }

  [[nodiscard]] bool is_made() const { return cause_ != nullptr; }
  [[nodiscard]] const char* cause() const { return cause_; }

 private:
  std::atomic<const char*> cause_ = nullptr;
  std::atomic<int> heeding_count_ = 0;
};

// That of the calling thread's job.
StopRequest& stop_request();

// For any thread of a job, in a long wait.
inline void throw_if_stopped() {
  if (stop_request().is_made()) throw Stopped(std::string("stopped by ") + stop_request().cause());
}

}  // namespace trainer
