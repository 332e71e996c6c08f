#include "engine/backend/cluster/mpi/library.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <limits>

#include "engine/backend/cluster/mpi/plugin.h"
#include "engine/base/error.h"

namespace trainer::cluster {
namespace {

struct MpiKind {
  const char* name;
  const char* plugin;
  std::array<const char*, 2> libraries;  // each has the kind's binary interface
  const char* launchers;
};

constexpr MpiKind kOpenMpi{"Open MPI", "trainer-openmpi.so", {"libmpi.so.40"}, "its own mpirun, or srun --mpi=pmix"};
constexpr MpiKind kMpich{
    "MPICH", "trainer-mpich.so", {"libmpi.so.12", "libmpich.so.12"}, "its own mpiexec, or srun --mpi=pmi2"};
constexpr const char* kOrAlone = "or set TRAINER_ALONE=1 if each process has a job of its own";

// A plug-in is not linked to its library, which has several names. It finds the symbols among the global ones, as MPI's
// own plug-ins do. Null, with the reason added to `problems`, if either is missing.
const TrainerMpi* load_plugin(const MpiKind& kind, std::string& problems) {
  const auto note = [&](const std::string& problem) { problems += (problems.empty() ? "" : ", and ") + problem; };
  void* library = nullptr;
  for (const char* name : kind.libraries) {
    if (library == nullptr && name != nullptr) library = dlopen(name, RTLD_NOW | RTLD_GLOBAL);
  }
  if (library == nullptr) {
    note(fmt::format("{} cannot be loaded ({})", kind.name, dlerror()));
    return nullptr;
  }
  // $ORIGIN is the folder of the program or library that holds this code.
  for (const char* folder : {"$ORIGIN/", "$ORIGIN/../lib/trainer/"}) {
    void* plugin = dlopen((folder + std::string(kind.plugin)).c_str(), RTLD_NOW);
    const void* calls = plugin == nullptr ? nullptr : dlsym(plugin, "trainer_mpi_1");
    if (calls != nullptr) return static_cast<const TrainerMpi*>(calls);
  }
  // The next kind's plug-in must not find this library's symbols.
  dlclose(library);
  note(fmt::format(
      "there is no {} for {} beside the program or in ../lib/trainer (it is built where that MPI's headers are)",
      kind.plugin, kind.name));
  return nullptr;
}

int message_size(std::size_t size_bytes) {
  if (size_bytes > std::numeric_limits<int>::max()) {
    fail(Fault::kUsage, "a message between ranks has {} bytes, and MPI's limit is 2 GiB; use more ranks", size_bytes);
  }
  return static_cast<int>(size_bytes);
}

}  // namespace

Mpi::Mpi(const Launch& launch) {
  if (launch.protocol == Launch::Protocol::kNone) {
    fail(Fault::kUsage,
         "{} shows several tasks, but they were given no way to meet, and each would train alone; use srun "
         "--mpi=pmix or --mpi=pmi2, {}",
         launch.sign, kOrAlone);
  }
  const MpiKind* kind = launch.protocol == Launch::Protocol::kPmi ? &kMpich : &kOpenMpi;
  std::string problems;
  calls_ = load_plugin(*kind, problems);
  // Either can be built for the other's protocol.
  if (calls_ == nullptr) calls_ = load_plugin(*(kind = kind == &kMpich ? &kOpenMpi : &kMpich), problems);
  if (calls_ == nullptr) {
    fail(Fault::kUsage, "{} shows a launcher of MPI ranks, but {}; install its MPI, add that to LD_LIBRARY_PATH, {}",
         launch.sign, problems, kOrAlone);
  }
  // Ranks do their own waiting.
  setenv("OMPI_MCA_mpi_yield_when_idle", "0", 0);
  if (!calls_->start(&rank_, &size_)) fail(Fault::kUsage, "this {} was built without threads; use another", kind->name);
  // An MPI that does not understand the launcher makes each process the only rank, and the first cannot tell.
  if (size_ == 1 || (launch.count != 0 && size_ != launch.count)) {
    fail(Fault::kUsage, "{} shows a launcher of ranks, but {} finds {}; launch with {}, {}", launch.sign, kind->name,
         size_, kind->launchers, kOrAlone);
  }
}

Mpi::Request Mpi::send(std::string_view bytes, int to, int tag) const {
  const std::lock_guard lock(mutex_);
  return calls_->send(bytes.data(), message_size(bytes.size()), to, tag);
}

Mpi::Request Mpi::receive(std::span<char> bytes, int from, int tag) const {
  const std::lock_guard lock(mutex_);
  return calls_->receive(bytes.data(), message_size(bytes.size()), from, tag);
}

bool Mpi::settle(std::vector<Request>& requests) const {
  const std::lock_guard lock(mutex_);
  std::erase_if(requests, calls_->done);
  return requests.empty();
}

std::optional<Mpi::Arrival> Mpi::probe(int from, int tag) const {
  const std::lock_guard lock(mutex_);
  int size = 0;
  if (!calls_->probe(&from, tag, &size)) return std::nullopt;
  return Arrival{from, static_cast<std::size_t>(size)};
}

void Mpi::finish() const {
  const std::lock_guard lock(mutex_);
  calls_->finish();
}

void Mpi::abort(int exit_code) const {
  const std::lock_guard lock(mutex_);
  calls_->abort(exit_code);
}

}  // namespace trainer::cluster
