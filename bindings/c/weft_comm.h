/* libweft_comm: Weft's process ranks for C and C++, on Linux. They join groups with Go and Python ranks.
 *
 * Each function does what the Go function of its name does, which docs/collectives.md, messages.md and
 * failures.md describe. Counts are in elements, and buffers must be aligned for their type. Any thread may
 * call any function, but a weft_comm takes one collective or exchange at a time, and refuses a second. Any
 * other that fails breaks the weft_comm, even if its own arguments were the cause, so that no peer is left
 * waiting.
 *
 * The first join, or the first type that is defined, starts Go's runtime. A child that is forked after that
 * gets WEFT_COMM_FORKED from every function until it calls exec. */
#ifndef WEFT_COMM_H
#define WEFT_COMM_H

#include <stdint.h>

#include "weft.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One rank's handle on a group. It points at nothing and is never reused, so a wrong one is a status. */
typedef struct weft_comm_handle *weft_comm;

/* Errors */

typedef enum weft_comm_status {
    WEFT_COMM_OK = 0,
    WEFT_COMM_FAILED = 1,      /* any other cause, such as a lack of memory */
    WEFT_COMM_ARGUMENT = 2,    /* this rank's arguments are wrong, or the handle is NULL or no handle */
    WEFT_COMM_MISMATCH = 3,    /* ranks disagree on the call, type, length, operation or root */
    WEFT_COMM_PEER_LOST = 4,   /* a rank that the call needs has gone or given up */
    WEFT_COMM_TIMEOUT = 5,     /* a rank is late */
    WEFT_COMM_INTERRUPTED = 6, /* by weft_comm_abort, or by the options' interrupted */
    WEFT_COMM_CLOSED = 7,      /* the handle has been closed */
    WEFT_COMM_NO_LAUNCHER = 8, /* from weft_comm_join_env, so that a program can fall back to one rank */
    WEFT_COMM_FORKED = 9
} weft_comm_status;

enum { WEFT_COMM_MAX_RANKS = 64, WEFT_COMM_NO_RANK = -1, WEFT_COMM_ANY_RANK = -2, WEFT_COMM_ANY_TAG = -1 };

typedef struct weft_comm_error {
    weft_comm_status status;
    int count;                            /* of ranks at fault; 0 unless other ranks caused the error */
    int ranks[WEFT_COMM_MAX_RANKS];       /* in this group; WEFT_COMM_NO_RANK for one outside it */
    int world_ranks[WEFT_COMM_MAX_RANKS]; /* the same ranks, in the group that was joined */
    uint64_t sequence;                    /* with ranks: which call on this handle it was, from 1, or 0 */
    char call[24];                        /* with ranks: its name in Go, such as "AllReduce" */
    char text[2048];
} weft_comm_error;

/* Returns the calling thread's last error, which stays until its next. It is never NULL. */
WEFT_API const weft_comm_error *weft_comm_last_error(void);

/* Element types */

/* A weft_type, one of the three below, or the result of weft_comm_array_type or weft_comm_struct_type.
 * Complex numbers take WEFT_ADD and WEFT_AVG. Bools, arrays and structs are moved and folded only. */
typedef int weft_comm_type;

enum { WEFT_COMM_BOOL = 64, WEFT_COMM_COMPLEX64 = 65, WEFT_COMM_COMPLEX128 = 66 };

/* Defines Go's [length]element. A type has 1 byte to 1 GiB, and lasts as long as the process. */
WEFT_API weft_comm_status weft_comm_array_type(weft_comm_type element, size_t length, weft_comm_type *type);

/* Defines the Go struct with these fields. It is refused unless its offsets and size are Go's, as they are
 * where nothing is packed or over-aligned. */
WEFT_API weft_comm_status weft_comm_struct_type(const weft_comm_type *fields, const size_t *offsets,
                                                size_t count, size_t size, weft_comm_type *type);

/* Groups */

/* NULL, or all zeros, is the best default. Groups that are split from this one inherit it. */
typedef struct weft_comm_options {
    double timeout;  /* seconds that a call may go without progress; 0 is 10 minutes, negative is none */
    const char *dir; /* a folder to meet in, for containers that share only a volume */

    /* If not NULL, this is called every 40 ms by each thread that waits, also to join. A result other than 0
     * is as weft_comm_abort. To stop on a signal, return a flag that its handler sets. */
    int (*interrupted)(void *context);
    void *context;
} weft_comm_options;

/* Returns when all size ranks have joined under the name. After an error *comm is NULL. */
WEFT_API weft_comm_status weft_comm_join(const char *name, int rank, int size,
                                         const weft_comm_options *options, weft_comm *comm);

/* Joins with the rank, size and name that weft launch, mpirun, srun or torchrun gives. */
WEFT_API weft_comm_status weft_comm_join_env(const weft_comm_options *options, weft_comm *comm);

/* Makes a group of the ranks with one color, in order of key. A negative color gets NULL. */
WEFT_API weft_comm_status weft_comm_split(weft_comm comm, int color, int key, weft_comm *child);

/* Leaves the group, and ends the handle's running calls. Groups that were split from it stay open. */
WEFT_API weft_comm_status weft_comm_close(weft_comm comm);

/* Breaks the group: the handle's running and later calls fail, and peers get WEFT_COMM_PEER_LOST with the
 * reason. The handle must still be closed. Not for signal handlers: see weft_comm_options. */
WEFT_API weft_comm_status weft_comm_abort(weft_comm comm, const char *reason);

WEFT_API weft_comm_status weft_comm_rank(weft_comm comm, int *rank);
WEFT_API weft_comm_status weft_comm_size(weft_comm comm, int *size);

/* Replaces the options' timeout for later calls. */
WEFT_API weft_comm_status weft_comm_set_timeout(weft_comm comm, double timeout);

/* Waits up to so many seconds, or if they are negative for ever, until the group is broken or closed or a
 * rank has left, and returns that error. If none of these has happened it returns WEFT_COMM_OK. */
WEFT_API weft_comm_status weft_comm_done(weft_comm comm, double seconds);

typedef struct weft_comm_statistics {
    uint64_t calls, bytes, waiting_ns;
} weft_comm_statistics;

WEFT_API weft_comm_status weft_comm_stats(weft_comm comm, weft_comm_statistics *stats);

/* Memory */

/* Returns zeroed memory that peers reach without a copy, or NULL for no bytes. It lasts until weft_comm_free,
 * even if the group closes first. */
WEFT_API weft_comm_status weft_comm_alloc(weft_comm comm, size_t bytes, void **memory);

/* Takes NULL, or a result of weft_comm_alloc. */
WEFT_API weft_comm_status weft_comm_free(void *memory);

/* Exchanges and collectives
 *
 * count is the elements in one block. dst has a block for each rank in the gathers, src in the scatters, and
 * both in weft_comm_all_to_all. A buffer that only the root uses may be NULL elsewhere. dst may be exactly
 * src, and the short one of the two may be this rank's block of the long one. */

WEFT_API weft_comm_status weft_comm_barrier(weft_comm comm);
WEFT_API weft_comm_status weft_comm_send_recv(weft_comm comm, const void *src, size_t src_count, void *dst,
                                              size_t dst_count, weft_comm_type type, int to, int from);
WEFT_API weft_comm_status weft_comm_send_recv_reduce(weft_comm comm, const void *src, void *dst, size_t count,
                                                     weft_comm_type type, int to, int from, weft_op op);
WEFT_API weft_comm_status weft_comm_all_reduce(weft_comm comm, const void *src, void *dst, size_t count,
                                               weft_comm_type type, weft_op op);
WEFT_API weft_comm_status weft_comm_reduce(weft_comm comm, const void *src, void *dst, size_t count,
                                           weft_comm_type type, int root, weft_op op);
WEFT_API weft_comm_status weft_comm_reduce_scatter(weft_comm comm, const void *src, void *dst, size_t count,
                                                   weft_comm_type type, weft_op op);
WEFT_API weft_comm_status weft_comm_scan(weft_comm comm, const void *src, void *dst, size_t count,
                                         weft_comm_type type, weft_op op);
WEFT_API weft_comm_status weft_comm_exclusive_scan(weft_comm comm, const void *src, void *dst, size_t count,
                                                   weft_comm_type type, weft_op op);
WEFT_API weft_comm_status weft_comm_all_gather(weft_comm comm, const void *src, void *dst, size_t count,
                                               weft_comm_type type);
WEFT_API weft_comm_status weft_comm_gather(weft_comm comm, const void *src, void *dst, size_t count,
                                           weft_comm_type type, int root);
WEFT_API weft_comm_status weft_comm_scatter(weft_comm comm, const void *src, void *dst, size_t count,
                                            weft_comm_type type, int root);
WEFT_API weft_comm_status weft_comm_all_to_all(weft_comm comm, const void *src, void *dst, size_t count,
                                               weft_comm_type type);
WEFT_API weft_comm_status weft_comm_broadcast(weft_comm comm, void *buffer, size_t count, weft_comm_type type,
                                              int root);

/* Sets acc[i] to the combination of acc[i] and next[i], on the calling thread, and returns 0. Anything else
 * fails the call on all ranks. It must be associative, and must return: no longjmp, and no exception. */
typedef int weft_comm_fold(void *acc, const void *next, size_t count, void *context);

WEFT_API weft_comm_status weft_comm_all_reduce_func(weft_comm comm, const void *src, void *dst, size_t count,
                                                    weft_comm_type type, weft_comm_fold *fold, void *context);
WEFT_API weft_comm_status weft_comm_reduce_func(weft_comm comm, const void *src, void *dst, size_t count,
                                                weft_comm_type type, int root, weft_comm_fold *fold,
                                                void *context);

/* Uneven calls and messages */

/* Room for a result whose length the caller need not know. If data is NULL, a call that succeeds with any
 * elements sets it to memory from malloc, for the caller to free, and sets capacity. Otherwise a result past
 * the capacity is WEFT_COMM_ARGUMENT. */
typedef struct weft_comm_result {
    void *data;
    size_t capacity;
    size_t count; /* set by the call: to the elements that came, or that there was no room for */
} weft_comm_result;

/* Each list of counts has one for each rank. Those that are received may be NULL. */
WEFT_API weft_comm_status weft_comm_all_gather_v(weft_comm comm, const void *src, size_t count,
                                                 weft_comm_result *dst, size_t *counts, weft_comm_type type);
WEFT_API weft_comm_status weft_comm_gather_v(weft_comm comm, const void *src, size_t count,
                                             weft_comm_result *dst, size_t *counts, weft_comm_type type,
                                             int root);
WEFT_API weft_comm_status weft_comm_scatter_v(weft_comm comm, const void *src, size_t count,
                                              const size_t *counts, weft_comm_result *dst,
                                              weft_comm_type type, int root);
WEFT_API weft_comm_status weft_comm_all_to_all_v(weft_comm comm, const void *src, size_t count,
                                                 const size_t *send_counts, weft_comm_result *dst,
                                                 size_t *recv_counts, weft_comm_type type);

/* The root gives buffer->count elements. */
WEFT_API weft_comm_status weft_comm_broadcast_v(weft_comm comm, weft_comm_result *buffer, weft_comm_type type,
                                                int root);
WEFT_API weft_comm_status weft_comm_reduce_scatter_v(weft_comm comm, const void *src, size_t src_count,
                                                     void *dst, size_t dst_count, weft_comm_type type,
                                                     weft_op op);

/* Returns once src may be reused. Any number of threads may send and receive at once. */
WEFT_API weft_comm_status weft_comm_send(weft_comm comm, const void *src, size_t count, weft_comm_type type,
                                         int to, int tag);

typedef struct weft_comm_envelope {
    int from, tag;
} weft_comm_envelope;

/* Waits up to so many seconds for a message: with 0 it polls, and with a negative number only the group's
 * timeout applies. envelope may be NULL. The group stays usable after a timeout or a lost rank, and after a
 * message of another type or past the capacity, which is left for the next call. */
WEFT_API weft_comm_status weft_comm_recv(weft_comm comm, weft_comm_result *dst, weft_comm_type type, int from,
                                         int tag, double seconds, weft_comm_envelope *envelope);

#ifdef __cplusplus
}
#endif

#endif
