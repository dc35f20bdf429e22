/* MPI's side of the comparison. It follows steps.h, and is built once for each MPI as a shared library. */
#include <mpi.h>
#include <stddef.h>

void rival_start(const struct turn *unused) { MPI_Init(NULL, NULL); }
void rival_stop(const struct turn *unused) { MPI_Finalize(); }

static inline void mpi_call(const struct turn *t, const struct part *p, long count, long step, long at) {
  const int n = (int)count, root = (int)at, rank = (int)t->rank, size = (int)t->size, partner = rank ^ 1;
  const MPI_Comm world = MPI_COMM_WORLD;
  float *src = p->src, *dst = p->dst;
  switch (p->call) {
    case ALLREDUCE:
      if (t->how == UNFUSED) {
        MPI_Sendrecv(src, n, MPI_FLOAT, partner, 0, src == dst ? p->spare : dst, n, MPI_FLOAT, partner, 0, world, MPI_STATUS_IGNORE);
        MPI_Reduce_local(src == dst ? p->spare : src, dst, n, MPI_FLOAT, MPI_SUM);
      } else {
        MPI_Allreduce(src == dst ? MPI_IN_PLACE : src, dst, n, MPI_FLOAT, MPI_SUM, world);
      }
      break;
    case REDUCE_SCATTER: MPI_Reduce_scatter_block(src, dst, n, MPI_FLOAT, MPI_SUM, world); break;
    case REDUCE: MPI_Reduce(src, dst, n, MPI_FLOAT, MPI_SUM, root, world); break;
    case BCAST: MPI_Bcast(src, n, MPI_FLOAT, root, world); break;
    case ALLTOALL: MPI_Alltoall(src, n, MPI_FLOAT, dst, n, MPI_FLOAT, world); break;
    case ALLGATHER: MPI_Allgather(src, n, MPI_FLOAT, dst, n, MPI_FLOAT, world); break;
    case SENDRECV:
      MPI_Sendrecv(src, n, MPI_FLOAT, rank + 1 == size ? 0 : rank + 1, 0, dst, n, MPI_FLOAT, (rank ? rank : size) - 1, 0, world,
                   MPI_STATUS_IGNORE);
      break;
    case PING_PONG:
    case STREAM:
      if (partner == size) break;
      if ((rank & 1) == (p->call == STREAM ? 0 : step & 1)) {
        MPI_Send(src, n, MPI_FLOAT, partner, 0, world);
      } else {
        MPI_Recv(dst, n, MPI_FLOAT, partner, 0, world, MPI_STATUS_IGNORE);
      }
      break;
  }
}

void rival_steps(const struct turn *t) { take_steps(t, mpi_call); }
