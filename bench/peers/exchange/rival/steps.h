/* The timed loop that every rival in C shares. */
#include <stdint.h>

typedef void pass_function(float *next, const float *result, long bytes, float scale, float k);

enum call { ALLREDUCE, REDUCE_SCATTER, REDUCE, BCAST, ALLTOALL, ALLGATHER, SENDRECV, PING_PONG, STREAM };
enum mpi_form { OWN, UNFUSED };
enum bare_scheme { CACHED_RING, STREAMED_RING, TWO_BUFFERS, BARRIER };
enum { MOST_PARTS = 3, LENGTHS = 5 };

/* One call of a step, on blocks of n elements. It is in place if dst is src, and spare then has room for a block. */
struct part {
  long call, n, shortened;
  float *src, *dst, *spare;
};

struct turn {
  long rank, size, steps, how, count;
  uintptr_t pass;
  struct part parts[MOST_PARTS];
};

/* Makes a part's call on blocks of n elements. */
typedef void call_function(const struct turn *t, const struct part *p, long n, long step, long root);

/* Inlined, so that the call is direct. scaleFor and kFor in Go have the same two formulas. */
__attribute__((always_inline)) static inline void take_steps(const struct turn *t, call_function *call) {
  const long rank = t->rank, size = t->size;
  const float scale = 0.5f / (float)size;
  pass_function *pass = (pass_function *)t->pass;
  for (long step = 0, root = 0, fewer = 0; step < t->steps; step++) {
    for (const struct part *p = t->parts; p < t->parts + t->count; p++) {
      call(t, p, p->shortened ? p->n - fewer : p->n, step, root);
      if (p->call == PING_PONG && (rank & 1) == (step & 1)) continue;
      const long scatters = p->call == REDUCE_SCATTER, gathers = p->call == ALLGATHER;
      const long bytes = 4 * p->n * (p->call == ALLTOALL ? size : 1);
      for (long r = 0; r < (scatters || gathers ? size : 1); r++) {
        pass(p->src + r * scatters * p->n, p->dst + r * gathers * p->n, bytes, scale, (float)(1 + rank + (step & 63) * 3));
      }
    }
    if (++root == size) root = 0;
    if (++fewer == LENGTHS) fewer = 0;
  }
}
