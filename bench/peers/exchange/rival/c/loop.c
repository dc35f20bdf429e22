/* MPI's side of the comparison, built once for each MPI as a shared library. */
#include <mpi.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

typedef void pass_function(float *next, const float *result, long bytes, float scale, float k);

enum { CHANNELS = 3 << 20 }; /* bytes for bare.c */

static int rank, size;
static char *channels;
static MPI_Win window;
static _Atomic uint64_t *mine, *theirs, *arrived;

/* Returns rank * 65536 + size. */
long rival_start(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  MPI_Aint bytes;
  int unit;
  char *base;
  MPI_Win_allocate_shared(rank == 0 ? 8192 + CHANNELS : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
  MPI_Win_shared_query(window, 0, &bytes, &unit, &base);
  if (rank == 0) memset(base, 0, 8192 + CHANNELS);
  MPI_Barrier(MPI_COMM_WORLD);
  base += -(uintptr_t)base & 4095;
  mine = (_Atomic uint64_t *)(base + 256 * (rank & 1));
  theirs = (_Atomic uint64_t *)(base + 256 * (~rank & 1));
  arrived = (_Atomic uint64_t *)(base + 512);
  channels = base + 4096;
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

/* In the order of rival.Call. */
enum { ALLREDUCE, UNFUSED, REDUCE_SCATTER, REDUCE, BCAST, ALLTOALL, ALLGATHER, SENDRECV, PING_PONG, ALLGATHERV, ALLTOALLV, BARE };

static void add_up(const int *counts, int *offsets) {
  for (int r = 0, at = 0; r < size; at += counts[r++]) offsets[r] = at;
}

/* The least that ranks which share CPUs must do if none may return before all have agreed. */
static void bare_barrier(void) {
  static uint64_t all;
  all += (uint64_t)size;
  atomic_fetch_add(arrived, 1);
  while (atomic_load_explicit(arrived, memory_order_acquire) < all) sched_yield();
}

long rival_steps(long steps, long block, float *src, float *dst, pass_function *pass, long call) {
  const float scale = 0.5f / (float)size;
  const int n = (int)block, after = (rank + 1) % size, before = (rank + size - 1) % size, partner = rank ^ 1;
  const MPI_Comm world = MPI_COMM_WORLD;
  const int scatters = call == REDUCE_SCATTER, gathers = call == ALLGATHER || call == ALLGATHERV;
  const long bytes = 4 * block * (call == ALLTOALL || call == ALLTOALLV ? size : 1);
  int counts[size], offsets[size], received[size], places[size], root = 0;
  for (int r = 0; r < size; r++) counts[r] = n;
  for (long step = 0; step < steps; step++, root = root + 1 == size ? 0 : root + 1) {
    switch (call) {
      case ALLREDUCE: MPI_Allreduce(src, dst, n, MPI_FLOAT, MPI_SUM, world); break;
      case REDUCE_SCATTER: MPI_Reduce_scatter_block(src, dst, n, MPI_FLOAT, MPI_SUM, world); break;
      case REDUCE: MPI_Reduce(src, dst, n, MPI_FLOAT, MPI_SUM, root, world); break;
      case BCAST: MPI_Bcast(src, n, MPI_FLOAT, root, world); break;
      case ALLTOALL: MPI_Alltoall(src, n, MPI_FLOAT, dst, n, MPI_FLOAT, world); break;
      case ALLGATHER: MPI_Allgather(src, n, MPI_FLOAT, dst, n, MPI_FLOAT, world); break;
      case BARE: bare_barrier(); break;
      case SENDRECV:
      case UNFUSED:
        MPI_Sendrecv(src, n, MPI_FLOAT, after, 0, dst, n, MPI_FLOAT, before, 0, world, MPI_STATUS_IGNORE);
        if (call == UNFUSED) MPI_Reduce_local(src, dst, n, MPI_FLOAT, MPI_SUM);
        break;
      case PING_PONG:
        if ((rank & 1) == (step & 1)) {
          if (partner < size) MPI_Send(src, n, MPI_FLOAT, partner, 0, world);
          continue;
        }
        if (partner < size) MPI_Recv(dst, n, MPI_FLOAT, partner, 0, world, MPI_STATUS_IGNORE);
        break;
      case ALLGATHERV:
        MPI_Allgather(&n, 1, MPI_INT, received, 1, MPI_INT, world);
        add_up(received, places);
        MPI_Allgatherv(src, n, MPI_FLOAT, dst, received, places, MPI_FLOAT, world);
        break;
      case ALLTOALLV:
        MPI_Alltoall(counts, 1, MPI_INT, received, 1, MPI_INT, world);
        add_up(counts, offsets);
        add_up(received, places);
        MPI_Alltoallv(src, counts, offsets, MPI_FLOAT, dst, received, places, MPI_FLOAT, world);
        break;
    }
    const float k = (float)(1 + rank + (step & 63) * 3);
    for (long r = 0; r < (scatters || gathers ? size : 1); r++) {
      pass(src + r * scatters * block, dst + r * gathers * block, bytes, scale, k);
    }
  }
  return 0;
}
