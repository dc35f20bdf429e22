//go:build linux && amd64

/* The same calls between two ranks with no library and no checks: what two copies through shared memory cost at least. */
#include <immintrin.h>
#include <sched.h>
#include <stdatomic.h>

#include "steps.h"

enum { RING = 1 << 20, INLINE = 32, BUFFER = 1 << 20 };

/* What one rank writes. */
struct channel {
  _Alignas(256) _Atomic uint64_t handshakes;
  _Alignas(256) _Atomic uint64_t stamp;
  struct {
    _Alignas(128) _Atomic uint64_t sequence;
    _Alignas(32) char data[INLINE];
  } posts[2];
  _Alignas(2048) _Atomic uint64_t head;
  _Alignas(2048) _Atomic uint64_t tail;
  _Alignas(4096) char ring[RING];
  char buffers[2][BUFFER];
};

static struct shared {
  _Atomic uint64_t arrived;
  struct channel channels[2];
} *shared;
static struct channel *me, *peer;

long bare_bytes(void) { return sizeof(struct shared); }

void bare_attach(void *memory, long rank) {
  shared = memory;
  me = &shared->channels[rank & 1];
  peer = &shared->channels[~rank & 1];
}

/* Publishes a count, and waits for the peer's to reach it. */
static inline void meet(_Atomic uint64_t *mine, _Atomic uint64_t *theirs, uint64_t count) {
  atomic_store_explicit(mine, count, memory_order_release);
  while (atomic_load_explicit(theirs, memory_order_acquire) < count) {
  }
}

void bare_handshakes(long steps) {
  static uint64_t count;
  for (long step = 0; step < steps; step++) meet(&me->handshakes, &peer->handshakes, ++count);
}

/* Sets dst to a, or to a + b. */
__attribute__((target("avx2"))) static inline void move(char *dst, const char *a, const char *b, long bytes, int stream) {
  stream = stream && (uintptr_t)dst % 32 == 0;
  long i = 0;
  for (; i + 32 <= bytes; i += 32) {
    __m256 v = _mm256_loadu_ps((const float *)(a + i));
    if (b) v = _mm256_add_ps(v, _mm256_loadu_ps((const float *)(b + i)));
    if (stream) {
      _mm256_stream_ps((float *)(dst + i), v);
    } else {
      _mm256_storeu_ps((float *)(dst + i), v);
    }
  }
  for (; i < bytes; i += 4) *(float *)(dst + i) = *(const float *)(a + i) + (b ? *(const float *)(b + i) : 0);
  if (stream) _mm_sfence();
}

static long chunk_at(uint64_t position, long left, long most) {
  const long to_end = RING - (long)(position % RING), chunk = left < most ? left : most;
  return chunk < to_end ? chunk : to_end;
}

static uint64_t whole_vectors(long bytes) { return (uint64_t)(bytes + 31) & ~(uint64_t)31; }

/* Sends from out, and sets in to what it receives, plus own if there is one. */
__attribute__((target("avx2"))) static void transfer(const char *out, long send, char *in, long recv, const char *own, int stream) {
  static uint64_t posted, written, freed, taken;
  if (send <= INLINE && recv <= INLINE) {
    posted++;
    move(me->posts[posted & 1].data, out, NULL, send, 0);
    meet(&me->posts[posted & 1].sequence, &peer->posts[posted & 1].sequence, posted);
    move(in, peer->posts[posted & 1].data, own, recv, 0);
    return;
  }
  const long most = send && recv ? 64 << 10 : 16 << 10, in_place = send && recv && in == out;
  for (long sent = 0, received = 0; sent < send || received < recv;) {
    long n = chunk_at(written, send - sent, most);
    if (written + (uint64_t)n - freed > RING) freed = atomic_load_explicit(&me->tail, memory_order_acquire);
    if (n > 0 && written + (uint64_t)n - freed <= RING) {
      move(me->ring + written % RING, out + sent, NULL, n, stream);
      sent += n;
      atomic_store_explicit(&me->head, written += whole_vectors(n), memory_order_release);
    }
    n = chunk_at(taken, (in_place ? sent : recv) - received, most);
    if (n > 0 && atomic_load_explicit(&peer->head, memory_order_acquire) >= taken + (uint64_t)n) {
      move(in + received, peer->ring + taken % RING, own ? own + received : NULL, n, recv > 8 << 20 && !in_place);
      received += n;
      atomic_store_explicit(&peer->tail, taken += whole_vectors(n), memory_order_release);
    }
  }
}

__attribute__((target("avx2"))) static inline void ring_call(const struct turn *t, const struct part *p, long n, long step, long root) {
  const long call = p->call, bytes = 4 * n, rank = t->rank, other = 1 - rank;
  const int scatters = call == REDUCE_SCATTER || call == ALLTOALL, gathers = call == ALLGATHER || call == ALLTOALL;
  const int reduces = call == ALLREDUCE || call == REDUCE_SCATTER || call == REDUCE, one_way = call == REDUCE || call == BCAST || call == PING_PONG;
  const int sends = !one_way || (root == rank) != (call == REDUCE), receives = !one_way || !sends;
  const char *own = (char *)(p->src + scatters * rank * n), *out = (char *)(p->src + scatters * other * n);
  transfer(out, sends * bytes, (char *)(p->dst + gathers * other * n), receives * bytes, reduces ? own : NULL, t->how == STREAMED_RING);
  if (gathers) move((char *)(p->dst + rank * n), own, NULL, bytes, bytes > 4 << 20);
}

/* The all-reduce in place of inference servers. The peer's stamp also says that it has done with the other buffer. */
__attribute__((target("avx2"))) static inline void two_buffers_call(const struct turn *t, const struct part *p, long n, long step, long root) {
  static uint64_t stamp;
  for (char *at = (char *)p->src, *end = at + 4 * n; at < end; at += BUFFER) {
    const long bytes = end - at < BUFFER ? end - at : BUFFER;
    stamp++;
    move(me->buffers[stamp & 1], at, NULL, bytes, 1);
    meet(&me->stamp, &peer->stamp, stamp);
    move(at, peer->buffers[stamp & 1], at, bytes, 0);
  }
}

/* The least that ranks which share CPUs must do if none may return before all have agreed. */
static inline void barrier_call(const struct turn *t, const struct part *p, long n, long step, long root) {
  static uint64_t all;
  all += (uint64_t)t->size;
  atomic_fetch_add(&shared->arrived, 1);
  while (atomic_load_explicit(&shared->arrived, memory_order_acquire) < all) sched_yield();
}

__attribute__((target("avx2"))) void bare_steps(const struct turn *t) {
  switch (t->how) {
    case TWO_BUFFERS: take_steps(t, two_buffers_call); break;
    case BARRIER: take_steps(t, barrier_call); break;
    default: take_steps(t, ring_call);
  }
}
