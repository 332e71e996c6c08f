// libFuzzer's entry points. FUZZ_TARGET names the target, whose seeds are written to the folder FUZZ_CORPUS.
// Without it, the targets are listed.
#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>

#include "engine/base/atomic_file.h"
#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "tests/fuzz/targets.h"

namespace {

const trainer::FuzzTarget* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* const name = std::getenv("FUZZ_TARGET");
  for (const trainer::FuzzTarget& target : trainer::fuzz_targets()) {
    if (name == nullptr) fmt::print("{}\n", target.name);
    if (name != nullptr && target.name == name) chosen = &target;
  }
  if (name == nullptr) std::exit(0);
  if (chosen == nullptr) {
    fmt::print(stderr, "error: there is no target {}\n", name);
    std::exit(2);
  }
  trainer::set_thread_count(1);
  trainer::set_silent(true);
  if (const char* const corpus = std::getenv("FUZZ_CORPUS")) {
    int number = 0;
    for (const std::string& seed : chosen->seeds())
      trainer::write_file(fmt::format("{}/seed{}", corpus, number++), seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static_cast<void>(chosen->accepts({reinterpret_cast<const char*>(data), size}));
  return 0;
}
