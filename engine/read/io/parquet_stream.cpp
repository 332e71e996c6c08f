// Runs the optional helper `trainer-parquet`, which takes a Parquet file as standard input and prints CSV.
// Arrow stays out of this process because it needs a newer C++ runtime than the system's.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "engine/base/error.h"
#include "engine/read/io/byte_stream.h"

namespace trainer {
namespace {

constexpr const char* kHelper = "trainer-parquet";

// $TRAINER_PARQUET, else the helper beside this program, else its bare name, to be looked up on PATH.
std::string find_helper() {
  if (const char* const named = std::getenv("TRAINER_PARQUET")) return named;
  std::array<char, PATH_MAX> self{};
  if (readlink("/proc/self/exe", self.data(), self.size() - 1) <= 0) return kHelper;
  std::string beside = self.data();
  beside.replace(beside.rfind('/') + 1, std::string::npos, kHelper);
  return access(beside.c_str(), X_OK) == 0 ? beside : kHelper;
}

class ParquetStream : public ByteStream {
 public:
  ParquetStream(const File& file, std::string name) : name_(std::move(name)) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail(Fault::kOutput, "{}: cannot open a pipe to {}", name_, kHelper);
    output_ = std::make_unique<File>(ends[0], name_);
    const File write_end(ends[1], name_);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, file.descriptor(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, write_end.descriptor(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors_->descriptor(), STDERR_FILENO);
    std::string helper = find_helper();
    const std::array<char*, 2> arguments = {helper.data(), nullptr};
    const int code = posix_spawnp(&child_, helper.c_str(), &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (code != 0) {
      fail(Fault::kData,
           "{} is Parquet, which needs the helper program {}; build it with scripts/build-parquet.sh and put it beside "
           "trainer or on PATH, or save the table as CSV",
           name_, helper);
    }
  }

  ~ParquetStream() override {
    if (child_ == 0) return;
    kill(child_, SIGKILL);
    wait_for_child();
  }

 private:
  bool wait_for_child() {
    int status = 0;
    while (waitpid(child_, &status, 0) < 0 && errno == EINTR) continue;
    child_ = 0;
    return WIFEXITED(status) && WEXITSTATUS(status) == 0;
  }

  std::size_t produce(std::span<char> out) override {
    const std::size_t count = output_->read_some(out);
    if (count > 0 || wait_for_child()) return count;
    std::string said(std::min<std::size_t>(errors_->size_bytes(), 400), '\0');
    errors_->read_at(0, said);
    fail(Fault::kData, "{}: cannot read as Parquet: {}", name_,
         said.empty() ? "the helper stopped" : said.substr(0, said.find('\n')));
  }

  std::string name_;
  std::unique_ptr<File> output_;
  std::unique_ptr<File> errors_ = File::temporary(temporary_folder());
  pid_t child_ = 0;
};

}  // namespace

std::unique_ptr<ByteStream> decode_parquet(const File& file, const std::string& name) {
  return std::make_unique<ParquetStream>(file, name);
}

}  // namespace trainer
