#include "engine/base/atomic_file.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <catch2/catch.hpp>
#include <cstring>

#include "engine/base/error.h"
#include "engine/base/read_file.h"
#include "tests/base/scratch_folder.h"

namespace trainer {
namespace {

std::list<AtomicFile> new_model_and_metrics(const ScratchFolder& folder) {
  std::list<AtomicFile> files;
  for (const char* name : {"model", "metrics"}) {
    folder.write(name, "old");
    files.emplace_back(folder.path() + "/" + name).write("new");
  }
  return files;
}

// "-NAME" for each visible file that a rename took away, and "+NAME" for each that one brought.
std::string renames_seen_by(int watcher) {
  std::array<char, 4096> events{};
  const ssize_t length = ::read(watcher, events.data(), events.size());
  std::string seen;
  inotify_event event{};
  for (std::size_t place = 0; std::cmp_less(place, length); place += sizeof(event) + event.len) {
    std::memcpy(&event, &events.at(place), sizeof(event));
    const std::string name = &events.at(place + sizeof(event));
    if (!name.starts_with('.')) seen += ((event.mask & IN_MOVED_TO) != 0 ? "+" : "-") + name;
  }
  return seen;
}

}  // namespace

TEST_CASE("at no moment does an old report lie beside a new model") {
  const ScratchFolder folder;
  std::list<AtomicFile> files = new_model_and_metrics(folder);
  const int watcher = ::inotify_init1(IN_NONBLOCK);
  REQUIRE(::inotify_add_watch(watcher, folder.path().c_str(), IN_MOVE) >= 0);
  commit_together(files);
  CHECK(renames_seen_by(watcher) == "-metrics+model+metrics");
  ::close(watcher);
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 2);
}

TEST_CASE("a model that cannot be replaced keeps its reports") {
  const ScratchFolder folder;
  std::list<AtomicFile> files = new_model_and_metrics(folder);
  std::filesystem::remove(folder.path() + "/model");
  folder.write("model/inside", "");
  CHECK_THROWS_AS(commit_together(files), Error);
  files.clear();
  CHECK(read_file(folder.path() + "/metrics") == "old");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 2);
}

}  // namespace trainer
