/* The one call into Go, which libweft_comm and the Python extension share. It is private, and may change. */
#ifndef WEFT_REQUEST_H
#define WEFT_REQUEST_H

#include <stdbool.h>
#include <string.h>

#include "weft_comm.h"

// clang-format off
#define WEFT_CALLS(X) \
    X(BARRIER) X(SEND_RECV) X(SEND_RECV_REDUCE) X(ALL_REDUCE) X(REDUCE) X(REDUCE_SCATTER) X(SCAN) \
    X(EXCLUSIVE_SCAN) X(ALL_GATHER) X(GATHER) X(SCATTER) X(ALL_TO_ALL) X(BROADCAST) X(ALL_REDUCE_FUNC) \
    X(REDUCE_FUNC) X(ALL_GATHER_V) X(GATHER_V) X(SCATTER_V) X(ALL_TO_ALL_V) X(BROADCAST_V) \
    X(REDUCE_SCATTER_V) \
    X(SEND) X(RECV) X(SPLIT) X(CLOSE) X(ABORT) X(PLACE) X(SET_TIMEOUT) X(DONE) X(STATS) X(ALLOC) X(FREE) \
    X(JOIN) X(JOIN_ENV) X(ARRAY_TYPE) X(STRUCT_TYPE)
// clang-format on

/* The collectives and exchanges come first. Those from CALL_JOIN on start the runtime. */
enum {
#define X(name) CALL_##name,
    WEFT_CALLS(X)
#undef X
};

/* What a call does not use is zero. */
typedef struct request {
    int call;
    uintptr_t comm; /* or the memory to free */
    weft_comm_type type;
    int op;
    int to, from;   /* or a root and 0; a message's peer and tag; a color and key; a joiner's rank and size */
    bool per_block; /* the counts are those of one block, and not of the buffers */
    bool allocate;  /* the result goes in new memory from malloc, which replaces dst */
    bool interrupted; /* set once ask has said so */
    const void *src;
    void *dst;
    size_t src_count, dst_count;
    const size_t *send_counts; /* or a struct's offsets */
    size_t *recv_counts;
    weft_comm_fold *fold;
    void (*posted)(void *context); /* makes a message Go's message.Async */
    void *context;
    double seconds;
    const char *text;    /* a group's name, or a reason */
    const char *refusal; /* what the caller found wrong with its arguments, which is all that the call does */
    const char *dir;
    uintptr_t ask, ask_context; /* as the options' interrupted and context */
    bool keep_ask;              /* the handle that is made gives them to all its requests */

    /* A handle, rank and size; a count, sender and tag; a type; or the statistics. */
    int64_t results[3];
    weft_comm_error *(*error)(void); /* returns the one to fill in */
} request;

/* Is quicker than an initializer, for which GCC uses a string instruction. */
static inline void clear_request(request *r) { explicit_bzero(r, sizeof *r); }

/* Runs a request. weft_comm_last_error has its error. */
weft_comm_status weft_submit(request *r);

#endif
