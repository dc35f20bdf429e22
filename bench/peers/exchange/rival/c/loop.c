/* MPI's side of the comparison, built once for each MPI as a shared library. */
#include <mpi.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

typedef void pass_function(float *next, const float *result, long bytes, float scale, float k);

static int rank, size;
static MPI_Win window;
static _Atomic uint64_t *mine, *theirs;

/* Returns rank * 65536 + size. */
long rival_start(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  MPI_Aint bytes;
  int unit;
  char *base;
  MPI_Win_allocate_shared(rank == 0 ? 8192 : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
  MPI_Win_shared_query(window, 0, &bytes, &unit, &base);
  if (rank == 0) memset(base, 0, 8192);
  MPI_Barrier(MPI_COMM_WORLD);
  base += -(uintptr_t)base & 4095;
  mine = (_Atomic uint64_t *)(base + 256 * (rank & 1));
  theirs = (_Atomic uint64_t *)(base + 256 * (~rank & 1));
  return rank * 65536L + size;
}

long rival_stop(void) {
  MPI_Win_free(&window);
  return MPI_Finalize();
}

/* Each of two ranks writes its own cache line and waits for the other's: the least an exchange can cost. */
long rival_handshakes(long steps) {
  static uint64_t count;
  for (long step = 0; step < steps; step++) {
    atomic_store_explicit(mine, ++count, memory_order_release);
    while (atomic_load_explicit(theirs, memory_order_acquire) < count) {
    }
  }
  return 0;
}

long rival_steps(long steps, long n, float *src, float *dst, pass_function *pass, long unfused) {
  const float scale = 0.5f / (float)size;
  for (long step = 0; step < steps; step++) {
    if (unfused) {
      MPI_Sendrecv(src, (int)n, MPI_FLOAT, 1 - rank, 0, dst, (int)n, MPI_FLOAT, 1 - rank, 0, MPI_COMM_WORLD,
                   MPI_STATUS_IGNORE);
      MPI_Reduce_local(src, dst, (int)n, MPI_FLOAT, MPI_SUM);
    } else {
      MPI_Allreduce(src, dst, (int)n, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    }
    pass(src, dst, 4 * n, scale, (float)(1 + rank + (step & 63) * 3));
  }
  return 0;
}
