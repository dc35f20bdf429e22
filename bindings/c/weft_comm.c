//go:build ignore

/* Each function of weft_comm.h is one request. */
#define _GNU_SOURCE 1
#include "request.h"

#define REQUEST(name, ...)                                                                                   \
    { .call = CALL_##name, .comm = (uintptr_t)comm, __VA_ARGS__ }
#define SUBMIT(...) weft_submit(&(request)REQUEST(__VA_ARGS__))
#define SOURCE .src = src, .src_count = count, .type = type

static inline weft_comm_status on_blocks(int call, weft_comm comm, const void *src, void *dst, size_t count,
                                         weft_comm_type type, int op, int to, int from) {
    request r;
    clear_request(&r);
    r.call = call, r.comm = (uintptr_t)comm, r.type = type, r.op = op, r.to = to, r.from = from;
    r.src = src, r.dst = dst, r.src_count = r.dst_count = count, r.per_block = true;
    return weft_submit(&r);
}

/* Submits a request whose results are to go in out. */
static weft_comm_status get(request *r, const void *out) {
    if (!out)
        r->refusal = "the pointer for the result is NULL";
    return weft_submit(r);
}

static weft_comm_status get_int(request r, int which, int *out) {
    weft_comm_status status = get(&r, out);
    if (out)
        *out = status ? -1 : (int)r.results[which];
    return status;
}

static weft_comm_status get_handle(request r, weft_comm *out) {
    weft_comm_status status = get(&r, out);
    if (out)
        *out = status ? NULL : (weft_comm)(uintptr_t)r.results[0];
    return status;
}

static weft_comm_status get_result(request *r, weft_comm_result *out) {
    if (!out)
        return get(r, out);
    r->dst = out->data;
    r->dst_count = out->data ? out->capacity : 0;
    r->allocate = !out->data;
    weft_comm_status status = weft_submit(r);
    out->count = (size_t)r->results[0];
    if (!status && r->allocate) {
        out->data = r->dst;
        out->capacity = out->count;
    }
    return status;
}

weft_comm_status weft_comm_array_type(weft_comm_type element, size_t length, weft_comm_type *type) {
    return get_int((request){.call = CALL_ARRAY_TYPE, .type = element, .src_count = length}, 0, type);
}

weft_comm_status weft_comm_struct_type(const weft_comm_type *fields, const size_t *offsets, size_t count,
                                       size_t size, weft_comm_type *type) {
    request r = {.call = CALL_STRUCT_TYPE,
                 .src = fields,
                 .send_counts = offsets,
                 .src_count = count,
                 .dst_count = size};
    return get_int(r, 0, type);
}

static weft_comm_status join(request r, const weft_comm_options *options, weft_comm *comm) {
    if (options) {
        r.seconds = options->timeout;
        r.dir = options->dir;
        r.ask = (uintptr_t)options->interrupted;
        r.ask_context = (uintptr_t)options->context;
        r.keep_ask = true;
    }
    return get_handle(r, comm);
}

weft_comm_status weft_comm_join(const char *name, int rank, int size, const weft_comm_options *options,
                                weft_comm *comm) {
    return join((request){.call = CALL_JOIN, .text = name, .to = rank, .from = size}, options, comm);
}

weft_comm_status weft_comm_join_env(const weft_comm_options *options, weft_comm *comm) {
    return join((request){.call = CALL_JOIN_ENV}, options, comm);
}

weft_comm_status weft_comm_split(weft_comm comm, int color, int key, weft_comm *child) {
    return get_handle((request)REQUEST(SPLIT, .to = color, .from = key), child);
}

weft_comm_status weft_comm_close(weft_comm comm) { return SUBMIT(CLOSE, ); }
weft_comm_status weft_comm_abort(weft_comm comm, const char *reason) { return SUBMIT(ABORT, .text = reason); }
weft_comm_status weft_comm_rank(weft_comm comm, int *rank) {
    return get_int((request)REQUEST(PLACE, ), 1, rank);
}
weft_comm_status weft_comm_size(weft_comm comm, int *size) {
    return get_int((request)REQUEST(PLACE, ), 2, size);
}
weft_comm_status weft_comm_done(weft_comm comm, double seconds) { return SUBMIT(DONE, .seconds = seconds); }

weft_comm_status weft_comm_set_timeout(weft_comm comm, double timeout) {
    return SUBMIT(SET_TIMEOUT, .seconds = timeout);
}

weft_comm_status weft_comm_stats(weft_comm comm, weft_comm_statistics *stats) {
    request r = REQUEST(STATS, );
    weft_comm_status status = get(&r, stats);
    if (stats)
        *stats = (weft_comm_statistics){r.results[0], r.results[1], r.results[2]};
    return status;
}

weft_comm_status weft_comm_alloc(weft_comm comm, size_t bytes, void **memory) {
    request r = REQUEST(ALLOC, .dst_count = bytes);
    weft_comm_status status = get(&r, memory);
    if (memory)
        *memory = r.dst;
    return status;
}

weft_comm_status weft_comm_free(void *memory) {
    return memory ? weft_submit(&(request){.call = CALL_FREE, .comm = (uintptr_t)memory}) : WEFT_COMM_OK;
}

weft_comm_status weft_comm_barrier(weft_comm comm) { return SUBMIT(BARRIER, ); }

weft_comm_status weft_comm_send_recv(weft_comm comm, const void *src, size_t src_count, void *dst,
                                     size_t dst_count, weft_comm_type type, int to, int from) {
    return SUBMIT(SEND_RECV, .src = src, .src_count = src_count, .dst = dst, .dst_count = dst_count,
                  .type = type, .to = to, .from = from);
}

weft_comm_status weft_comm_send_recv_reduce(weft_comm comm, const void *src, void *dst, size_t count,
                                            weft_comm_type type, int to, int from, weft_op op) {
    return on_blocks(CALL_SEND_RECV_REDUCE, comm, src, dst, count, type, op, to, from);
}

weft_comm_status weft_comm_all_reduce(weft_comm comm, const void *src, void *dst, size_t count,
                                      weft_comm_type type, weft_op op) {
    return on_blocks(CALL_ALL_REDUCE, comm, src, dst, count, type, op, 0, 0);
}

weft_comm_status weft_comm_reduce(weft_comm comm, const void *src, void *dst, size_t count,
                                  weft_comm_type type, int root, weft_op op) {
    return on_blocks(CALL_REDUCE, comm, src, dst, count, type, op, root, 0);
}

weft_comm_status weft_comm_reduce_scatter(weft_comm comm, const void *src, void *dst, size_t count,
                                          weft_comm_type type, weft_op op) {
    return on_blocks(CALL_REDUCE_SCATTER, comm, src, dst, count, type, op, 0, 0);
}

weft_comm_status weft_comm_scan(weft_comm comm, const void *src, void *dst, size_t count, weft_comm_type type,
                                weft_op op) {
    return on_blocks(CALL_SCAN, comm, src, dst, count, type, op, 0, 0);
}

weft_comm_status weft_comm_exclusive_scan(weft_comm comm, const void *src, void *dst, size_t count,
                                          weft_comm_type type, weft_op op) {
    return on_blocks(CALL_EXCLUSIVE_SCAN, comm, src, dst, count, type, op, 0, 0);
}

weft_comm_status weft_comm_all_gather(weft_comm comm, const void *src, void *dst, size_t count,
                                      weft_comm_type type) {
    return on_blocks(CALL_ALL_GATHER, comm, src, dst, count, type, 0, 0, 0);
}

weft_comm_status weft_comm_gather(weft_comm comm, const void *src, void *dst, size_t count,
                                  weft_comm_type type, int root) {
    return on_blocks(CALL_GATHER, comm, src, dst, count, type, 0, root, 0);
}

weft_comm_status weft_comm_scatter(weft_comm comm, const void *src, void *dst, size_t count,
                                   weft_comm_type type, int root) {
    return on_blocks(CALL_SCATTER, comm, src, dst, count, type, 0, root, 0);
}

weft_comm_status weft_comm_all_to_all(weft_comm comm, const void *src, void *dst, size_t count,
                                      weft_comm_type type) {
    return on_blocks(CALL_ALL_TO_ALL, comm, src, dst, count, type, 0, 0, 0);
}

weft_comm_status weft_comm_broadcast(weft_comm comm, void *buffer, size_t count, weft_comm_type type,
                                     int root) {
    return on_blocks(CALL_BROADCAST, comm, buffer, buffer, count, type, 0, root, 0);
}

weft_comm_status weft_comm_all_reduce_func(weft_comm comm, const void *src, void *dst, size_t count,
                                           weft_comm_type type, weft_comm_fold *fold, void *context) {
    return SUBMIT(ALL_REDUCE_FUNC, SOURCE, .dst = dst, .dst_count = count, .fold = fold, .context = context);
}

weft_comm_status weft_comm_reduce_func(weft_comm comm, const void *src, void *dst, size_t count,
                                       weft_comm_type type, int root, weft_comm_fold *fold, void *context) {
    return SUBMIT(REDUCE_FUNC, SOURCE, .dst = dst, .dst_count = count, .to = root, .fold = fold,
                  .context = context);
}

weft_comm_status weft_comm_all_gather_v(weft_comm comm, const void *src, size_t count, weft_comm_result *dst,
                                        size_t *counts, weft_comm_type type) {
    return get_result(&(request)REQUEST(ALL_GATHER_V, SOURCE, .recv_counts = counts), dst);
}

weft_comm_status weft_comm_gather_v(weft_comm comm, const void *src, size_t count, weft_comm_result *dst,
                                    size_t *counts, weft_comm_type type, int root) {
    weft_comm_result no_room = {.data = &no_room};
    return get_result(&(request)REQUEST(GATHER_V, SOURCE, .recv_counts = counts, .to = root),
                      dst ? dst : &no_room);
}

weft_comm_status weft_comm_scatter_v(weft_comm comm, const void *src, size_t count, const size_t *counts,
                                     weft_comm_result *dst, weft_comm_type type, int root) {
    return get_result(&(request)REQUEST(SCATTER_V, SOURCE, .send_counts = counts, .to = root), dst);
}

weft_comm_status weft_comm_all_to_all_v(weft_comm comm, const void *src, size_t count,
                                        const size_t *send_counts, weft_comm_result *dst, size_t *recv_counts,
                                        weft_comm_type type) {
    request r = REQUEST(ALL_TO_ALL_V, SOURCE, .send_counts = send_counts, .recv_counts = recv_counts);
    return get_result(&r, dst);
}

weft_comm_status weft_comm_broadcast_v(weft_comm comm, weft_comm_result *buffer, weft_comm_type type,
                                       int root) {
    const void *src = buffer ? buffer->data : NULL;
    size_t count = buffer ? buffer->count : 0;
    return get_result(&(request)REQUEST(BROADCAST_V, SOURCE, .to = root), buffer);
}

weft_comm_status weft_comm_reduce_scatter_v(weft_comm comm, const void *src, size_t src_count, void *dst,
                                            size_t dst_count, weft_comm_type type, weft_op op) {
    return SUBMIT(REDUCE_SCATTER_V, .src = src, .src_count = src_count, .dst = dst, .dst_count = dst_count,
                  .type = type, .op = op);
}

weft_comm_status weft_comm_send(weft_comm comm, const void *src, size_t count, weft_comm_type type, int to,
                                int tag) {
    return SUBMIT(SEND, SOURCE, .to = to, .from = tag, .seconds = -1);
}

weft_comm_status weft_comm_recv(weft_comm comm, weft_comm_result *dst, weft_comm_type type, int from, int tag,
                                double seconds, weft_comm_envelope *envelope) {
    request r =
        REQUEST(RECV, .type = type, .to = from, .from = tag, .seconds = seconds, .results = {0, from, tag});
    weft_comm_status status = get_result(&r, dst);
    if (envelope)
        *envelope = (weft_comm_envelope){(int)r.results[1], (int)r.results[2]};
    return status;
}
