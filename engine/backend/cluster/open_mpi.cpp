// MPI's default error handler ends the job, so no call's result needs checking.
#include "engine/backend/cluster/open_mpi.h"

#include <dlfcn.h>

#include <cstdlib>
#include <limits>

#include "engine/base/error.h"

namespace trainer::cluster {
namespace {

constexpr int kThreadFunneled = 1;

// MPI's own plug-ins look for its symbols among the global ones.
void* load_library() {
  void* library = dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) {
    fail(Fault::kUsage,
         "the program was launched as an MPI rank, but Open MPI cannot be loaded ({}); install it, or "
         "add its folder to LD_LIBRARY_PATH",
         dlerror());
  }
  return library;
}

int message_size(std::size_t size_bytes) {
  if (size_bytes > std::numeric_limits<int>::max()) {
    fail(Fault::kUsage, "a message between ranks has {} bytes, and MPI's limit is 2 GiB; use more ranks", size_bytes);
  }
  return static_cast<int>(size_bytes);
}

}  // namespace

void* OpenMpi::symbol(const char* name) const {
  void* address = dlsym(library_, name);
  if (address == nullptr) fail(Fault::kUsage, "the MPI library lacks {}; use Open MPI 3 or later", name);
  return address;
}

template <typename... Arguments>
void OpenMpi::call(const char* name, Arguments... arguments) const {
  reinterpret_cast<int (*)(Arguments...)>(symbol(name))(arguments...);
}

OpenMpi::OpenMpi()
    : library_(load_library()),
      world_(symbol("ompi_mpi_comm_world")),
      byte_type_(symbol("ompi_mpi_byte")),
      send_(reinterpret_cast<decltype(send_)>(symbol("MPI_Isend"))),
      receive_(reinterpret_cast<decltype(receive_)>(symbol("MPI_Irecv"))),
      test_all_(reinterpret_cast<decltype(test_all_)>(symbol("MPI_Testall"))),
      probe_(reinterpret_cast<decltype(probe_)>(symbol("MPI_Iprobe"))) {
  // Ranks do their own waiting.
  setenv("OMPI_MCA_mpi_yield_when_idle", "0", 0);
  int provided = 0;
  call<int*, char***>("MPI_Init_thread", nullptr, nullptr, kThreadFunneled, &provided);
  call("MPI_Comm_rank", world_, &rank_);
  call("MPI_Comm_size", world_, &size_);
}

OpenMpi::Request OpenMpi::send(std::string_view bytes, int to, int tag) const {
  Request request = nullptr;
  send_(bytes.data(), message_size(bytes.size()), byte_type_, to, tag, world_, &request);
  return request;
}

OpenMpi::Request OpenMpi::receive(std::span<char> bytes, int from, int tag) const {
  Request request = nullptr;
  receive_(bytes.data(), message_size(bytes.size()), byte_type_, from, tag, world_, &request);
  return request;
}

bool OpenMpi::done(std::span<Request> requests) const {
  int all_done = 0;
  test_all_(static_cast<int>(requests.size()), requests.data(), &all_done, nullptr);
  return all_done != 0;
}

std::optional<OpenMpi::Arrival> OpenMpi::probe(int from, int tag) const {
  int found = 0;
  Status status{};
  probe_(from, tag, world_, &found, &status);
  return found != 0 ? std::optional(Arrival{status.source, status.size_bytes}) : std::nullopt;
}

void OpenMpi::finalize() const { call("MPI_Finalize"); }

void OpenMpi::abort(int exit_code) const {
  call("MPI_Abort", world_, exit_code);
  std::_Exit(exit_code);
}

}  // namespace trainer::cluster
