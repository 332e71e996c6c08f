// The few calls of MPI that ranks need, as a plug-in offers them. Kinds of MPI differ in their binary interface, so
// plugin.c is built against the mpi.h of each. All calls are among every rank that the launcher started.
#pragma once

#include <stdbool.h>  // NOLINT(modernize-deprecated-headers): this is C too
#include <stdint.h>   // NOLINT(modernize-deprecated-headers)

struct TrainerMpi {
  // False if MPI does not allow calls from two threads in turn.
  bool (*start)(int* rank, int* size);
  // These two begin a transfer, and return its request.
  uint64_t (*send)(const void* bytes, int size, int to, int tag);
  uint64_t (*receive)(void* bytes, int size, int from, int tag);
  // A request that is done is gone.
  bool (*done)(uint64_t request);
  // Whether a message has begun to arrive. A negative `*from` stands for any rank.
  bool (*probe)(int* from, int tag, int* size);
  void (*finish)(void);  // NOLINT(modernize-redundant-void-arg)
  void (*abort)(int exit_code);
};
