/* Wrong handles and arguments, lost and late ranks, and interruption. */
#include <math.h>
#include <pthread.h>
#include <sys/mman.h>

#include "ranks.h"

static float x[4];

static weft_comm_status sum(weft_comm on) {
    return weft_comm_all_reduce(on, x, x, 4, WEFT_FLOAT32, WEFT_ADD);
}

static bool blames(int culprit) {
    const weft_comm_error *error = weft_comm_last_error();
    return error->count == 1 && error->ranks[0] == culprit && error->world_ranks[0] == culprit;
}

static void wrong_handles(void) {
    int value;
    CHECK(weft_comm_last_error()->status == WEFT_COMM_OK);
    FAILS(sum(NULL), WEFT_COMM_ARGUMENT, "joined no group");
    FAILS(weft_comm_join(NULL, 0, 1, NULL, &comm), WEFT_COMM_ARGUMENT, "name is empty");
    FAILS(weft_comm_join(name, 1, 1, NULL, &comm), WEFT_COMM_ARGUMENT, "rank 1 is not one");
    FAILS(weft_comm_join(name, 0, 1, NULL, NULL), WEFT_COMM_ARGUMENT, "NULL");
    FAILS(weft_comm_join(name, 0, 1, &(weft_comm_options){.timeout = NAN}, &comm), WEFT_COMM_ARGUMENT,
          "not a number");
    CHECK(comm == NULL);
    OK(weft_comm_join(name, 0, 1, NULL, &comm));
    FAILS(sum(NULL), WEFT_COMM_ARGUMENT, "no handle");
    FAILS(sum((weft_comm)1), WEFT_COMM_ARGUMENT, "no handle");
    FAILS(weft_comm_close((weft_comm)&comm), WEFT_COMM_ARGUMENT, "no handle");
    FAILS(weft_comm_rank(comm, NULL), WEFT_COMM_ARGUMENT, "NULL");
    void *memory;
    FAILS(weft_comm_alloc(comm, SIZE_MAX, &memory), WEFT_COMM_ARGUMENT, "cannot hold");
    FAILS(weft_comm_alloc(comm, (size_t)1 << 50, &memory), WEFT_COMM_FAILED, "Alloc");
    OK(sum(comm));

    weft_comm old = comm;
    OK(weft_comm_close(old));
    OK(weft_comm_join(name, 0, 1, NULL, &comm));
    FAILS(sum(old), WEFT_COMM_CLOSED, "closed");
    FAILS(weft_comm_size(old, &value), WEFT_COMM_CLOSED, "closed");
    FAILS(weft_comm_close(old), WEFT_COMM_CLOSED, "closed");
    OK(sum(comm));
}

/* Rank 0 gets its status from a call of its own, and rank 1, which waits for it, hears why. */
#define REFUSED(call, words)                                                                                 \
    do {                                                                                                     \
        weft_comm c;                                                                                         \
        OK(weft_comm_split(comm, 0, 0, &c));                                                                 \
        if (rank == 0) {                                                                                     \
            FAILS(call, WEFT_COMM_ARGUMENT, words);                                                          \
        } else {                                                                                             \
            FAILS(sum(c), WEFT_COMM_PEER_LOST, words);                                                       \
            CHECK(blames(0));                                                                                \
        }                                                                                                    \
        OK(weft_comm_barrier(comm));                                                                         \
        OK(weft_comm_close(c));                                                                              \
    } while (0)

static void wrong_arguments(void) {
    const weft_comm_type f32 = WEFT_FLOAT32;
    weft_comm_result result = {0};
    REFUSED(weft_comm_all_reduce(c, NULL, x, 4, f32, WEFT_ADD), "NULL");
    REFUSED(weft_comm_gather(c, x, NULL, 1, f32, 0), "NULL");
    REFUSED(weft_comm_all_reduce(c, x, x, 4, 15, WEFT_ADD), "15 is no element type");
    REFUSED(weft_comm_all_reduce(c, x, x, 4, -1, WEFT_ADD), "-1 is no element type");
    REFUSED(weft_comm_all_reduce(c, x, x, 4, f32, (weft_op)256), "256 is no operation");
    REFUSED(weft_comm_all_reduce(c, x, x, 4, f32, WEFT_XOR), "xor");
    REFUSED(weft_comm_all_reduce(c, x, x, 4, WEFT_COMM_BOOL, WEFT_ADD), "bool");
    REFUSED(weft_comm_all_gather(c, x, x, SIZE_MAX / 2 + 2, f32), "more than memory holds");
    REFUSED(weft_comm_broadcast(c, (char *)x + 1, 1, f32, 0), "not aligned");
    REFUSED(weft_comm_all_reduce(c, x, x + 1, 2, f32, WEFT_ADD), "overlap");
    REFUSED(weft_comm_broadcast(c, x, 4, f32, 2), "root 2");
    REFUSED(weft_comm_all_reduce_func(c, x, x, 4, f32, NULL, NULL), "fold is nil");
    REFUSED(weft_comm_all_gather_v(c, x, 1, NULL, NULL, f32), "NULL");
    REFUSED(weft_comm_all_gather_v(c, NULL, 1, &result, NULL, f32), "NULL");
    REFUSED(weft_comm_all_to_all_v(c, x, 2, NULL, &result, NULL, f32), "counts to send");
    REFUSED(weft_comm_send(c, NULL, 1, f32, 1, 0), "NULL");
    REFUSED(weft_comm_send(c, x, 1, f32, 1, -5), "tag -5");
    REFUSED(weft_comm_recv(c, &result, f32, 1, 0, NAN, NULL), "not a number");
    REFUSED(weft_comm_split(c, 0, 0, NULL), "NULL");
}

static void unwritable_buffer(void) {
    void *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (rank == 0)
        FAILS(weft_comm_broadcast(comm, page, 1024, WEFT_FLOAT32, 1), WEFT_COMM_ARGUMENT, "fault at");
    else
        weft_comm_broadcast(comm, page, 1024, WEFT_FLOAT32, 1);
    CHECK(weft_comm_barrier(comm) != WEFT_COMM_OK);
}

static void mismatch(void) {
    OK(weft_comm_barrier(comm));
    FAILS(weft_comm_all_reduce(comm, x, x, 1 + rank, WEFT_FLOAT32, WEFT_ADD), WEFT_COMM_MISMATCH,
          "2 float32");
    const weft_comm_error *error = weft_comm_last_error();
    CHECK(error->count == 2 && error->ranks[0] + error->ranks[1] == 1);
    CHECK(!strcmp(error->call, "AllReduce") && error->sequence == 2);
    FAILS(weft_comm_done(comm, 0), WEFT_COMM_MISMATCH, "2 float32");
}

static void lost_rank(void) {
    weft_comm reversed;
    OK(weft_comm_split(comm, 0, -rank, &reversed));
    OK(weft_comm_done(comm, 0.001));
    OK(weft_comm_barrier(comm));
    if (rank == 2)
        _exit(0);
    FAILS(sum(reversed), WEFT_COMM_PEER_LOST, "rank 0");
    CHECK(weft_comm_last_error()->ranks[0] == 0 && weft_comm_last_error()->world_ranks[0] == 2);
    FAILS(weft_comm_done(comm, -1), WEFT_COMM_PEER_LOST, "rank");
}

static void late_rank(void) {
    if (rank == 1) {
        CHECK(weft_comm_done(comm, -1) != WEFT_COMM_OK);
        return;
    }
    OK(weft_comm_set_timeout(comm, 0.05));
    FAILS(sum(comm), WEFT_COMM_TIMEOUT, "rank 1");
    CHECK(blames(1));
}

static int refuse(void *acc, const void *next, size_t count, void *context) {
    (void)acc, (void)next, (void)count, (void)context;
    return 7;
}

static void failed_fold(void) {
    static float many[1 << 16];
    CHECK(weft_comm_all_reduce_func(comm, many, many, 1 << 16, WEFT_FLOAT32, refuse, NULL) != WEFT_COMM_OK);
    CHECK(strstr(weft_comm_last_error()->text, "failed: it returned 7"));
}

static void on_signal(int number) { stop = number; }

static void *soon(void *action) {
    usleep(50000);
    switch ((intptr_t)action) {
    case 0:
        CHECK(!kill(getpid(), SIGUSR1));
        break;
    case 1:
        OK(weft_comm_abort(comm, "no more input"));
        break;
    default:
        OK(weft_comm_close(comm));
    }
    return NULL;
}

static intptr_t action;
static bool in_recv;

static void interrupted(void) {
    const char *reason = (const char *[]){"interrupted", "no more input", "closed"}[action];
    weft_comm_result result = {0};
    pthread_t thread;
    if (rank == 1) {
        FAILS(weft_comm_done(comm, -1), WEFT_COMM_PEER_LOST, action < 2 ? reason : "rank 0");
        CHECK(blames(0));
        return;
    }
    signal(SIGUSR1, on_signal);
    CHECK(!pthread_create(&thread, NULL, soon, (void *)action));
    FAILS(in_recv ? weft_comm_recv(comm, &result, WEFT_INT8, 1, 0, -1, NULL) : sum(comm),
          action < 2 ? WEFT_COMM_INTERRUPTED : WEFT_COMM_CLOSED, reason);
    CHECK(!pthread_join(thread, NULL));
}

static void interrupted_join(void) {
    stop = 1;
    FAILS(weft_comm_join(name, 0, 2, &options, &comm), WEFT_COMM_INTERRUPTED, "Join");
    FAILS(weft_comm_join(name, 0, 2, &(weft_comm_options){.timeout = 0.01}, &comm), WEFT_COMM_TIMEOUT,
          "rank 1");
    CHECK(blames(1));
}

static int close_comm(void *context) {
    weft_comm_close(*(weft_comm *)context);
    return 0;
}

static int poll_and_abort(void *context) {
    static int depth;
    weft_comm_result result = {0};
    CHECK(++depth == 1);
    FAILS(weft_comm_recv(*(weft_comm *)context, &result, WEFT_INT8, 1, 0, 0.01, NULL), WEFT_COMM_TIMEOUT,
          "Recv");
    OK(weft_comm_abort(*(weft_comm *)context, "at once"));
    FAILS(weft_comm_send(*(weft_comm *)context, x, 0, WEFT_INT8, 1, 0), WEFT_COMM_INTERRUPTED, "at once");
    return 0;
}

static int once_joined(void *context) { return *(weft_comm *)context && poll_and_abort(context); }

static void calls_in_callback(void) {
    weft_comm own = NULL;
    strcat(name, "-own");
    OK(weft_comm_join(name, rank, size, &(weft_comm_options){.interrupted = once_joined, .context = &own},
                      &own));
    if (rank == 0)
        FAILS(sum(own), WEFT_COMM_INTERRUPTED, "at once");
    OK(weft_comm_barrier(comm));
}

static void closed_in_callback(void) {
    weft_comm own = NULL;
    strcat(name, "-own");
    OK(weft_comm_join(name, rank, size, &(weft_comm_options){.interrupted = close_comm, .context = &own},
                      &own));
    if (rank == 0)
        FAILS(sum(own), WEFT_COMM_CLOSED, "closed");
    OK(weft_comm_barrier(comm));
}

int main(void) {
    RUN(wrong_handles, 0);
    RUN(wrong_arguments, 2);
#ifdef __x86_64__ /* elsewhere the kernels are C, from whose faults Go cannot recover */
    RUN(unwritable_buffer, 2);
#endif
    RUN(mismatch, 2);
    RUN(lost_rank, 3);
    RUN(late_rank, 2);
    RUN(failed_fold, 2);
    for (int i = 0; i < 6; i++) {
        action = i / 2, in_recv = i % 2;
        RUN(interrupted, 2);
    }
    RUN(interrupted_join, 0);
    RUN(calls_in_callback, 2);
    RUN(closed_in_callback, 2);
}
