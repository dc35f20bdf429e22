/* Each function passes its arguments to the right places. The Go tests cover the calls themselves. */
#include <complex.h>

#include "ranks.h"

#define HAS(array, ...) CHECK(!memcmp(array, (int[]){__VA_ARGS__}, sizeof(int[]){__VA_ARGS__}))
#define INT WEFT_INT32

static void even(void) {
    int r = 10 * rank, x[6] = {r + 1, r + 2, r + 3, r + 4, r + 5, r + 6}, y[6], got;
    int next = (rank + 1) % 3, before = (rank + 2) % 3;
    OK(weft_comm_rank(comm, &got));
    CHECK(got == rank);
    OK(weft_comm_size(comm, &got));
    CHECK(got == 3);
    OK(weft_comm_barrier(comm));
    OK(weft_comm_send_recv(comm, x, 1 + rank, y, 1 + before, INT, next, before));
    CHECK(y[before] == 11 * before + 1);
    OK(weft_comm_send_recv_reduce(comm, x, y, 2, INT, next, before, WEFT_PROD));
    CHECK(y[1] == (r + 2) * (10 * before + 2));
    OK(weft_comm_all_reduce(comm, x, y, 2, INT, WEFT_ADD));
    HAS(y, 33, 36);
    OK(weft_comm_reduce(comm, x, rank == 1 ? y : NULL, 2, INT, 1, WEFT_MAX));
    CHECK(rank != 1 || y[1] == 22);
    OK(weft_comm_reduce_scatter(comm, x, y, 2, INT, WEFT_ADD));
    HAS(y, 33 + 6 * rank, 36 + 6 * rank);
    OK(weft_comm_scan(comm, x, y, 1, INT, WEFT_ADD));
    CHECK(y[0] == ((int[]){1, 12, 33})[rank]);
    OK(weft_comm_exclusive_scan(comm, x, y, 1, INT, WEFT_PROD));
    CHECK(y[0] == ((int[]){1, 1, 11})[rank]);
    OK(weft_comm_all_gather(comm, x, y, 2, INT));
    HAS(y, 1, 2, 11, 12, 21, 22);
    OK(weft_comm_gather(comm, x + 1, rank == 2 ? y : NULL, 1, INT, 2));
    if (rank == 2)
        HAS(y, 2, 12, 22);
    OK(weft_comm_scatter(comm, rank == 1 ? x : NULL, y, 2, INT, 1));
    HAS(y, 11 + 2 * rank, 12 + 2 * rank);
    OK(weft_comm_all_to_all(comm, x, y, 2, INT));
    CHECK(y[0] == 1 + 2 * rank && y[5] == 22 + 2 * rank);
    OK(weft_comm_broadcast(comm, x, 2, INT, 2));
    HAS(x, 21, 22, r + 3);
    OK(weft_comm_all_reduce(comm, (void *)1, NULL, 0, INT, WEFT_ADD));

    float complex z = rank + 1 * I;
    OK(weft_comm_all_reduce(comm, &z, &z, 1, WEFT_COMM_COMPLEX64, WEFT_AVG));
    CHECK(z == 1 + 1 * I);

    weft_comm_statistics stats;
    OK(weft_comm_stats(comm, &stats));
    CHECK(stats.calls == 15 && stats.bytes > 0);
}

static void uneven(void) {
    int x[3] = {rank, rank, rank}, y[6] = {0};
    size_t counts[3], ones[3] = {1, 1, 1}, steps[3] = {0, 1, 2};
    weft_comm_result fresh = {0}, given = {y, 6, 0};
    OK(weft_comm_all_gather_v(comm, x, rank, &fresh, counts, INT));
    CHECK(fresh.count == 3 && fresh.capacity == 3 && !memcmp(counts, steps, sizeof steps));
    HAS(fresh.data, 1, 2, 2);
    OK(weft_comm_gather_v(comm, x, 1 + rank, rank ? &given : NULL, NULL, INT, 1));
    CHECK(given.data == y && given.count == (rank == 1 ? 6 : 0) && y[5] == (rank == 1 ? 2 : 0));
    OK(weft_comm_scatter_v(comm, rank == 2 ? fresh.data : NULL, 3, rank == 2 ? steps : NULL, &given, INT, 2));
    CHECK(given.count == (size_t)rank && (rank == 0 || y[0] == rank));
    OK(weft_comm_all_to_all_v(comm, x, 3, steps, &given, counts, INT));
    CHECK(given.count == 3 * (size_t)rank && counts[2] == (size_t)rank && (rank == 0 || y[2 * rank] == 2));
    OK(weft_comm_all_to_all_v(comm, x, 3, ones, &fresh, NULL, INT));
    HAS(fresh.data, 0, 1, 2);
    free(fresh.data);

    weft_comm_result buffer = rank == 1 ? (weft_comm_result){x, 3, 2} : (weft_comm_result){.count = SIZE_MAX};
    OK(weft_comm_broadcast_v(comm, &buffer, INT, 1));
    CHECK(buffer.count == 2);
    HAS(buffer.data, 1, 1);
    if (rank != 1)
        free(buffer.data);
    OK(weft_comm_reduce_scatter_v(comm, x, 3, y, rank, INT, WEFT_OR));
    CHECK(rank == 0 || y[rank - 1] == 3);
}

typedef struct {
    char digits[3];
    int64_t number;
} record;

static int append(void *acc, const void *next, size_t count, void *base) {
    for (size_t i = 0; i < count; i++)
        ((record *)acc)[i].number =
            ((record *)acc)[i].number * *(int *)base + ((const record *)next)[i].number;
    return 0;
}

static void folds(void) {
    weft_comm_type fields[2] = {0, WEFT_INT64}, type, again;
    size_t offsets[2] = {offsetof(record, digits), offsetof(record, number)}, packed[2] = {0, 3};
    OK(weft_comm_array_type(WEFT_INT8, 3, &fields[0]));
    OK(weft_comm_struct_type(fields, offsets, 2, sizeof(record), &type));
    OK(weft_comm_struct_type(fields, offsets, 2, sizeof(record), &again));
    CHECK(type == again);
    FAILS(weft_comm_struct_type(fields, packed, 2, 11, &again), WEFT_COMM_ARGUMENT, "field 1 is at byte 3");
    FAILS(weft_comm_struct_type(fields, offsets, 2, 32, &again), WEFT_COMM_ARGUMENT, "has 32 bytes");
    FAILS(weft_comm_array_type(type, SIZE_MAX, &again), WEFT_COMM_ARGUMENT, "1 GiB");

    enum { COUNT = 5000 };
    static record x[COUNT], y[COUNT];
    int base = 10;
    for (int i = 0; i < COUNT; i++)
        x[i].number = rank + 1;
    OK(weft_comm_all_reduce_func(comm, x, y, COUNT, type, append, &base));
    for (int i = 0; i < COUNT; i++)
        CHECK(y[i].number == 123);
    OK(weft_comm_reduce_func(comm, x, rank == 2 ? x : NULL, 1, type, 2, append, &base));
    CHECK(x[0].number == (rank == 2 ? 123 : rank + 1));
}

static void messages(void) {
    int x[3] = {7, 8, 9}, y[2];
    weft_comm_result fresh = {0}, small = {y, 2, 0};
    weft_comm_envelope envelope;
    if (rank == 0) {
        OK(weft_comm_barrier(comm));
        OK(weft_comm_send(comm, x, 3, INT, 1, 5));
        OK(weft_comm_send(comm, x + 1, 1, INT, 1, 6));
        return;
    }
    FAILS(weft_comm_recv(comm, &small, INT, 0, 5, 0, NULL), WEFT_COMM_TIMEOUT, "deadline");
    OK(weft_comm_barrier(comm));
    OK(weft_comm_recv(comm, &small, INT, 0, 6, -1, NULL));
    CHECK(small.count == 1 && y[0] == 8);
    FAILS(weft_comm_recv(comm, &small, INT, 0, 5, -1, NULL), WEFT_COMM_ARGUMENT,
          "3 elements, and there is room for 2");
    CHECK(small.count == 3);
    FAILS(weft_comm_recv(comm, &fresh, WEFT_UINT32, 0, 5, -1, NULL), WEFT_COMM_MISMATCH, "sent 3 int32");
    OK(weft_comm_recv(comm, &fresh, INT, WEFT_COMM_ANY_RANK, WEFT_COMM_ANY_TAG, 10, &envelope));
    CHECK(fresh.count == 3 && envelope.from == 0 && envelope.tag == 5);
    HAS(fresh.data, 7, 8, 9);
    free(fresh.data);
}

static void split_and_alloc(void) {
    enum { COUNT = 1 << 20 };
    weft_comm child;
    void *memory;
    OK(weft_comm_alloc(comm, COUNT * sizeof(int), &memory));
    int *x = memory, place;
    OK(weft_comm_split(comm, rank == 1 ? -1 : 0, -rank, &child));
    OK(weft_comm_close(comm));
    CHECK((child == NULL) == (rank == 1) && x[COUNT - 1] == 0);
    x[COUNT - 1] = 1 + rank;
    if (child) {
        OK(weft_comm_rank(child, &place));
        CHECK(place == (rank == 0));
        OK(weft_comm_all_reduce(child, x, x, COUNT, INT, WEFT_ADD));
        OK(weft_comm_close(child));
    }
    CHECK(x[COUNT - 1] == (child ? 4 : 2));
    FAILS(weft_comm_free(x + 1), WEFT_COMM_ARGUMENT, "not from weft_comm_alloc");
    OK(weft_comm_free(x));
    FAILS(weft_comm_free(x), WEFT_COMM_ARGUMENT, "freed already");
    OK(weft_comm_free(NULL));
}

int main(void) {
    RUN(even, 3);
    RUN(uneven, 3);
    RUN(folds, 3);
    RUN(messages, 2);
    RUN(split_and_alloc, 3);
}
