// MPI's default error handler ends the job, so no call's result needs checking.
#include "engine/backend/cluster/mpi/plugin.h"

#include <mpi.h>
#include <stddef.h>

// A request is a pointer in Open MPI and an int in MPICH.
typedef union {
  uint64_t word;
  MPI_Request own;
} Request;
_Static_assert(sizeof(Request) == sizeof(uint64_t), "a request must fit a word");

static bool start(int* rank, int* size) {
  int level = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, rank);
  MPI_Comm_size(MPI_COMM_WORLD, size);
  return level >= MPI_THREAD_SERIALIZED;
}

static uint64_t start_sending(const void* bytes, int size, int to, int tag) {
  Request request = {0};
  MPI_Isend(bytes, size, MPI_BYTE, to, tag, MPI_COMM_WORLD, &request.own);
  return request.word;
}

static uint64_t start_receiving(void* bytes, int size, int from, int tag) {
  Request request = {0};
  MPI_Irecv(bytes, size, MPI_BYTE, from, tag, MPI_COMM_WORLD, &request.own);
  return request.word;
}

static bool done(uint64_t word) {
  Request request = {word};
  int is_done = 0;
  MPI_Test(&request.own, &is_done, MPI_STATUS_IGNORE);
  return is_done != 0;
}

static bool probe(int* from, int tag, int* size) {
  int found = 0;
  MPI_Status status;
  MPI_Iprobe(*from < 0 ? MPI_ANY_SOURCE : *from, tag, MPI_COMM_WORLD, &found, &status);
  if (found == 0) return false;
  *from = status.MPI_SOURCE;
  MPI_Get_count(&status, MPI_BYTE, size);
  return true;
}

static void finish(void) { MPI_Finalize(); }

static void abort_all(int exit_code) { MPI_Abort(MPI_COMM_WORLD, exit_code); }

const struct TrainerMpi trainer_mpi_1 = {start, start_sending, start_receiving, done, probe, finish, abort_all};
