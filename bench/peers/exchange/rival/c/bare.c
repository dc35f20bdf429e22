
/* The same calls between two ranks with no library and no checks: what two copies through shared memory cost at least. */
#include <immintrin.h>

enum { RING = 1 << 20, INLINE = 32 };

struct channel {
  struct {
    _Alignas(128) _Atomic uint64_t sequence;
    _Alignas(32) char data[INLINE];
  } posts[2];
  _Alignas(2048) _Atomic uint64_t head;
  _Alignas(2048) _Atomic uint64_t tail;
  _Alignas(4096) char ring[RING];
};
_Static_assert(2 * sizeof(struct channel) <= CHANNELS, "the window holds both channels");

/* Sets dst to a, or to a + b. */
__attribute__((target("avx2"))) static inline void move(char *dst, const char *a, const char *b, long bytes, int stream) {
  stream = stream && (uintptr_t)dst % 32 == 0;
  for (long i = 0; i < bytes; i += 32) {
    __m256 v = _mm256_loadu_ps((const float *)(a + i));
    if (b) v = _mm256_add_ps(v, _mm256_loadu_ps((const float *)(b + i)));
    if (stream) {
      _mm256_stream_ps((float *)(dst + i), v);
    } else {
      _mm256_storeu_ps((float *)(dst + i), v);
    }
  }
  if (stream) _mm_sfence();
}

static long chunk_at(uint64_t position, long left, long most) {
  const long to_end = RING - (long)(position % RING), chunk = left < most ? left : most;
  return chunk < to_end ? chunk : to_end;
}

__attribute__((target("avx2"))) static void transfer(const char *out, long send, char *in, long recv, const char *own, int stream) {
  static uint64_t posted, written, freed, taken;
  struct channel *me = (struct channel *)channels + rank, *peer = (struct channel *)channels + (1 - rank);
  if (send <= INLINE && recv <= INLINE) {
    posted++;
    move(me->posts[posted & 1].data, out, NULL, send, 0);
    atomic_store_explicit(&me->posts[posted & 1].sequence, posted, memory_order_release);
    while (atomic_load_explicit(&peer->posts[posted & 1].sequence, memory_order_acquire) < posted) {
    }
    move(in, peer->posts[posted & 1].data, own, recv, 0);
    return;
  }
  const long most = send && recv ? 64 << 10 : 16 << 10;
  for (long sent = 0, received = 0; sent < send || received < recv;) {
    long n = chunk_at(written, send - sent, most);
    if (written + (uint64_t)n - freed > RING) freed = atomic_load_explicit(&me->tail, memory_order_acquire);
    if (n > 0 && written + (uint64_t)n - freed <= RING) {
      move(me->ring + written % RING, out + sent, NULL, n, stream);
      sent += n;
      atomic_store_explicit(&me->head, written += (uint64_t)n, memory_order_release);
    }
    n = chunk_at(taken, recv - received, most);
    if (n > 0 && atomic_load_explicit(&peer->head, memory_order_acquire) >= taken + (uint64_t)n) {
      move(in + received, peer->ring + taken % RING, own ? own + received : NULL, n, recv > 8 << 20);
      received += n;
      atomic_store_explicit(&peer->tail, taken += (uint64_t)n, memory_order_release);
    }
  }
}

__attribute__((target("avx2"))) long rival_bare(long steps, long block, float *src, float *dst, pass_function *pass, long how) {
  const long call = how >> 1, bytes = 4 * block, peer = 1 - rank;
  const int scatters = call == REDUCE_SCATTER || call == ALLTOALL, gathers = call == ALLGATHER || call == ALLTOALL;
  const int reduces = call == ALLREDUCE || call == REDUCE_SCATTER || call == REDUCE, one_way = call == REDUCE || call == BCAST || call == PING_PONG;
  const char *own = (char *)(src + scatters * rank * block), *out = (char *)(src + scatters * peer * block);
  for (long step = 0; step < steps; step++) {
    const int sends = !one_way || ((step & 1) == rank) != (call == REDUCE), receives = !one_way || !sends;
    transfer(out, sends * bytes, (char *)(dst + gathers * peer * block), receives * bytes, reduces ? own : NULL, how & 1);
    if (gathers) move((char *)(dst + rank * block), own, NULL, bytes, bytes > 4 << 20);
    for (long r = 0; r < (scatters || gathers ? 2 : call != PING_PONG || receives); r++) {
      pass(src + r * scatters * block, dst + r * gathers * block, bytes, 0.25f, (float)(1 + rank + (step & 63) * 3));
    }
  }
  return 0;
}
